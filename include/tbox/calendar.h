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
} tbox_time_t;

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

/* Writes the standard spelling, with a clock if it has one, and no NUL. Returns the size. */
size_t tbox_time_print(const tbox_time_t *time, char text[TBOX_TIME_SIZE]);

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

/* Refuses an unknown conversion; and, if it is for reading, a format that gives no year. */
int tbox_time_format_init(tbox_time_format_t *format, const char *text, bool for_reading);

/* The whole text must fit, but for spaces around it. A month or day that the format lacks is 1.
 * A failure shows the value and the format. */
int tbox_time_read(const tbox_time_format_t *format, tbox_slice_t text, tbox_time_t *time);

/* Appends the time. */
int tbox_time_write(const tbox_time_format_t *format, const tbox_time_t *time, tbox_buffer_t *text);

#endif
