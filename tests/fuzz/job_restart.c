/* A job log, as far as a restart's plan of what to run. A line that ends in a tab is given its
 * checksum. Nothing is run. */
#include <zlib.h>

#include "../../utils/dfile_exec/dry_run.h"
#include "harness.h"
#include "tbox/text.h"
#include "tool.h"

static const char JOB[] = "( job j ( step rate ( exec dfile_flow ) )"
                          "  ( step show ( exec dcat ) ( partition 2 ) ( stdout all ) )"
                          "  ( step post ( after ) ( exec dfile_sort ) ( reads absent ) ) )";

static tbox_buffer_t log_text;
static bool keeps_done;

static void plan_restart(const char *path)
{
    job_t job;
    history_t history;
    control_load(&job, path);
    history_open(&history, fuzz_file("log", tbox_buffer_slice(&log_text)), "", job.name, false);
    joblog_close(history.log); /* the harness cannot free a stream if the plan is refused */
    history.log = NULL;
    dry_run(
        &job, NULL,
        (plan_context_t){&history, .dry_run = true, .explains = true, .keeps_done = keeps_done});
    history_close(&history);
    control_free(&job);
}

void fuzz_one(tbox_slice_t input)
{
    tbox_lines_t lines = {.rest = input};
    for (tbox_slice_t line; tbox_next_raw_line(&lines, &line);) {
        require(tbox_buffer_add(&log_text, line) == 0);
        if (tbox_ends_ignoring_case(line, "\t"))
            require(tbox_buffer_format(&log_text, "%08lx",
                                       crc32_z(0, (const Bytef *)line.data, line.size)) == 0);
        require(tbox_buffer_format(&log_text, "\n") == 0);
    }
    tool_settings.threads = 1;
    for (int keeps = 0; keeps < 2; keeps++) {
        keeps_done = keeps;
        fuzz_survives(plan_restart, fuzz_file("control", tbox_slice_of(JOB)));
    }
    tbox_buffer_free(&log_text);
}
