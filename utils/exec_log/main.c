/* exec_log: shows a job log of dfile_exec. */
#include <time.h>

#include "report.h"
#include "tool.h"

static const tool_t tool = {
    .name = "exec_log",
    .usage = "[-s | -H] [-r RUN_ID] LOG",
    .summary = "Print a job log of dfile_exec as CSV, as a table of steps, or as a web page.",
    .example = "exec_log -s nightly.log\nexec_log -H -r 2026-03-09 nightly.log >nightly.html",
    .options =
        (const tool_option_t[]){
            {'s', "summary", NULL, "print a line for each step", false},
            {'H', "html", NULL, "print a page with that table and a timeline", false},
            {'r', "run", "RUN_ID", "show only this run", false},
            {0},
        },
    .traits = TOOL_TAKES_OPERANDS,
};

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const bool table = tool_given('s'), page = tool_given('H');
    const char *run = tool_argument('r');
    if (table && page)
        tool_usage_error("-s and -H cannot be used together");
    if (argc - optind != 1)
        tool_usage_error("one LOG is required");

    tzset();
    joblog_t *log = tool_need(joblog_open(argv[optind]));
    if (table || page) {
        summary_t summary = {0};
        summary_read(&summary, log, run);
        if (table)
            print_table(&summary);
        else
            print_page(&summary, argv[optind]);
        summary_free(&summary);
    } else {
        print_csv(log, run);
    }
    joblog_close(log);
    return tool_end();
}
