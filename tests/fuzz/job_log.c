/* A job log, through each of exec_log's reports and dfile_exec's mending. A line that ends in a tab
 * is given its checksum, or no changed line would get past that. */
#include <zlib.h>

#include "../../utils/exec_log/report.h"
#include "../../utils/exec_log/totals.h"
#include "harness.h"
#include "tbox/text.h"

static joblog_t *log_file;

static void report(const char *path)
{
    summary_t summary = {0};
    summary_read(&summary, log_file, NULL);
    totals_add_up(&summary);
    print_json(&summary);
    print_table(&summary);
    print_page(&summary, path);
    summary_free(&summary);
}

static void list(const char *path)
{
    (void)path;
    print_csv(log_file, NULL);
}

static void try_with(void (*call)(const char *), const char *path)
{
    if ((log_file = joblog_open(path)) == NULL)
        fuzz_check_reason();
    else
        fuzz_survives(call, path);
    joblog_close(log_file);
}

/* Whatever state the log was left in, the next runner's event counts. */
static void append_to(const char *path)
{
    joblog_t *log = joblog_open_as_runner(path);
    if (log == NULL)
        return;
    joblog_event_t event = {.run = "", .job = "j", .step = "s", .partition = "\t%25\n~"};
    require(joblog_append(log, &event) == 0);
    joblog_close(log);

    require((log = joblog_open(path)) != NULL);
    bool is_last = false;
    for (joblog_event_t read; joblog_read(log, &read) > 0;)
        is_last = strcmp(read.partition, event.partition) == 0;
    require(is_last);
    joblog_close(log);
}

void fuzz_one(tbox_slice_t input)
{
    tbox_buffer_t text = {0};
    tbox_lines_t lines = {.rest = input};
    for (tbox_slice_t line; tbox_next_raw_line(&lines, &line);) {
        require(tbox_buffer_add(&text, line) == 0);
        if (tbox_ends_ignoring_case(line, "\t"))
            require(tbox_buffer_format(&text, "%08lx",
                                       crc32_z(0, (const Bytef *)line.data, line.size)) == 0);
        require(line.data[line.size] != '\n' || tbox_buffer_format(&text, "\n") == 0);
    }
    require(setenv("DFILE_SYNC", "0", true) == 0);
    const char *path = fuzz_file("log", tbox_buffer_slice(&text));
    try_with(report, path);
    try_with(list, path);
    append_to(path);
    tbox_buffer_free(&text);
}
