/* The summary as text: a line for each step, then the tools' counts, then the failures. */
#include "report.h"
#include "wording.h"

enum { MOST_FAILURES_SHOWN = 10 };

/* The run's width is 0 in a log without run ids, and the tool's in one without counts. */
typedef struct {
    size_t run, job, step, tool;
} widths_t;

static widths_t measure(const summary_t *summary)
{
    widths_t widths = {0, strlen("JOB"), strlen("STEP"), 0};
    for (size_t i = 0; i < summary->job_count; i++) {
        widths.run = tbox_max(widths.run, name_width(summary->jobs[i].run));
        widths.job = tbox_max(widths.job, name_width(summary->jobs[i].name));
    }
    for (size_t i = 0; i < summary->step_count; i++) {
        widths.step = tbox_max(widths.step, name_width(summary->steps[i].name));
        for (const count_t *sum = summary->steps[i].counts; sum != NULL; sum = sum->next)
            widths.tool = tbox_max(widths.tool, tbox_max(name_width(sum->tool), strlen("TOOL")));
    }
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

static void print_step(widths_t widths, const job_t *job, const step_t *step)
{
    if (!step->has_started)
        return;
    print_names(widths, job->run, job->name, step->name);
    print_totals(&step->totals);
}

static void print_counts(widths_t widths, const job_t *job, const step_t *step)
{
    for (const count_t *sum = step->counts; sum != NULL; sum = sum->next) {
        print_names(widths, job->run, job->name, step->name);
        print_cell(sum->tool, widths.tool);
        for (int i = 0; i < FIGURE_COUNT; i++)
            printf("%11s  ", phrase_figure(sum->figures[i]).text);
        print_name(sum->dfile);
        puts(phrase_more_dfiles(sum).text);
    }
}

static void print_failure(const job_t *job, const step_t *step, const attempt_t *attempt)
{
    const char *const parts[][2] = {{"run ", job->run},
                                    {"job ", job->name},
                                    {"step ", step->name},
                                    {"partition ", attempt->partition}};
    const char *separator = "\n";
    for (size_t i = 0; i < TBOX_COUNT(parts); i++) {
        if (parts[i][1][0] != '\0') {
            printf("%s%s", separator, parts[i][0]);
            print_name(parts[i][1]);
            separator = ", ";
        }
    }
    printf(": %s%s", phrase_result(attempt).text, attempt->reason != NULL ? ": " : "");
    print_name(attempt->reason != NULL ? attempt->reason : "");
    putchar('\n');
    if (attempt->stderr_tail != NULL)
        print_lines(attempt->stderr_tail, "    ", false);
}

static void print_failures(widths_t widths, const job_t *job, const step_t *step)
{
    (void)widths;
    size_t count = 0;
    for (const attempt_t *unit = step->first_unit; unit != NULL; unit = unit->next_unit)
        if ((unit->reason != NULL || unit->stderr_tail != NULL) && ++count <= MOST_FAILURES_SHOWN)
            print_failure(job, step, unit);
    if (count > MOST_FAILURES_SHOWN)
        printf("\nand %zu more in that step; --json has them all\n", count - MOST_FAILURES_SHOWN);
}

static void for_each_step(const summary_t *summary, widths_t widths,
                          void (*print)(widths_t, const job_t *, const step_t *))
{
    for (size_t i = 0; i < summary->job_count; i++) {
        const job_t *job = &summary->jobs[i];
        for (size_t step = job->first_step; step != NO_STEP; step = summary->steps[step].next)
            print(widths, job, &summary->steps[step]);
    }
}

void print_table(const summary_t *summary)
{
    const widths_t widths = measure(summary);
    print_names(widths, "RUN", "JOB", "STEP");
    puts("  DONE  FAILED  RUNNING  LOST    ELAPSED    SLOWEST  UNIT");
    for_each_step(summary, widths, print_step);
    if (widths.tool > 0) {
        putchar('\n');
        print_names(widths, "RUN", "JOB", "STEP");
        print_cell("TOOL", widths.tool);
        puts("       READ     FILTERED     REJECTED      WRITTEN  DFILE");
        for_each_step(summary, widths, print_counts);
    }
    for_each_step(summary, widths, print_failures);
}
