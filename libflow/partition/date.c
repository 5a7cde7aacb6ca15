/* Naming a date's year, month or day. */
#include "date.h"

#include <time.h>

enum { FIRST_YEAR = 1000, LONGEST_DATE = 255, UNSET = -9999 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Anything but digits gives 0, which no part of a date may be. */
static int read_digits(const char *text, int count)
{
    int number = 0;
    for (int i = 0; i < count; i++) {
        if (!is_digit(text[i]))
            return 0;
        number = number * 10 + (text[i] - '0');
    }
    return number;
}

static tbox_time_t make_date(int year, int month, int day)
{
    return (tbox_time_t){.year = year, .month = month, .day = day};
}

/* Anything may follow such a date, even what is no clock. */
static tbox_time_t read_year_first(tbox_slice_t value)
{
    const char *text = value.data;
    if (value.size >= 8 && is_digit(text[4]))
        return make_date(read_digits(text, 4), read_digits(text + 4, 2), read_digits(text + 6, 2));
    if (value.size >= 10 && (text[4] == '-' || text[4] == '/') && text[7] == text[4] &&
        (value.size == 10 || !is_digit(text[10])))
        return make_date(read_digits(text, 4), read_digits(text + 5, 2), read_digits(text + 8, 2));
    return (tbox_time_t){0};
}

/* The format need give only as much of the date as the period needs. A time may follow. */
static tbox_time_t read_by_format(tbox_slice_t value, const char *format, flow_period_t period)
{
    char text[LONGEST_DATE + 1] = "";
    memcpy(text, value.data, tbox_min(value.size, LONGEST_DATE));
    struct tm parts = {.tm_year = UNSET, .tm_mon = UNSET, .tm_mday = UNSET};
    const char *end = strptime(text, format, &parts);
    if (end == NULL || is_digit(*end))
        return (tbox_time_t){0};
    return make_date(parts.tm_year + 1900,
                     parts.tm_mon == UNSET && period < FLOW_MONTH ? 1 : parts.tm_mon + 1,
                     parts.tm_mday == UNSET && period < FLOW_DAY ? 1 : parts.tm_mday);
}

static bool exists(tbox_time_t date)
{
    return date.year >= FIRST_YEAR && tbox_time_exists(&date);
}

static dfile_verdict_t read_any(dfile_interpreter_t *interpreter, uint32_t row, tbox_slice_t value,
                                tbox_time_t *date)
{
    tbox_instant_t time;
    const dfile_verdict_t verdict = dfile_read_time(interpreter, value, row, &time);
    if (verdict == DFILE_ACCEPTED && time.form != TBOX_NO_TIME) {
        time.form = TBOX_DATE;
        if (exists(*date = tbox_time_of_instant(time)))
            return DFILE_ACCEPTED;
    }
    if (verdict == DFILE_ACCEPTED)
        tbox_set_error("%s is not a date from the year %d on", tbox_show(value).text, FIRST_YEAR);
    else if (verdict == DFILE_REFUSED)
        tbox_set_error("%s; or give its spelling with -D, as in -D %%d/%%m/%%y", tbox_error());
    return verdict == DFILE_FATAL ? DFILE_FATAL : DFILE_REFUSED;
}

dfile_verdict_t flow_name_period(const flow_partitioning_t *how, dfile_interpreter_t *interpreter,
                                 uint32_t row, tbox_slice_t value, char name[TBOX_TIME_SIZE])
{
    const char *format = how->date_format;
    value = tbox_slice_trim(value);
    tbox_time_t date =
        format != NULL ? read_by_format(value, format, how->period) : read_year_first(value);
    if (!exists(date) && format != NULL) {
        tbox_set_error("%s is not a date in the format %s; correct the value or -D",
                       tbox_show(value).text, tbox_show(tbox_slice_of(format)).text);
        return DFILE_REFUSED;
    }
    const dfile_verdict_t verdict =
        exists(date) ? DFILE_ACCEPTED : read_any(interpreter, row, value, &date);
    if (verdict == DFILE_ACCEPTED)
        tbox_time_print(&date, name);
    return verdict;
}
