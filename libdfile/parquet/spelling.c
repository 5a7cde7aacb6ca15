/* Dates, times, intervals, UUIDs, booleans and raw bytes as text, in PostgreSQL's manner. */
#include "spelling.h"

#include <inttypes.h>
#include <stdio.h>

#include "tbox/calendar.h"
#include "tbox/decimal.h"

enum { JULIAN_DAY_OF_1970 = 2440588, CYCLE_DAYS = 146097, CYCLE_YEARS = 400, NANO_PLACES = 9 };
enum { UUID_TEXT_SIZE = 36, PIECE_SIZE = 32 };

#define UTC_SUFFIX "+00"
#define BC_SUFFIX " (BC)"

static char *put(char *to, const char *text)
{
    return mempcpy(to, text, strlen(text));
}

static int64_t load_integer(const parquet_type_t *type, const char *value)
{
    return type->size == 4 ? (int32_t)parquet_load_32(value) : (int64_t)tbox_load_word(value);
}

/* The greatest integer, and its negative, stand for infinity. */
static int64_t infinity_of(const parquet_type_t *type)
{
    return type->size == 4 ? INT32_MAX : INT64_MAX;
}

/* Rounds down, and leaves the remainder. */
static int64_t divide(int64_t number, int64_t divisor, int64_t *remainder)
{
    const bool is_short = number % divisor < 0;
    *remainder = number % divisor + (is_short ? divisor : 0);
    return number / divisor - is_short;
}

static char *put_fraction(char *to, int64_t fraction, int places)
{
    if (fraction == 0)
        return to;
    for (; fraction % 10 == 0; fraction /= 10)
        places--;
    *to = '.';
    for (int place = places; place > 0; place--, fraction /= 10)
        to[place] = (char)('0' + fraction % 10);
    return to + 1 + places;
}

/* `ticks` are parts of a second that have so many places. */
static char *put_clock(char *to, uint64_t ticks, int places)
{
    const uint64_t seconds = ticks / tbox_word_powers[places];
    const uint64_t parts[] = {seconds / 3600, seconds / 60 % 60, seconds % 60};
    if (parts[0] >= 100)
        to += snprintf(to, PIECE_SIZE, "%" PRIu64, parts[0] / 100);
    for (size_t i = 0; i < TBOX_COUNT(parts); i++) {
        *to++ = (char)('0' + parts[i] / 10 % 10);
        *to++ = (char)('0' + parts[i] % 10);
        *to++ = ':';
    }
    return put_fraction(to - 1, (int64_t)(ticks % tbox_word_powers[places]), places);
}

/* A day outside our calendar is text that no function takes, but it can be copied. */
static char *put_date(char *to, int64_t days)
{
    const int64_t cycles =
        days >= TBOX_FIRST_DAY && days < TBOX_DAY_AFTER_LAST ? 0 : divide(days, CYCLE_DAYS, &days);
    tbox_time_t time = {0};
    tbox_time_of_seconds(days * TBOX_DAY_SECONDS, &time);
    time.has_clock = false;
    if (cycles == 0)
        return to + tbox_time_print(&time, to);
    const int64_t year = time.year + CYCLE_YEARS * cycles;
    return to + snprintf(to, PIECE_SIZE, "%04" PRId64 "-%02d-%02d%s", year > 0 ? year : 1 - year,
                         time.month, time.day, year > 0 ? "" : BC_SUFFIX);
}

static char *put_time(char *to, const parquet_type_t *type, const char *value)
{
    int64_t ticks = load_integer(type, value);
    if (type->meaning != PARQUET_TIME_INT96 &&
        (ticks == infinity_of(type) || ticks == -infinity_of(type)))
        return put(to, ticks > 0 ? "infinity" : "-infinity");
    if (type->meaning == PARQUET_DATE)
        return put_date(to, ticks);
    int64_t days =
        divide(ticks, TBOX_DAY_SECONDS * (int64_t)tbox_word_powers[type->places], &ticks);
    if (type->meaning == PARQUET_TIME_INT96)
        days += (int64_t)(int32_t)parquet_load_32(value + 8) - JULIAN_DAY_OF_1970;
    to = put_date(to, days);
    *to++ = ' ';
    return put_clock(to, (uint64_t)ticks, type->places);
}

static char *put_interval(char *to, const char *value)
{
    static const char *const units[] = {"year", "month", "day"};
    const uint32_t months = parquet_load_32(value), milliseconds = parquet_load_32(value + 8);
    const uint32_t counts[] = {months / 12, months % 12, parquet_load_32(value + 4)};
    const char *const start = to;
    for (size_t i = 0; i < TBOX_COUNT(counts); i++)
        if (counts[i] > 0)
            to += snprintf(to, PIECE_SIZE, "%" PRIu32 " %s%s ", counts[i], units[i],
                           tbox_plural(counts[i]));
    return milliseconds > 0 || to == start ? put_clock(to, milliseconds, 3) : to - 1;
}

static char *put_hex(char *to, char byte, const char digits[16])
{
    *to++ = digits[(unsigned char)byte >> 4];
    *to++ = digits[byte & 0xf];
    return to;
}

static bool follows_hyphen(size_t uuid_byte)
{
    return uuid_byte >= 4 && uuid_byte <= 10 && uuid_byte % 2 == 0;
}

static char *put_uuid(char *to, tbox_slice_t value)
{
    for (size_t i = 0; i < value.size; i++)
        to = put_hex(follows_hyphen(i) ? put(to, "-") : to, value.data[i], "0123456789abcdef");
    return to;
}

static char *put_bytes(char *to, tbox_slice_t value)
{
    for (size_t i = 0; i < value.size; i++) {
        const char c = value.data[i];
        if (c >= ' ' && c <= '~' && c != '\\' && c != '\'' && c != '"')
            *to++ = c;
        else
            to = put_hex(put(to, "\\x"), c, "0123456789ABCDEF");
    }
    return to;
}

char *dfile_parquet_spell(const parquet_type_t *type, tbox_slice_t value, char *to)
{
    switch (type->meaning) {
    case PARQUET_STRING:
    case PARQUET_JSON:
        return mempcpy(to, value.data, value.size);
    case PARQUET_BOOLEAN:
        return put(to, value.data[0] != 0 ? "true" : "false");
    case PARQUET_BYTES:
        return put_bytes(to, value);
    case PARQUET_UUID:
        return put_uuid(to, value);
    case PARQUET_INTERVAL:
        return put_interval(to, value.data);
    case PARQUET_CLOCK_MILLIS:
    case PARQUET_CLOCK_MICROS:
    case PARQUET_CLOCK_NANOS:
        to = put_clock(to, (uint64_t)load_integer(type, value.data), type->places);
        return type->is_in_utc ? put(to, UTC_SUFFIX) : to;
    default:
        return parquet_is_float(type) ? dfile_parquet_spell_float(type, value.data, to)
                                      : put_time(to, type, value.data);
    }
}

/* The byte of two hexadecimal digits, or -1. */
static int read_hex(const char *digits)
{
    int byte = 0;
    for (size_t i = 0; i < 2; i++) {
        const int digit = digits[i] - '0', letter = (digits[i] | 0x20) - 'a';
        if ((digit < 0 || digit > 9) && (letter < 0 || letter > 5))
            return -1;
        byte = byte << 4 | (digit <= 9 ? digit : 10 + letter);
    }
    return byte;
}

static bool read_uuid(tbox_slice_t text, char *to)
{
    const char *at = text.data;
    for (size_t i = 0; text.size == UUID_TEXT_SIZE && i < 16; i++, at += 2) {
        if ((follows_hyphen(i) && *at++ != '-') || read_hex(at) < 0)
            return false;
        to[i] = (char)read_hex(at);
    }
    return text.size == UUID_TEXT_SIZE;
}

static ssize_t read_bytes(tbox_slice_t text, char *to)
{
    ssize_t size = 0;
    while (text.size > 0) {
        const int byte =
            text.size >= 4 && tbox_slice_starts(text, "\\x") ? read_hex(text.data + 2) : -1;
        to[size++] = (char)(byte >= 0 ? byte : text.data[0]);
        text = tbox_slice_from(text, byte >= 0 ? 4 : 1);
    }
    return size;
}

static int count_ticks(const parquet_type_t *type, tbox_slice_t text, tbox_instant_t time,
                       int64_t *ticks)
{
    const int64_t tick = (int64_t)tbox_word_powers[NANO_PLACES - type->places];
    if (time.nanosecond % tick != 0)
        return tbox_fail("%s has more than the %d places of a second that its column holds; to "
                         "keep them, write it as text, with the function text",
                         tbox_show(text).text, type->places);
    const __int128_t count =
        (__int128_t)(time.seconds - 60 * (int64_t)time.offset) * tbox_word_powers[type->places] +
        time.nanosecond / tick;
    *ticks = (int64_t)count;
    return count == *ticks
               ? 0
               : tbox_fail("%s is outside the years that its column holds", tbox_show(text).text);
}

/* The calendar repeats, so a year outside it is read as one from 2000 on, and then moved. */
static bool read_far_time(tbox_slice_t text, tbox_instant_t *instant)
{
    enum { NEAR_YEAR = 2000, MOST_YEAR_DIGITS = 7, DAY_SIZE = sizeof "-01-01" - 1 };
    int64_t year = 0;
    size_t size = 0;
    for (; size < tbox_min(text.size, MOST_YEAR_DIGITS) && text.data[size] >= '0' &&
           text.data[size] <= '9';
         size++)
        year = 10 * year + (text.data[size] - '0');
    if (size == 0 || text.size < size + DAY_SIZE || text.size > size + DAY_SIZE + PIECE_SIZE)
        return false;
    tbox_slice_t clock = tbox_slice_from(text, size + DAY_SIZE);
    if (tbox_slice_starts(clock, BC_SUFFIX)) {
        year = 1 - year;
        clock = tbox_slice_from(clock, strlen(BC_SUFFIX));
    }
    const int64_t cycles = divide(year - NEAR_YEAR, CYCLE_YEARS, &year);
    char near[2 * PIECE_SIZE];
    snprintf(near, sizeof near, "%d%.*s%.*s", (int)(NEAR_YEAR + year), DAY_SIZE, text.data + size,
             (int)clock.size, clock.data);
    tbox_time_t time;
    if (!tbox_time_parse(tbox_slice_of(near), &time))
        return false;
    *instant = tbox_instant_of(&time);
    instant->seconds += cycles * CYCLE_DAYS * TBOX_DAY_SECONDS;
    return true;
}

static int read_time(const parquet_type_t *type, tbox_slice_t text, int64_t *ticks)
{
    tbox_instant_t instant;
    if (!tbox_instant_parse_quickly(text, &instant)) {
        tbox_time_t time;
        const bool is_negative = text.data[0] == '-';
        *ticks = is_negative ? -infinity_of(type) : infinity_of(type);
        if (tbox_slice_equal(tbox_slice_from(text, is_negative), tbox_slice_of("infinity")))
            return 0;
        if (tbox_time_parse(text, &time))
            instant = tbox_instant_of(&time);
        else if (!read_far_time(text, &instant))
            return tbox_time_refuse(text);
    }
    *ticks = divide(instant.seconds, TBOX_DAY_SECONDS, &(int64_t){0});
    if (*ticks != (int32_t)*ticks)
        return tbox_time_refuse(text);
    return type->meaning == PARQUET_DATE ? 0 : count_ticks(type, text, instant, ticks);
}

/* A day's clock runs up to 24:00:00, so this is not the calendar's. */
static int read_clock(const parquet_type_t *type, tbox_slice_t text, int64_t *ticks)
{
    static const char picture[] = "00:00:00";
    int64_t seconds = 0;
    bool fits = text.size >= sizeof picture - 1;
    for (size_t i = 0; fits && picture[i] != '\0'; i++) {
        const char c = text.data[i];
        fits = picture[i] == ':' ? c == ':' : c >= '0' && c <= '9';
        if (i % 3 == 1)
            seconds = 60 * seconds + 10 * (int64_t)(text.data[i - 1] - '0') + (c - '0');
    }
    tbox_time_t time = {0};
    const tbox_slice_t rest =
        fits ? tbox_time_take_fraction(tbox_slice_from(text, sizeof picture - 1), &time) : text;
    if (!fits || !tbox_slice_equal(rest, tbox_slice_of(type->is_in_utc ? UTC_SUFFIX : "")))
        return tbox_fail("%s is not a time of day", tbox_show(text).text);
    return count_ticks(type, text, (tbox_instant_t){seconds, .nanosecond = time.nanosecond}, ticks);
}

ssize_t dfile_parquet_read_spelling(const parquet_type_t *type, tbox_slice_t text, char *to)
{
    int64_t ticks = 0;
    int status = 0;
    if (type->meaning == PARQUET_BYTES)
        return read_bytes(text, to);
    if (type->meaning == PARQUET_BOOLEAN) {
        *to = (char)tbox_slice_equal(text, tbox_slice_of("true"));
        if (!*to && !tbox_slice_equal(text, tbox_slice_of("false")))
            status = tbox_fail("%s is neither true nor false", tbox_show(text).text);
    } else if (type->meaning == PARQUET_UUID) {
        status = read_uuid(text, to) ? 0 : tbox_fail("%s is not a UUID", tbox_show(text).text);
    } else if (parquet_is_float(type)) {
        status = dfile_parquet_read_float(type, text, to);
    } else {
        status = (type->meaning < PARQUET_DATE ? read_clock : read_time)(type, text, &ticks);
        tbox_store_word(to, (uint64_t)ticks);
    }
    return status < 0 ? -1 : (ssize_t)type->size;
}
