/* The summary as text: a line for each step. */
#include "report.h"

/* The run's column has no width, and is left out, in a log without run ids. */
typedef struct {
    size_t run, job, step;
} widths_t;

static widths_t measure(const summary_t *summary)
{
    widths_t widths = {0, strlen("JOB"), strlen("STEP")};
    for (size_t i = 0; i < summary->job_count; i++) {
        widths.run = tbox_max(widths.run, name_width(summary->jobs[i].run));
        widths.job = tbox_max(widths.job, name_width(summary->jobs[i].name));
    }
    for (size_t i = 0; i < summary->step_count; i++)
        widths.step = tbox_max(widths.step, name_width(summary->steps[i].name));
    if (widths.run > 0)
        widths.run = tbox_max(widths.run, strlen("RUN"));
    return widths;
}

static void print_cell(const char *name, size_t width)
{
    print_name(name);
    printf("%*s", (int)(width - name_width(name)) + 2, "");
}

static void print_names(widths_t widths, const char *run, const char *job, const char *step)
{
    if (widths.run > 0)
        print_cell(run[0] != '\0' ? run : "-", widths.run);
    print_cell(job, widths.job);
    print_cell(step, widths.step);
}

static void print_totals(const totals_t *totals)
{
    const attempt_t *slowest = totals->slowest;
    printf("%6zu  %6zu  %7zu  %4zu  %9s  %9s", totals->units[DONE], totals->units[FAILED],
           totals->units[RUNNING], totals->units[LOST], phrase_duration(totals->elapsed.total).text,
           slowest != NULL ? phrase_duration(attempt_duration(slowest)).text : "-");
    if (slowest != NULL && slowest->partition[0] != '\0') {
        fputs("  ", stdout);
        print_name(slowest->partition);
    }
    putchar('\n');
}

void print_table(const summary_t *summary)
{
    widths_t widths = measure(summary);
    print_names(widths, "RUN", "JOB", "STEP");
    puts("  DONE  FAILED  RUNNING  LOST    ELAPSED    SLOWEST  UNIT");
    for (size_t i = 0; i < summary->job_count; i++) {
        const job_t *job = &summary->jobs[i];
        for (size_t step = job->first_step; step != NO_STEP; step = summary->steps[step].next) {
            print_names(widths, job->run, job->name, summary->steps[step].name);
            print_totals(&summary->steps[step].totals);
        }
    }
}
