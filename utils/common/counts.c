/* A tool's counts of records, on stderr and in its job's log. */
#include "counts.h"

#include <inttypes.h>

#include "job.h"

enum { MOST_FIGURES = 3 };

typedef struct {
    joblog_detail_t name;
    uint64_t value;
} figure_t;

static void report(const char *dfile, const figure_t figures[], size_t count)
{
    joblog_event_t event = {JOBLOG_COUNT,
                            .details = {[JOBLOG_TOOL] = tool_name(), [JOBLOG_DFILE] = dfile}};
    char digits[MOST_FIGURES][24], text[128];
    for (size_t i = 0, size = 0; i < count; i++) {
        snprintf(digits[i], sizeof digits[i], "%" PRIu64, figures[i].value);
        event.details[figures[i].name] = digits[i];
        size += (size_t)snprintf(text + size, sizeof text - size, " %s=%" PRIu64,
                                 JOBLOG_DETAIL_NAMES[figures[i].name], figures[i].value);
    }
    if (tool_settings.stats)
        fprintf(stderr, "%s%s\n", dfile, text);
    job_report(event);
}

void tool_count_input(const char *dfile, uint64_t read, uint64_t filtered, uint64_t rejected)
{
    const figure_t figures[] = {
        {JOBLOG_READ, read}, {JOBLOG_FILTERED, filtered}, {JOBLOG_REJECTED, rejected}};
    report(dfile, figures, TBOX_COUNT(figures));
}

void tool_count_output(const char *dfile, uint64_t written, uint64_t filtered)
{
    const figure_t figures[] = {{JOBLOG_WRITTEN, written}, {JOBLOG_FILTERED, filtered}};
    report(dfile, figures, TBOX_COUNT(figures));
}
