/* Counting in units of time, and reading the clock. */
#include "tbox/periods.h"

#include <pthread.h>
#include <time.h>

int tbox_parse_unit(const sexpr_t *word, tbox_unit_t *unit)
{
    static const char *const singulars[] = {"second", "minute", "hour",    "day",
                                            "week",   "month",  "quarter", "year"};
    static const char *const plurals[] = {"seconds", "minutes",  "hours", "days", "weeks",
                                          "months",  "quarters", "years", NULL};
    size_t singular = 0;
    while (singular < TBOX_COUNT(singulars) && !tbox_sexpr_is(word, singulars[singular]))
        singular++;
    const int found =
        singular < TBOX_COUNT(singulars) ? (int)singular : tbox_sexpr_choose(word, "unit", plurals);
    if (found < 0)
        return -1;
    *unit = (tbox_unit_t)found;
    return 0;
}

int64_t tbox_unit_size(tbox_unit_t unit)
{
    static const int64_t sizes[] = {1, 60, 3600, TBOX_DAY_SECONDS, INT64_C(7) * TBOX_DAY_SECONDS,
                                    1, 3,  12};
    return sizes[unit];
}

static bool add_months(tbox_instant_t *instant, int64_t count)
{
    tbox_time_t time = tbox_time_of_instant(*instant);
    const int64_t months = time.year * 12 + time.month - 1 + count;
    if (months < 12 || months / 12 > TBOX_LAST_YEAR)
        return false;
    time.year = (int)(months / 12);
    time.month = (int)(months % 12) + 1;
    const int last = tbox_days_in_month(time.year, time.month);
    time.day = time.day < last ? time.day : last;
    instant->seconds = tbox_time_seconds(&time);
    return true;
}

bool tbox_add_time(tbox_instant_t *time, int64_t count, tbox_unit_t unit)
{
    if (count <= -TBOX_MORE_THAN_ALL_SECONDS || count >= TBOX_MORE_THAN_ALL_SECONDS)
        return false;
    if (unit >= TBOX_MONTHS)
        return add_months(time, count * tbox_unit_size(unit));
    time->seconds += count * tbox_unit_size(unit);
    if (unit < TBOX_DAYS && time->form == TBOX_DATE)
        time->form = TBOX_LOCAL_TIME;
    return tbox_is_in_calendar(time->seconds);
}

/* The calendar's first day is a Monday. */
tbox_instant_t tbox_truncate_time(tbox_instant_t time, tbox_unit_t unit)
{
    const int64_t size = tbox_unit_size(unit);
    if (unit >= TBOX_MONTHS) {
        const tbox_time_t parts = tbox_time_of_instant(time);
        const int month = parts.month - (parts.month - 1) % (int)size;
        time.seconds = tbox_days_of(parts.year, month, 1) * TBOX_DAY_SECONDS;
    } else {
        time.seconds -= (time.seconds - (int64_t)TBOX_FIRST_DAY * TBOX_DAY_SECONDS) % size;
    }
    if (unit >= TBOX_DAYS)
        return (tbox_instant_t){time.seconds, .form = TBOX_DATE};
    return (tbox_instant_t){time.seconds, .offset = time.offset,
                            .form = time.form == TBOX_DATE ? TBOX_LOCAL_TIME : time.form};
}

static struct {
    pthread_mutex_t lock;
    bool is_held;
    tbox_instant_t time;
} present = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int read_clock(tbox_instant_t *instant)
{
    const time_t now = time(NULL);
    struct tm local;
    tzset();
    if (localtime_r(&now, &local) == NULL)
        return tbox_fail_errno("reading the clock");
    const int16_t offset = (int16_t)(local.tm_gmtoff / 60);
    *instant = (tbox_instant_t){now + offset * 60, .offset = offset, .form = TBOX_OFFSET_TIME};
    return 0;
}

int tbox_present(tbox_instant_t *time)
{
    pthread_mutex_lock(&present.lock);
    const bool is_known = present.is_held && present.time.form != TBOX_NO_TIME;
    const int status = is_known ? 0 : read_clock(&present.time);
    *time = present.time;
    pthread_mutex_unlock(&present.lock);
    return status;
}

void tbox_hold_present(const tbox_instant_t *time)
{
    pthread_mutex_lock(&present.lock);
    present.is_held = true;
    present.time = time != NULL ? *time : (tbox_instant_t){0};
    pthread_mutex_unlock(&present.lock);
}
