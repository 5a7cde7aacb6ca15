/* Days are counted in years that begin on 1 March, so that a leap day is the last of its year and
 * the months' lengths repeat every five: 153 days. 400 years are always 146,097 days. */
#include "tbox/calendar.h"

#include <assert.h>
#include <stdlib.h>
#include <time.h>

enum {
    ERA_DAYS = 146097,
    FIRST_PLAUSIBLE_YEAR = 1000, /* strptime takes 26 for the year 26 */
    LONGEST_READ = 255,          /* bytes of a value for strptime */
    MOST_CONVERSIONS = 255,      /* in a format */
    LONGEST_CONVERSION = 64,     /* bytes that strftime makes of one */
};

int tbox_days_in_month(int year, int month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    assert(month >= 1 && month <= 12);
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

bool tbox_time_exists(const tbox_time_t *time)
{
    return time->year >= 1 && time->year <= TBOX_LAST_YEAR && time->month >= 1 &&
           time->month <= 12 && time->day >= 1 &&
           time->day <= tbox_days_in_month(time->year, time->month) && (unsigned)time->hour < 24 &&
           (unsigned)time->minute < 60 && (unsigned)time->second < 60;
}

int64_t tbox_time_days(const tbox_time_t *time)
{
    return tbox_days_of(time->year, time->month, time->day);
}

int64_t tbox_time_seconds(const tbox_time_t *time)
{
    return tbox_time_days(time) * TBOX_DAY_SECONDS + (time->hour * 60 + time->minute) * 60 +
           time->second;
}

bool tbox_time_of_seconds(int64_t seconds, tbox_time_t *time)
{
    if (!tbox_is_in_calendar(seconds))
        return false;
    const uint64_t since_march =
        (uint64_t)(seconds + (int64_t)TBOX_DAYS_TO_1970 * TBOX_DAY_SECONDS);
    const int clock = (int)(since_march % TBOX_DAY_SECONDS);
    const unsigned days = (unsigned)(since_march / TBOX_DAY_SECONDS);

    /* A century is a quarter of an era, and a year a quarter of 1,461 days, long ones last. */
    const unsigned century = (4 * days + 3) / ERA_DAYS, of_century = (4 * days + 3) % ERA_DAYS / 4;
    const unsigned year = (4 * of_century + 3) / 1461, of_year = (4 * of_century + 3) % 1461 / 4;
    const int month = (int)(5 * of_year + 2) / 153;
    time->year = (int)(100 * century + year) + (month >= 10);
    time->month = month + (month >= 10 ? -9 : 3);
    time->day = (int)of_year - (153 * month + 2) / 5 + 1;
    time->hour = clock / 3600;
    time->minute = clock / 60 % 60;
    time->second = clock % 60;
    return true;
}

int tbox_weekday(const tbox_time_t *time)
{
    return (int)((tbox_time_days(time) - TBOX_FIRST_DAY) % 7) + 1;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Both are negative unless all are digits. */
static inline int two_digits(const char *text)
{
    return is_digit(text[0]) && is_digit(text[1]) ? (text[0] - '0') * 10 + (text[1] - '0') : -10000;
}

static inline int four_digits(const char *text)
{
    return two_digits(text) * 100 + two_digits(text + 2);
}

static inline void put_two_digits(char *text, int number)
{
    text[0] = (char)('0' + number / 10);
    text[1] = (char)('0' + number % 10);
}

static inline void put_four_digits(char *text, int number)
{
    put_two_digits(text, number / 100);
    put_two_digits(text + 2, number % 100);
}

bool tbox_time_read_offset(tbox_slice_t text, tbox_time_t *time)
{
    const char *const at = text.data + (text.data[0] == ' '), *const end = text.data + text.size;
    const ptrdiff_t size = end - at;
    time->has_offset = true;
    if (size == 1)
        return time->is_zulu = *at == 'Z' || *at == 'z';
    if ((size != 3 && size != 5 && (size != 6 || at[3] != ':')) || (*at != '+' && *at != '-'))
        return false;
    const int hours = two_digits(at + 1), minutes = size > 3 ? two_digits(end - 2) : 0;
    time->offset = (hours * 60 + minutes) * (*at == '-' ? -60 : 60);
    return (unsigned)hours < 24 && (unsigned)minutes < 60;
}

tbox_slice_t tbox_time_take_fraction(tbox_slice_t text, tbox_time_t *time)
{
    if (text.size < 2 || (text.data[0] != '.' && text.data[0] != ',') || !is_digit(text.data[1]))
        return text;
    size_t at = 1;
    for (int unit = 100000000; at < text.size && is_digit(text.data[at]); at++, unit /= 10) {
        time->nanosecond += unit * (text.data[at] - '0');
        time->places += unit > 0;
    }
    return tbox_slice_from(text, at);
}

static bool read_clock(const char *at, const char *end, tbox_time_t *time)
{
    if (end - at < 5)
        return false;
    const bool colons = at[2] == ':';
    time->has_clock = true;
    time->hour = two_digits(at);
    time->minute = two_digits(at + 2 + colons);
    at += 4 + colons;
    if (end - at >= 2 + colons && (!colons || *at == ':')) {
        time->second = two_digits(at + colons);
        at += colons + 2;
        at = tbox_time_take_fraction((tbox_slice_t){at, (size_t)(end - at)}, time).data;
    } else if (!colons) {
        return false;
    }
    return (time->hour | time->minute | time->second) >= 0 &&
           (at == end || tbox_time_read_offset((tbox_slice_t){at, (size_t)(end - at)}, time));
}

/* Whether the text has the shape of a time, whether or not there is such a time. */
static inline bool read_shape(tbox_slice_t text, tbox_time_t *time)
{
    text = tbox_slice_trim(text);
    const char *at = text.data, *const end = at + text.size;
    if (text.size < 8)
        return false;
    const size_t dashes = text.size >= TBOX_DATE_SIZE && at[4] == '-' && at[7] == '-';
    *time = (tbox_time_t){.year = four_digits(at),
                          .month = two_digits(at + 4 + dashes),
                          .day = two_digits(at + 6 + 2 * dashes)};
    if ((time->year | time->month | time->day) < 0)
        return false;
    at += 8 + 2 * dashes;
    if (at == end)
        return true;
    const bool parted = *at == ' ' || *at == 'T' || *at == 't';
    return (parted || !dashes) && read_clock(at + parted, end, time);
}

bool tbox_time_parse(tbox_slice_t text, tbox_time_t *time)
{
    return read_shape(text, time) && tbox_time_exists(time);
}

static int fail_impossible(tbox_slice_t text, const tbox_time_t *time)
{
    return tbox_fail("%s is an impossible %s; correct the value or filter the record out",
                     tbox_show(text).text, time->has_clock ? "time" : "date");
}

int tbox_time_refuse(tbox_slice_t text)
{
    tbox_time_t time;
    if (read_shape(text, &time))
        return fail_impossible(text, &time);
    return tbox_fail("%s is not a date or time such as 2026-03-09 or 2026-03-09 14:05:00",
                     tbox_show(text).text);
}

size_t tbox_time_print(const tbox_time_t *time, char text[TBOX_TIME_SIZE])
{
    put_four_digits(text, time->year);
    put_two_digits(text + 5, time->month);
    put_two_digits(text + 8, time->day);
    text[4] = text[7] = '-';
    if (!time->has_clock)
        return TBOX_DATE_SIZE;
    put_two_digits(text + 11, time->hour);
    put_two_digits(text + 14, time->minute);
    put_two_digits(text + 17, time->second);
    text[10] = ' ';
    text[13] = text[16] = ':';
    return TBOX_TIME_SIZE;
}

/* In the picture, '0' stands for a digit and anything else for itself. */
static void draw_picture(tbox_time_format_t *format)
{
    static const char parts[] = "YmdHMS";
    size_t size = 0;
    memset(format->places, -1, sizeof format->places);
    for (const char *at = format->text; *at != '\0'; at++) {
        if (size + 4 > sizeof format->picture || is_digit(*at))
            return;
        if (*at != '%') {
            format->picture[size++] = *at;
            continue;
        }
        const char *part = strchr(parts, *++at);
        if (part == NULL || format->places[part - parts] >= 0)
            return;
        format->places[part - parts] = (int8_t)size;
        memset(format->picture + size, '0', 4);
        size += part == parts ? 4 : 2;
    }
    format->size = size;
}

/* What may follow a % for strptime and for strftime. Only glibc has them all. */
typedef struct {
    const char *flags, *letters;
} conversions_t;

#ifdef __GLIBC__
static const conversions_t READABLE = {"-_0^", "%aAbBcCdDeFhHIjklmMnprRStTuwxXyYz"};
static const conversions_t WRITABLE = {"-_0^", "%aAbBcCdDeFgGhHIjklmMnpPrRStTuUVwWxXyYz"};
#else
static const conversions_t READABLE = {"", "%aAbBcCdDehHIjmMnprRStTwxXyY"};
static const conversions_t WRITABLE = {"-_0", "%aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYz"};
#endif

/* `letters` are the format's conversions, in order. */
static int check_meaning(const char *letters, const char *format)
{
    const bool has_half = strpbrk(letters, "pP") != NULL;
    if (strpbrk(letters, "Il") != NULL && !has_half)
        return tbox_fail("the format %s has an hour from 1 to 12 with no %%p for AM or PM; add "
                         "that, or write %%H",
                         format);
    if (strpbrk(letters, "HkRT") != NULL && strpbrk(letters, "Il") == NULL && has_half)
        return tbox_fail("the format %s has an hour from 0 to 23 with AM or PM; write %%I for the "
                         "hour",
                         format);
    for (const char *at = letters; at[0] != '\0' && at[1] != '\0'; at++) {
        const bool is_in_date = (at[1] == 'M' && strchr("Yyde", at[0]) != NULL) ||
                                (at == letters && at[0] == 'M' && strchr("Yyde", at[1]) != NULL);
        if (is_in_date && strpbrk(letters, "mbBhj") == NULL)
            return tbox_fail("the format %s has %%M, the minute, in its date; the month is %%m",
                             format);
        if (at[1] == 'm' && strchr("HIkl", at[0]) != NULL && (at[2] == 'S' || at[2] == '\0'))
            return tbox_fail("the format %s has %%m, the month, in its clock; the minute is %%M",
                             format);
    }
    return 0;
}

int tbox_time_format_init(tbox_time_format_t *format, const char *text, bool for_reading)
{
    const conversions_t *known = for_reading ? &READABLE : &WRITABLE;
    const tbox_shown_t shown = tbox_show(tbox_slice_of(text));
    *format = (tbox_time_format_t){.text = text, .is_epoch = strcmp(text, "%s") == 0};
    bool has_year = format->has_clock = format->is_epoch;
    char letters[MOST_CONVERSIONS + 1] = "", *next = letters;
    for (const char *at = text; !format->is_epoch && (at = strchr(at, '%')) != NULL; at++) {
        at += at[1] != '\0' && strchr(known->flags, at[1]) != NULL ? 2 : 1;
        if (*at == 's')
            return tbox_fail("in the format %s, %%s must stand alone", shown.text);
        if (*at == '\0' || strchr(known->letters, *at) == NULL)
            return tbox_fail("the format %s has %%%.1s, which cannot be %s; the usual conversions "
                             "are %%Y %%m %%d %%H %%M %%S",
                             shown.text, at, for_reading ? "read" : "written");
        if (next == letters + MOST_CONVERSIONS)
            return tbox_fail("the format %s has more conversions than the limit of %d", shown.text,
                             MOST_CONVERSIONS);
        *next++ = *at;
        has_year |= strchr("cDFxyY", *at) != NULL;
        format->has_clock |= strchr("cHIklMrRSTX", *at) != NULL;
        format->has_offset |= *at == 'z';
        format->has_year_day |= *at == 'j';
    }
    if (for_reading && !has_year)
        return tbox_fail("the format %s gives no year; write one such as %%d/%%m/%%Y", shown.text);
    draw_picture(format);
    return check_meaning(letters, shown.text);
}

static bool read_by_picture(const tbox_time_format_t *format, tbox_slice_t text, tbox_time_t *time)
{
    bool fits = text.size == format->size;
    for (size_t i = 0; fits && i < text.size; i++)
        fits = (is_digit(text.data[i]) ? '0' : text.data[i]) == format->picture[i];
    if (!fits)
        return false;
    int parts[] = {four_digits(text.data + format->places[0]), 1, 1, 0, 0, 0};
    for (size_t i = 1; i < TBOX_COUNT(parts); i++)
        if (format->places[i] >= 0)
            parts[i] = two_digits(text.data + format->places[i]);
    *time = (tbox_time_t){parts[0], parts[1], parts[2], parts[3], parts[4], .second = parts[5]};
    return true;
}

static bool read_epoch(tbox_slice_t text, tbox_time_t *time)
{
    enum { MOST_DIGITS = 12 };
    const bool negative = text.data[0] == '-';
    int64_t seconds = 0;
    for (size_t i = negative; i < text.size; i++) {
        if (i > MOST_DIGITS || !is_digit(text.data[i]))
            return false;
        seconds = seconds * 10 + (text.data[i] - '0');
    }
    *time = (tbox_time_t){0};
    return text.size > negative && tbox_time_of_seconds(negative ? -seconds : seconds, time);
}

/* How far strptime gets in a string that fits the format, by the format's part before `end`. */
static ptrdiff_t reach(const char *string, const char *format, const char *end)
{
    if (end == format || *end == '\0')
        return end == format ? 0 : (ptrdiff_t)strlen(string);
    char *part = strndup(format, (size_t)(end - format));
    const char *reached = part != NULL ? strptime(string, part, &(struct tm){0}) : NULL;
    free(part);
    return reached != NULL ? reached - string : 0;
}

/* strptime takes 2026111 for %Y%m%d, though nothing shows which digit is missing. So conversions of
 * digits that have nothing between them must have taken their whole width. */
static bool has_all_digits(const char *string, const char *format)
{
    for (const char *at = format; (at = strchr(at, '%')) != NULL;) {
        const char *const start = at;
        ptrdiff_t width = 0;
        for (; at[0] == '%' && strchr("CdHIjmMSyY", at[1]) != NULL; at += 2)
            width += at[1] == 'Y' ? 4 : at[1] == 'j' ? 3 : 2;
        if (at - start > 2 && reach(string, format, at) - reach(string, format, start) < width)
            return false;
        at += at == start ? 2 : 0;
    }
    return true;
}

static bool read_by_libc(const tbox_time_format_t *format, tbox_slice_t text, tbox_time_t *time)
{
    char string[LONGEST_READ + 1];
    if (text.size > LONGEST_READ)
        return false;
    memcpy(string, text.data, text.size);
    string[text.size] = '\0';
    struct tm parts = {.tm_mday = 1};
    if (strptime(string, format->text, &parts) != string + text.size ||
        !has_all_digits(string, format->text))
        return false;
    *time = (tbox_time_t){parts.tm_year + 1900,
                          parts.tm_mon + 1,
                          parts.tm_mday,
                          parts.tm_hour,
                          parts.tm_min,
                          parts.tm_sec,
                          .offset = (int)parts.tm_gmtoff};
    if (time->year < FIRST_PLAUSIBLE_YEAR)
        return false;
    if (format->has_year_day) {
        time->day = parts.tm_yday + 1;
        for (time->month = 1;
             time->month < 12 && time->day > tbox_days_in_month(time->year, time->month);
             time->month++)
            time->day -= tbox_days_in_month(time->year, time->month);
    }
    return true;
}

int tbox_time_read(const tbox_time_format_t *format, tbox_slice_t text, tbox_time_t *time)
{
    const tbox_slice_t value = tbox_slice_trim(text);
    if (value.size == 0 || !(format->is_epoch ? read_epoch(value, time)
                                              : read_by_picture(format, value, time) ||
                                                    read_by_libc(format, value, time)))
        return tbox_fail("%s is not a %s in the format %s", tbox_show(text).text,
                         format->has_clock ? "time" : "date",
                         tbox_show(tbox_slice_of(format->text)).text);
    time->has_clock = format->has_clock;
    time->has_offset = format->has_offset || format->is_epoch;
    return tbox_time_exists(time) ? 0 : fail_impossible(text, time);
}

static void write_by_picture(const tbox_time_format_t *format, const tbox_time_t *time, char *to)
{
    const int parts[] = {time->year, time->month,  time->day,
                         time->hour, time->minute, time->second};
    memcpy(to, format->picture, sizeof format->picture);
    if (format->places[0] >= 0)
        put_four_digits(to + format->places[0], time->year);
    for (size_t i = 1; i < TBOX_COUNT(parts); i++)
        if (format->places[i] >= 0)
            put_two_digits(to + format->places[i], parts[i]);
}

int tbox_time_write(const tbox_time_format_t *format, const tbox_time_t *time, tbox_buffer_t *text)
{
    if (format->is_epoch)
        return tbox_buffer_format(text, "%lld",
                                  (long long)(tbox_time_seconds(time) - time->offset));
    const size_t room =
        format->size > 0 ? sizeof format->picture : strlen(format->text) * LONGEST_CONVERSION / 2;
    if (tbox_buffer_reserve(text, room) < 0)
        return -1;
    if (format->size > 0) {
        write_by_picture(format, time, text->data + text->size);
        text->size += format->size;
        return 0;
    }
    const tbox_time_t new_year = {.year = time->year, .month = 1, .day = 1};
    const struct tm parts = {.tm_year = time->year - 1900,
                             .tm_mon = time->month - 1,
                             .tm_mday = time->day,
                             .tm_hour = time->hour,
                             .tm_min = time->minute,
                             .tm_sec = time->second,
                             .tm_wday = tbox_weekday(time) % 7,
                             .tm_yday = (int)(tbox_time_days(time) - tbox_time_days(&new_year)),
                             .tm_gmtoff = time->offset};
    text->size += strftime(text->data + text->size, room + 1, format->text, &parts);
    return 0;
}
