/* What a tool tells the job that it runs in. */
#include "job.h"

#include <sys/stat.h>

#include "joblog/hash.h"
#include "tbox/control.h"
#include "tbox/outfile.h"

void job_report(joblog_event_t event)
{
    static bool has_failed;
    if (has_failed)
        return;
    has_failed = joblog_report(event) < 0;
    if (has_failed)
        tbox_notify("%s; the job log will lack what this tool did", tbox_error());
}

/* A pipe or a descriptor cannot be looked at again. */
static void report_control(const char *path, tbox_slice_t text)
{
    struct stat file;
    if (tbox_named_descriptor(path) >= 0 || strcmp(path, "/dev/stdin") == 0 ||
        stat(path, &file) < 0 || !S_ISREG(file.st_mode))
        return;
    const joblog_hex_t fingerprint = joblog_hex(joblog_hash_control(text));
    job_report((joblog_event_t){
        JOBLOG_CONTROL, .time = joblog_time(file.st_ctim),
        .details = {[JOBLOG_FILE] = path, [JOBLOG_FINGERPRINT] = fingerprint.text}});
}

void job_join(const tool_t *tool, int argc, char *const argv[])
{
    if (joblog_report_path() == NULL)
        return;
    tbox_watch_controls(report_control);
    if (tool->traits & TOOL_RUNS_COMMANDS)
        return;
    uint64_t hash = JOBLOG_EMPTY_HASH;
    joblog_hash_words(&hash, argv, (size_t)argc);
    const joblog_hex_t command = joblog_hex(hash);
    job_report((joblog_event_t){JOBLOG_CALL, .details[JOBLOG_COMMAND] = command.text});
}
