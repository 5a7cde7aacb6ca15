/* Dates and times of the Gregorian calendar, in the years 1 to 9999 and with no leap seconds.
 * Nothing here knows of time zones, and any thread may call it.
 *
 * The standard spellings are 2026-03-09 and 2026-03-09 14:05:00, which bytes put in order. */
#ifndef TBOX_CALENDAR_H
#define TBOX_CALENDAR_H

#include "tbox/memory.h"

enum {
    TBOX_DATE_SIZE = 10, /* of the standard spellings */
    TBOX_TIME_SIZE = 19,
    TBOX_INSTANT_SIZE = 35, /* at most, with a fraction and an offset */
    TBOX_LAST_YEAR = 9999,
    TBOX_DAY_SECONDS = 86400,
};

typedef struct {
    int year, month, day; /* from 1 */
    int hour, minute, second;
    int nanosecond;
    int offset;      /* seconds ahead of UTC, or 0 if none was given */
    bool has_clock;  /* or else it is a date, and what follows `day` is 0 */
    bool has_offset; /* Z is one */
    bool is_zulu;    /* the offset is written as Z */
    int places;      /* how many digits of the fraction were written, up to 9 */
} tbox_time_t;

typedef enum {
    TBOX_NO_TIME, /* an empty value */
    TBOX_DATE,
    TBOX_LOCAL_TIME,
    TBOX_OFFSET_TIME,
    TBOX_UTC_TIME, /* its offset is written as Z */
} tbox_time_form_t;

/* The same as integers, which is how times are computed with and compared. */
typedef struct {
    int64_t seconds; /* since 1970 began, by the clock as it reads */
    int32_t nanosecond;
    int16_t offset; /* in minutes */
    uint8_t places;
    uint8_t form; /* a tbox_time_form_t */
} tbox_instant_t;

tbox_instant_t tbox_instant_of(const tbox_time_t *time);
tbox_time_t tbox_time_of_instant(tbox_instant_t instant);

static inline bool tbox_has_offset(tbox_instant_t instant)
{
    return instant.form >= TBOX_OFFSET_TIME;
}

enum { TBOX_FIRST_DAY = -719162, TBOX_DAY_AFTER_LAST = 2932897, TBOX_DAYS_TO_1970 = 719468 };

static inline bool tbox_is_in_calendar(int64_t seconds)
{
    return seconds >= (int64_t)TBOX_FIRST_DAY * TBOX_DAY_SECONDS &&
           seconds < (int64_t)TBOX_DAY_AFTER_LAST * TBOX_DAY_SECONDS;
}

/* Days since 1970 began: of a date, and of seconds that are in the calendar. */
static inline int64_t tbox_days_of(int year, int month, int day)
{
    static const uint16_t since_march[] = {0,   306, 337, 0,   31,  61, 92,
                                           122, 153, 184, 214, 245, 275};
    const unsigned years = (unsigned)year - (month < 3), centuries = years / 100;
    return (int64_t)(1461 * years / 4 - centuries + centuries / 4 + since_march[month]) + day - 1 -
           TBOX_DAYS_TO_1970;
}

static inline int64_t tbox_day_of(int64_t seconds)
{
    const uint64_t since_first = (uint64_t)(seconds - (int64_t)TBOX_FIRST_DAY * TBOX_DAY_SECONDS);
    return (int64_t)(since_first / TBOX_DAY_SECONDS) + TBOX_FIRST_DAY;
}

int tbox_days_in_month(int year, int month);
bool tbox_time_exists(const tbox_time_t *time);

/* Days, and whole seconds, since 1970 began. Both go by the clock as it reads: the offset is not
 * applied. The reverse sets the date and the clock, and returns false outside the calendar. */
int64_t tbox_time_days(const tbox_time_t *time);
int64_t tbox_time_seconds(const tbox_time_t *time);
bool tbox_time_of_seconds(int64_t seconds, tbox_time_t *time);

/* Monday is 1. */
int tbox_weekday(const tbox_time_t *time);

/* Reads the standard spellings, 20260309 and 20260309140500, with any spaces around them. T may
 * stand before the clock, the seconds may be missing or have a fraction, and Z or an offset (+01,
 * +0100, +01:00) may follow. Returns false for anything else, and for a time that does not exist;
 * `refuse` then fails with a reason that shows the value and says which. */
bool tbox_time_parse(tbox_slice_t text, tbox_time_t *time);
int tbox_time_refuse(tbox_slice_t text);

/* The same for padded text, if it has one of the commonest of those spellings; or else false. */
bool tbox_instant_parse_quickly(tbox_slice_t text, tbox_instant_t *instant);

/* Two pieces of that. The first returns what is left. The second must take all the text. */
tbox_slice_t tbox_time_take_fraction(tbox_slice_t text, tbox_time_t *time);
bool tbox_time_read_offset(tbox_slice_t text, tbox_time_t *time);

/* Both write the standard spelling, with a clock if there is one, and no NUL, and return the size.
 * The second adds the fraction and the offset. */
size_t tbox_time_print(const tbox_time_t *time, char text[TBOX_TIME_SIZE]);
size_t tbox_instant_print(tbox_instant_t instant, char text[TBOX_INSTANT_SIZE]);

/* A format of strptime(3) and strftime(3), checked once. It borrows the text. */
typedef struct {
    const char *text;
    bool has_clock, has_offset, has_year_day;
    bool is_epoch; /* it is %s alone: seconds since 1970 began, in UTC */

    /* A format of only %Y %m %d %H %M %S and punctuation has its digits in known places. */
    size_t size; /* of the picture, or 0 if there is none */
    char picture[32];
    int8_t places[6]; /* of the year, month, day, hour, minute and second; or -1 */
} tbox_time_format_t;

/* Refuses an unknown conversion, and a format that cannot be meant, as %Y-%M-%d cannot; and, if it
 * is for reading, one that gives no year. */
int tbox_time_format_init(tbox_time_format_t *format, const char *text, bool for_reading);

/* The whole text must fit, but for spaces around it. A month or day that the format lacks is 1.
 * A failure shows the value and the format. */
int tbox_time_read(const tbox_time_format_t *format, tbox_slice_t text, tbox_time_t *time);

/* Appends the time. */
int tbox_time_write(const tbox_time_format_t *format, const tbox_time_t *time, tbox_buffer_t *text);

#endif
