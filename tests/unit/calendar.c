/* The calendar, against the C library's. */
#include <time.h>

#include "support.h"
#include "tbox/calendar.h"

static void days_and_clocks_are_gmtime_s(void **state)
{
    (void)state;
    const int64_t first = -62135596800, last = 253402300799;
    tbox_time_t time = {.has_clock = true}, again;
    for (time_t seconds = first; seconds <= last; seconds += 11 * TBOX_DAY_SECONDS + 3607) {
        struct tm parts;
        char text[TBOX_TIME_SIZE];
        require(gmtime_r(&seconds, &parts) != NULL && tbox_time_of_seconds(seconds, &time));
        require(time.year == parts.tm_year + 1900 && time.month == parts.tm_mon + 1 &&
                time.day == parts.tm_mday && time.hour == parts.tm_hour &&
                tbox_weekday(&time) % 7 == parts.tm_wday);
        require(tbox_time_parse((tbox_slice_t){text, tbox_time_print(&time, text)}, &again));
        require(tbox_time_seconds(&again) == seconds);
    }
    require(tbox_time_of_seconds(last, &time) && time.year == TBOX_LAST_YEAR);
    require(!tbox_time_of_seconds(first - 1, &time) && !tbox_time_of_seconds(last + 1, &time));
}

static void expect_written(const char *format_text, const tbox_time_t *time, const char *expected)
{
    tbox_time_format_t format;
    tbox_buffer_t text = {0};
    require(tbox_time_format_init(&format, format_text, false) == 0);
    require(tbox_time_write(&format, time, &text) == 0);
    require(tbox_buffer_add(&text, tbox_slice_of("")) == 0);
    assert_string_equal(text.data, expected);
    tbox_buffer_free(&text);
}

/* With no format, the standard spellings; with nothing expected, a refusal. */
static void values_are_read_or_refused(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {NULL, "20260309", "2026-03-09 00:00:00 +0000"},
        {NULL, " 20260309140500 ", "2026-03-09 14:05:00 +0000"},
        {NULL, "2026-03-09T14:05:07.25Z", "2026-03-09 14:05:07 +0000"},
        {NULL, "2026-03-09 14:05-03:30", "2026-03-09 14:05:00 -0330"},
        {NULL, "2024-02-29 23:59:59+01", "2024-02-29 23:59:59 +0100"},
        {NULL, "2026-02-29"},
        {NULL, "2026-03-09 24:00:00"},
        {NULL, "2026-03-091"},
        {NULL, "202603091405"},
        {NULL, "99x90309"},
        {NULL, "2026-03-09 14:05:00x"},
        {NULL, "0000-01-01"},
        {"%d/%m/%Y", "31/12/2025", "2025-12-31 00:00:00 +0000"},
        {"%d/%m/%Y", "1/2/2025", "2025-02-01 00:00:00 +0000"},
        {"%d/%m/%Y", "31/04/2025"},
        {"%d/%m/%Y", "01/04/25"},
        {"%d/%m/%Y", "01/04/2025 x"},
        {"%y%j", "24060", "2024-02-29 00:00:00 +0000"},
        {"%Y%j", "2025366"},
        {"%Y%m%d", "2026111"},
        {"%y%m%d", "26111"},
        {"%d/%m/%Y %H%M", "9/3/2026 130"},
        {"%d/%m/%Y %H%M", "9/3/2026 0130", "2026-03-09 01:30:00 +0000"},
        {"%b %Y %I:%M %p", "Mar 2026 02:05 PM", "2026-03-01 14:05:00 +0000"},
#ifdef __GLIBC__ /* musl's strptime lacks %z */
        {"%b %Y %I:%M %p %z", "Mar 2026 02:05 PM +0100", "2026-03-01 14:05:00 +0100"},
#endif
        {"%s", "-1", "1969-12-31 23:59:59 +0000"},
    };
    for (size_t i = 0; i < TBOX_COUNT(cases); i++) {
        const tbox_slice_t value = tbox_slice_of(cases[i][1]);
        tbox_time_format_t format;
        tbox_time_t time;
        require(cases[i][0] == NULL || tbox_time_format_init(&format, cases[i][0], true) == 0);
        const bool read = cases[i][0] != NULL ? tbox_time_read(&format, value, &time) == 0
                                              : tbox_time_parse(value, &time);
        assert_int_equal(read, cases[i][2] != NULL);
        if (read)
            expect_written("%F %T %z", &time, cases[i][2]);
    }
}

static void formats_are_written_or_refused(void **state)
{
    (void)state;
    const tbox_time_t time = {2026, 3, 9, 14, 5, .has_clock = true};
    expect_written("%d.%m.%Y %H%M", &time, "09.03.2026 1405");
    expect_written("%a %-d %b, week %V, day %j", &time, "Mon 9 Mar, week 11, day 068");
    expect_written("%s", &time, "1773065100");
    static const char *const refused[] = {"%d/%m", "%Y%", "%Y %Q", "%Y %Z", "%Y %s", "YYYY"};
    for (size_t i = 0; i < TBOX_COUNT(refused); i++)
        require(tbox_time_format_init(&(tbox_time_format_t){0}, refused[i], true) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(days_and_clocks_are_gmtime_s),
        cmocka_unit_test(values_are_read_or_refused),
        cmocka_unit_test(formats_are_written_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
