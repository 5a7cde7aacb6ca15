/* What a tool tells the job that it runs in. */
#include "job.h"

#include <sys/stat.h>

#include "joblog/hash.h"
#include "tbox/control.h"
#include "tbox/outfile.h"

static uint64_t command_hash = JOBLOG_EMPTY_HASH;

uint64_t job_command_hash(void)
{
    return command_hash;
}

/* Whether the word is that long option, or an abbreviation of it. */
static bool is_option(const char *word, const char *name)
{
    const size_t size = strcspn(word, "=");
    return size > strlen("--m") && strncmp(word, name, size) == 0;
}

/* A unit's share of threads and memory may differ from one attempt to the next. */
static void hash_arguments(const char *name, int argc, char *const argv[])
{
    joblog_hash_text(&command_hash, name);
    for (int i = 1; i < argc; i++) {
        if (is_option(argv[i], "--threads") || is_option(argv[i], "--memory"))
            i += strchr(argv[i], '=') == NULL;
        else
            joblog_hash_text(&command_hash, argv[i]);
    }
}

static void note_variable(const char *name, const char *value)
{
    joblog_hash_text(&command_hash, name);
    joblog_hash_text(&command_hash, value);
}

void job_report(joblog_event_t event)
{
    static bool has_failed;
    if (has_failed)
        return;
    has_failed = joblog_report(event) < 0;
    if (has_failed)
        tbox_notify("%s; the job log will lack what this tool did", tbox_error());
}

/* A pipe or a descriptor is not reported, since it cannot be looked at again. */
static void note_control(const char *path, tbox_slice_t text)
{
    const uint64_t hash = joblog_hash_control(text);
    joblog_hash_number(&command_hash, hash);
    struct stat file;
    if (tbox_named_descriptor(path) >= 0 || strcmp(path, "/dev/stdin") == 0 ||
        stat(path, &file) < 0 || !S_ISREG(file.st_mode))
        return;
    const joblog_hex_t fingerprint = joblog_hex(hash);
    job_report((joblog_event_t){
        JOBLOG_CONTROL, .time = joblog_time(file.st_ctim),
        .details = {[JOBLOG_FILE] = path, [JOBLOG_FINGERPRINT] = fingerprint.text}});
}

void job_join(const tool_t *tool, int argc, char *const argv[])
{
    if (joblog_report_path() == NULL)
        return;
    tbox_watch_controls((tbox_control_watcher_t){note_control, note_variable});
    hash_arguments(tool->name, argc, argv);
    if (tool->traits & TOOL_RUNS_COMMANDS)
        return;
    uint64_t hash = JOBLOG_EMPTY_HASH;
    joblog_hash_words(&hash, argv, (size_t)argc);
    const joblog_hex_t command = joblog_hex(hash);
    job_report((joblog_event_t){JOBLOG_CALL, .details[JOBLOG_COMMAND] = command.text});
}
