/* exec_log: shows a job log of dfile_exec. */
#include <time.h>

#include "report.h"
#include "tool.h"
#include "totals.h"

enum { JSON = TOOL_LONG_ONLY, CHECK };

static const tool_t tool = {
    .name = "exec_log",
    .usage = "[-s | -H | --json] [--check] [-r RUN_ID] LOG",
    .summary =
        "Print a job log of dfile_exec as CSV, as a table of steps, as a web page, or as JSON.",
    .example = "exec_log -s nightly.log\nexec_log -H -r 2026-03-09 nightly.log >nightly.html\n"
               "exec_log --check nightly.log || echo not done",
    .options =
        (const tool_option_t[]){
            {'s', "summary", NULL, "print a line for each step, the counts and the failures",
             false},
            {'H', "html", NULL, "print a page with that table and a timeline", false},
            {JSON, "json", NULL, "print every step and unit as JSON", false},
            {CHECK, "check", NULL, "exit 1 unless the latest run is complete", false},
            {'r', "run", "RUN_ID", "show only this run", false},
            {0},
        },
    .traits = TOOL_TAKES_OPERANDS,
};

/* Returns the result of --check, or 0 without it. */
static int print_summary(joblog_t *log, const char *path)
{
    summary_t summary = {0};
    summary_read(&summary, log, tool_argument('r'));
    totals_add_up(&summary);
    if (tool_given('s'))
        print_table(&summary);
    else if (tool_given('H'))
        print_page(&summary, path);
    else if (tool_given(JSON))
        print_json(&summary);
    int status = tool_given(CHECK) ? totals_check_latest_run(&summary) : 0;
    summary_free(&summary);
    return status;
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const int forms = tool_given('s') + tool_given('H') + tool_given(JSON);
    if (forms > 1)
        tool_usage_error("-s, -H and --json cannot be used together");
    if (argc - optind != 1)
        tool_usage_error("one LOG is required");

    tzset();
    const char *path = argv[optind];
    joblog_t *log = tool_need(joblog_open(path));
    if (forms == 0 && !tool_given(CHECK))
        print_csv(log, tool_argument('r'));
    else if (print_summary(log, path) < 0)
        tool_check(tbox_fail_within("%s", path));
    joblog_close(log);
    return tool_end();
}
