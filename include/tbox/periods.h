/* Units of time, and the present. Like tbox/calendar.h, the arithmetic takes the clock as it reads.
 */
#ifndef TBOX_PERIODS_H
#define TBOX_PERIODS_H

#include "tbox/calendar.h"
#include "tbox/sexpr.h"

typedef enum {
    TBOX_SECONDS,
    TBOX_MINUTES,
    TBOX_HOURS,
    TBOX_DAYS,
    TBOX_WEEKS,
    TBOX_MONTHS,
    TBOX_QUARTERS,
    TBOX_YEARS,
} tbox_unit_t;

#define TBOX_MORE_THAN_ALL_SECONDS (INT64_C(1) << 40) /* of the calendar */

/* Reads a unit's name, with or without its s. */
int tbox_parse_unit(const sexpr_t *word, tbox_unit_t *unit);

/* In seconds; and from TBOX_MONTHS on, in months. */
int64_t tbox_unit_size(tbox_unit_t unit);

static inline __int128_t tbox_nanoseconds(int64_t seconds, int32_t nanosecond)
{
    return (__int128_t)seconds * 1000000000 + nanosecond;
}

/* A day that the new month lacks becomes its last, and a date gains a clock from a unit below a
 * day. Returns false outside the calendar. */
bool tbox_add_time(tbox_instant_t *time, int64_t count, tbox_unit_t unit);

/* The start of the unit that the time lies in: a date, from TBOX_DAYS on. Weeks start on Monday. */
tbox_instant_t tbox_truncate_time(tbox_instant_t time, tbox_unit_t unit);

/* The local time, to the second, with its offset. */
int tbox_present(tbox_instant_t *time);

/* For a process that is one run: from now on the present is this time or, for NULL, what it is when
 * first asked for. */
void tbox_hold_present(const tbox_instant_t *time);

#endif
