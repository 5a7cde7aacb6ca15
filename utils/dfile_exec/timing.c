/* Timing a step, and reporting that. */
#include "timing.h"

#include <time.h>

#include "tbox/machine.h"
#include "tool.h"

timing_t timing_start(void)
{
    return (timing_t){.started = tbox_now()};
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

void timing_add(timing_t *timing, const struct rusage *used)
{
    timing->user += seconds_of(used->ru_utime);
    timing->system += seconds_of(used->ru_stime);
}

static void print_span(const char *name, double span)
{
    long seconds = (long)span;
    printf("%s %ldh%02ldm%02lds, ", name, seconds / 3600, seconds / 60 % 60, seconds % 60);
}

void timing_print(const timing_t *timing, const char *step)
{
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    tool_clear_progress();
    printf("%02d/%02d/%02d %02d:%02d:%02d ", local.tm_mon + 1, local.tm_mday, local.tm_year % 100,
           local.tm_hour, local.tm_min, local.tm_sec);
    print_span("real", tbox_now() - timing->started);
    print_span("user", timing->user);
    print_span("system", timing->system);
    puts(step);
    tool_flush();
}
