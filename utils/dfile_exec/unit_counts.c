#include "unit_counts.h"

#include <inttypes.h>
#include <unistd.h>

#include "tool.h"

static char *path_of(const history_t *history, uint64_t attempt)
{
    return tool_need(tbox_format("%s%" PRIu64, history->counts_prefix, attempt));
}

void unit_counts_offer(const history_t *history, uint64_t attempt, command_t *command)
{
    if (history->counts_prefix == NULL)
        return;
    char *path = path_of(history, attempt);
    unlink(path);
    scope_set(&command->scope, JOBLOG_COUNTS_VARIABLE, path);
    free(path);
}

static void log_lines(history_t *history, const joblog_event_t *start, FILE *file)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        joblog_event_t event = *start;
        event.action = JOBLOG_COUNT;
        event.time = joblog_now();
        event.exit_code = event.signal = JOBLOG_NONE;
        event.outcome = JOBLOG_UNKNOWN;
        joblog_decode_details(line, &event);
        if (event.details[JOBLOG_TOOL] != NULL && event.details[JOBLOG_DFILE] != NULL)
            history_add(history, &event);
    }
    free(line);
}

void unit_counts_collect(history_t *history, const joblog_event_t *start)
{
    if (history->counts_prefix == NULL)
        return;
    char *path = path_of(history, start->attempt);
    FILE *file = fopen(path, "re");
    if (file != NULL) {
        log_lines(history, start, file);
        fclose(file);
        unlink(path);
    }
    free(path);
}
