/* Moving what an attempt's tools reported into the log. */
#include "report.h"

#include <unistd.h>

#include "attempt_files.h"
#include "joblog/hash.h"
#include "joblog/report.h"
#include "joblog/unit.h"
#include "tool.h"

typedef struct {
    history_t *history;
    const joblog_event_t *start;
    const command_t *command;
    bool *is_tool; /* for each stage */
    int64_t began;
    bool only_tools;
    tbox_strings_t withdrawn; /* the ids of updates that did not happen */
} collection_t;

/* A runner that has no log, and is itself part of a unit, leaves its tools to report to that. */
static char *report_path(const history_t *history, uint64_t attempt)
{
    const bool passes_on = history->log == NULL && joblog_report_path() != NULL;
    return passes_on ? NULL : attempt_file(ATTEMPT_REPORT, attempt);
}

void report_offer(const history_t *history, uint64_t attempt, command_t *command)
{
    char *path = report_path(history, attempt);
    if (path == NULL)
        return;
    unlink(path);
    joblog_forget_calls(path);
    scope_set(&command->scope, JOBLOG_REPORT_VARIABLE, path);
    free(path);
}

/* A tool that has a stage's very words is that stage. */
static void match_call(collection_t *collection, const char *command)
{
    uint64_t called;
    if (collection->command == NULL || !joblog_parse_hex(command, &called))
        return;
    for (size_t i = 0; i < collection->command->stage_count; i++) {
        const tbox_strings_t *words = &collection->command->stages[i];
        uint64_t hash = JOBLOG_EMPTY_HASH;
        joblog_hash_words(&hash, words->items, words->count);
        collection->is_tool[i] |= hash == called;
    }
}

static void survey_event(void *context, joblog_event_t *event)
{
    collection_t *collection = context;
    if (event->action == JOBLOG_CALL)
        match_call(collection, event->details[JOBLOG_COMMAND]);
    if (event->action == JOBLOG_WITHDRAW && event->details[JOBLOG_ID] != NULL)
        tool_check(
            tbox_strings_add(&collection->withdrawn, tbox_slice_of(event->details[JOBLOG_ID])));
}

/* The first pass finds out what bears on other events. */
static int survey(collection_t *collection, const char *path)
{
    const size_t count = collection->command != NULL ? collection->command->stage_count : 0;
    collection->is_tool = tool_need(tbox_new(count + 1, sizeof *collection->is_tool));
    const int status = joblog_read_report(path, survey_event, collection);
    collection->only_tools = count > 0;
    for (size_t i = 0; i < count; i++)
        collection->only_tools &= collection->is_tool[i];
    free(collection->is_tool);
    return status;
}

static bool is_withdrawn(const collection_t *collection, const char *id)
{
    for (size_t i = 0; i < collection->withdrawn.count && id != NULL; i++)
        if (strcmp(collection->withdrawn.items[i], id) == 0)
            return true;
    return false;
}

/* The file as the runner would name it, to free. A relative path stays so where it can, so that a
 * job's directory can be moved or copied. */
static char *locate(const char *file, const char *directory)
{
    if (directory == NULL)
        return tool_need(tbox_string(tbox_slice_of(file)));
    char *own = realpath(".", NULL);
    const char *rest = own != NULL && tbox_slice_starts(tbox_slice_of(directory), own)
                           ? directory + strlen(own)
                           : NULL;
    free(own);
    if (rest != NULL && rest[0] == '\0')
        return tool_need(tbox_string(tbox_slice_of(file)));
    return tool_need(
        tbox_format("%s/%s", rest != NULL && rest[0] == '/' ? rest + 1 : directory, file));
}

/* A control file that a script has just written is part of its work, and is nobody's edit. */
static bool is_worth_logging(const collection_t *collection, const joblog_event_t *event)
{
    if (event->action == JOBLOG_CONTROL)
        return collection->only_tools || event->time < collection->began;
    if (event->action == JOBLOG_UPDATE)
        return !is_withdrawn(collection, event->details[JOBLOG_ID]);
    return event->action == JOBLOG_COUNT;
}

static void log_event(void *context, joblog_event_t *reported)
{
    const collection_t *collection = context;
    if (!is_worth_logging(collection, reported))
        return;
    joblog_event_t event = history_event_of(collection->start, reported->action);
    memcpy(event.details, reported->details, sizeof event.details);
    char *file = NULL;
    if (event.details[JOBLOG_FILE] != NULL)
        file = locate(event.details[JOBLOG_FILE], event.details[JOBLOG_DIRECTORY]);
    event.details[JOBLOG_FILE] = file;
    event.details[JOBLOG_DIRECTORY] = event.details[JOBLOG_ID] = NULL;
    history_add(collection->history, &event);
    free(file);
}

/* Without the report a restart could repeat an append, so a failure to read it breaks the log. */
bool report_collect(history_t *history, const joblog_event_t *start, int64_t began,
                    const command_t *command)
{
    char *path = report_path(history, start->attempt);
    if (path == NULL)
        return false;
    collection_t collection = {history, start, command, .began = began};
    if (survey(&collection, path) < 0 || joblog_read_report(path, log_event, &collection) < 0)
        history_break(history);
    if (!history->broken)
        unlink(path);
    joblog_forget_calls(path);
    tbox_strings_free(&collection.withdrawn);
    free(path);
    return collection.only_tools;
}
