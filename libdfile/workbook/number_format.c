/* A format adds to a value, and never takes from it: 12.5 under 0.00 is 12.50, but 12.345 stays,
 * and so does the time of a cell that shows only its date. */
#include "number_format.h"

#include <inttypes.h>

#include "tbox/calendar.h"
#include "tbox/text.h"

enum { DAYS_TO_1904 = 1462, DAY_MILLISECONDS = 1000 * TBOX_DAY_SECONDS };

/* Returns the last byte of the text, or of the colour, currency or condition, that starts here. */
static const char *pass_literal(const char *at)
{
    if (*at == '\\' || *at == '_' || *at == '*')
        return at + (at[1] != '\0');
    const char *end = *at == '"' ? strchr(at + 1, '"') : *at == '[' ? strchr(at, ']') : NULL;
    return end != NULL ? end : at;
}

/* Only the first section counts. The others are for negative numbers, zero and text. */
dfile_number_format_t dfile_read_number_format(const char *code)
{
    dfile_number_format_t format = {.marks_record = strcmp(code, DFILE_EMPTY_RECORD_FORMAT) == 0};
    bool has_m = false, is_scaled = false;
    for (const char *at = code; *at != '\0' && *at != ';'; at = pass_literal(at) + 1) {
        const char c = tbox_lower(*at);
        const size_t units = c == '[' ? strspn(at + 1, "hHmMsS") : 0;
        format.is_duration |= units > 0 && at[1 + units] == ']';
        format.has_date |= c == 'y' || c == 'd';
        format.has_clock |= c == 'h' || c == 's' || format.is_duration;
        has_m |= c == 'm';
        is_scaled |= c == '%' || (c == 'e' && (at[1] == '+' || at[1] == '-'));
        if (c == '.' && format.places == 0)
            format.places = (uint8_t)tbox_min(strspn(at + 1, "0"), DFILE_MOST_CELL_PLACES);
    }
    format.has_date |= has_m && !format.has_clock;
    if (is_scaled)
        format.places = 0;
    if (code[strspn(code, "0")] == '\0')
        format.whole_digits = (uint8_t)tbox_min(strlen(code), DFILE_MOST_CELL_PLACES);
    return format;
}

/* ECMA-376, part 1, 18.8.30. Those from 27 to 36, and from 50, are East Asian and Thai. */
dfile_number_format_t dfile_built_in_number_format(uint32_t id)
{
    static const struct {
        uint8_t first, last;
        const char *like;
    } ranges[] = {
        {2, 2, ".00"},   {4, 4, ".00"}, {7, 8, ".00"},   {14, 17, "d"},   {18, 21, "h"},
        {22, 22, "dh"},  {27, 31, "d"}, {32, 33, "h"},   {34, 36, "d"},   {39, 40, ".00"},
        {43, 44, ".00"}, {45, 45, "s"}, {46, 46, "[h]"}, {47, 47, "s.0"}, {50, 58, "d"},
        {71, 74, "d"},   {75, 76, "h"}, {77, 77, "dh"},  {78, 80, "h"},   {81, 81, "d"},
    };
    for (size_t i = 0; i < TBOX_COUNT(ranges); i++)
        if (id >= ranges[i].first && id <= ranges[i].last)
            return dfile_read_number_format(ranges[i].like);
    return (dfile_number_format_t){0};
}

/* The stored digits only stand for a double. Where they are near a half, the double decides. */
static bool round_clearly(tbox_decimal_t *number)
{
    const __int128_t limit = tbox_power_of_ten(DFILE_CELL_DIGITS);
    const __int128_t magnitude = number->units < 0 ? -number->units : number->units;
    int excess = 0;
    while (magnitude >= tbox_power_of_ten(DFILE_CELL_DIGITS + excess))
        excess++;
    if (magnitude < limit)
        return true;
    const __int128_t longer = magnitude / tbox_power_of_ten(excess - 1);
    const unsigned next = (unsigned)((uint64_t)longer % 10);
    if (excess > number->scale || (next >= 3 && next <= 6))
        return false;
    const __int128_t rounded = (uint64_t)longer / 10 + (next > 6);
    *number = (tbox_decimal_t){number->units < 0 ? -rounded : rounded, number->scale - excess};
    return true;
}

static size_t show_amount(tbox_decimal_t number, dfile_number_format_t format, char point,
                          char shown[DFILE_SHOWN_SIZE])
{
    size_t size = tbox_decimal_print(number, point, shown);
    if (format.whole_digits > size && number.units >= 0 && memchr(shown, point, size) == NULL) {
        memmove(shown + format.whole_digits - size, shown, size);
        memset(shown, '0', format.whole_digits - size);
        return format.whole_digits;
    }
    if (format.places == 0)
        return size;
    const char *mark = memchr(shown, point, size);
    const size_t whole = mark != NULL ? (size_t)(mark - shown) : size;
    if (whole + format.places > TBOX_DECIMAL_DIGITS)
        return size;
    shown[whole] = point;
    for (size += mark == NULL; size <= whole + format.places;)
        shown[size++] = '0';
    return size;
}

/* Seconds have the format's places, or all three if those are too few. */
static int places_of(int64_t milliseconds, dfile_number_format_t format)
{
    const int places = (int)tbox_min(format.places, 3);
    return milliseconds % (int64_t)tbox_word_powers[3 - places] == 0 ? places : 3;
}

static size_t show_clock(int64_t milliseconds, dfile_number_format_t format,
                         char shown[DFILE_SHOWN_SIZE])
{
    const int64_t all = imaxabs(milliseconds), seconds = all / 1000;
    const int places = places_of(all, format);
    const int size = snprintf(shown, DFILE_SHOWN_SIZE, "%s%02" PRId64 ":%02d:%02d.%03d",
                              milliseconds < 0 ? "-" : "", seconds / 3600, (int)(seconds / 60 % 60),
                              (int)(seconds % 60), (int)(all % 1000));
    return (size_t)(size - 3 + places - (places == 0));
}

/* Returns 0 for a number that no date or time has. */
static size_t show_time(tbox_decimal_t serial, dfile_number_format_t format, bool from_1904,
                        char shown[DFILE_SHOWN_SIZE])
{
    enum { MOST_DAYS = 3000000, LONGEST_HOURS = 366, SLACK = 5 };
    const double days = (double)serial.units / (double)tbox_power_of_ten(serial.scale);
    if (days <= -MOST_DAYS || days >= MOST_DAYS)
        return 0;
    int64_t milliseconds = (int64_t)(days * DAY_MILLISECONDS + (days < 0 ? -0.5 : 0.5));

    /* A fraction of a day that was typed with few digits misses its second by a little. */
    const int64_t miss = ((milliseconds + SLACK) % 1000 + 1000) % 1000 - SLACK;
    if (format.places == 0 && imaxabs(miss) < SLACK)
        milliseconds -= miss;

    const bool is_day_zero = !from_1904 && milliseconds >= 0 && milliseconds < DAY_MILLISECONDS;
    if (format.has_clock &&
        (format.is_duration || is_day_zero || (!format.has_date && days < LONGEST_HOURS)))
        return show_clock(milliseconds, format, shown);

    const int64_t of_day = (milliseconds % DAY_MILLISECONDS + DAY_MILLISECONDS) % DAY_MILLISECONDS;
    int64_t day = (milliseconds - of_day) / DAY_MILLISECONDS;
    if (!from_1904 && (day == 0 || day == DFILE_FIRST_SOUND_SERIAL - 1))
        return 0;
    day += from_1904 ? DAYS_TO_1904 : day > 0 && day < DFILE_FIRST_SOUND_SERIAL;
    const tbox_instant_t instant = {
        .seconds = (day + DFILE_SERIAL_EPOCH) * TBOX_DAY_SECONDS + of_day / 1000,
        .nanosecond = (int32_t)(of_day % 1000 * 1000000),
        .places = (uint8_t)(format.has_clock || of_day > 0 ? places_of(of_day, format) : 0),
        .form = format.has_clock || of_day > 0 ? TBOX_LOCAL_TIME : TBOX_DATE};
    return tbox_is_in_calendar(instant.seconds) ? tbox_instant_print(instant, shown) : 0;
}

size_t dfile_show_number(const char *stored, dfile_number_format_t format, dfile_showing_t showing,
                         char shown[DFILE_SHOWN_SIZE])
{
    tbox_decimal_t number;
    const tbox_reading_t reading = tbox_decimal_parse(tbox_slice_of(stored), '.', &number);
    if (reading != TBOX_NUMBER && reading != TBOX_NUMBER_TOO_LONG)
        return 0;
    if (reading == TBOX_NUMBER && (format.has_date || format.has_clock)) {
        const size_t size = show_time(number, format, showing.from_1904, shown);
        if (size > 0)
            return size;
        format.places = 0;
    }
    if (reading == TBOX_NUMBER && round_clearly(&number))
        return show_amount(number, format, showing.point, shown);

    /* A number that no decimal holds keeps its exponent. */
    const int size =
        snprintf(shown, DFILE_SHOWN_SIZE, "%.*G", DFILE_CELL_DIGITS, strtod(stored, NULL));
    const tbox_reading_t rounded = tbox_decimal_parse(tbox_slice_of(shown), '.', &number);
    if (rounded == TBOX_NUMBER)
        return show_amount(number, format, showing.point, shown);
    char *mark = strchr(shown, '.');
    if (mark != NULL)
        *mark = showing.point;
    return rounded == TBOX_NUMBER_TOO_LONG ? (size_t)size : 0;
}

size_t dfile_show_iso_date(const char *stored, dfile_number_format_t format,
                           char shown[DFILE_SHOWN_SIZE])
{
    tbox_time_t time;
    if (!tbox_time_parse(tbox_slice_of(stored), &time)) {
        const char *clock = stored + (*stored == 'T');
        const size_t size = strspn(clock, "0123456789:.");
        if (clock[size] != '\0' || size > TBOX_TIME_SIZE)
            return 0;
        memcpy(shown, clock, size);
        return size;
    }
    const bool is_midnight = (time.hour | time.minute | time.second | time.nanosecond) == 0;
    time.has_clock = time.has_offset || format.has_clock || !is_midnight;
    if (time.nanosecond == 0)
        time.places = 0;
    return tbox_instant_print(tbox_instant_of(&time), shown);
}
