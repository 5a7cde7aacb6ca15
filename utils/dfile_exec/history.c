/* Each step has an era, which a RESET advances. A unit counts as done if its last event is a
 * success in its step's present era, so a step is forgotten without visiting its units. */
#include "history.h"

#include <errno.h>
#include <unistd.h>

#include "tool.h"

typedef struct {
    uint64_t era;
    bool begun;
} step_state_t;

typedef struct {
    uint64_t era;
    bool succeeded;
} unit_state_t;

static step_state_t *step_state(history_t *history, const char *step)
{
    bool added;
    void *state;
    tool_check(tbox_table_lookup(&history->steps, tbox_slice_of(step), sizeof(step_state_t), &added,
                                 &state));
    return state;
}

/* NULL if it is not there and is not to be added. */
static unit_state_t *unit_state(history_t *history, const char *step, const char *partition,
                                bool add)
{
    history->key.size = 0;
    tool_check(tbox_buffer_add(&history->key, (tbox_slice_t){step, strlen(step) + 1}));
    tool_check(tbox_buffer_add(&history->key, tbox_slice_of(partition)));
    bool added;
    void *state = NULL;
    tool_check(tbox_table_lookup(&history->units, tbox_buffer_slice(&history->key),
                                 sizeof(unit_state_t), add ? &added : NULL, &state));
    return state;
}

static void learn(history_t *history, const joblog_event_t *event)
{
    step_state_t *step = step_state(history, event->step);
    step->begun = event->action != JOBLOG_RESET;
    if (event->action == JOBLOG_RESET)
        step->era++;
    else
        *unit_state(history, event->step, event->partition, true) =
            (unit_state_t){step->era, event->outcome == JOBLOG_SUCCEEDED};
}

/* The strings of a kept event lie in one block, which starts with its run. */
static joblog_event_t keep(joblog_event_t event)
{
    const char **texts[] = {&event.run, &event.job, &event.step, &event.partition};
    size_t size = 0;
    for (size_t i = 0; i < TBOX_COUNT(texts); i++)
        size += strlen(*texts[i]) + 1;
    char *next = tool_need(tbox_new(size, 1));
    for (size_t i = 0; i < TBOX_COUNT(texts); i++) {
        size = strlen(*texts[i]) + 1;
        *texts[i] = memcpy(next, *texts[i], size);
        next += size;
    }
    return event;
}

static void track_attempt(history_t *history, const joblog_event_t *event)
{
    if (event->attempt > history->last_attempt)
        history->last_attempt = event->attempt;
    if (event->action == JOBLOG_START) {
        tool_check(
            TBOX_RESERVE(history->unended, history->unended_capacity, history->unended_count + 1));
        history->unended[history->unended_count++] = keep(*event);
        return;
    }
    for (size_t i = history->unended_count; i-- > 0;) {
        if (history->unended[i].attempt == event->attempt) {
            free((char *)history->unended[i].run);
            history->unended[i] = history->unended[--history->unended_count];
            return;
        }
    }
}

void history_open(history_t *history, const char *path, const char *run, const char *job,
                  bool writes)
{
    *history = (history_t){.path = path, .run = run, .job = job, .writes = writes && path != NULL};
    tool_check(tbox_table_init(&history->steps));
    tool_check(tbox_table_init(&history->units));
    if (path == NULL || (!writes && access(path, F_OK) < 0 && errno == ENOENT))
        return;
    history->log = tool_need(writes ? joblog_open_as_runner(path) : joblog_open(path));
    for (joblog_event_t event; tool_check(joblog_read(history->log, &event)) > 0;) {
        track_attempt(history, &event);
        if (strcmp(event.run, run) == 0 && strcmp(event.job, job) == 0)
            learn(history, &event);
    }
}

void history_close(history_t *history)
{
    for (size_t i = 0; i < history->unended_count; i++)
        free((char *)history->unended[i].run);
    free(history->unended);
    tbox_buffer_free(&history->key);
    tbox_table_free(&history->units);
    tbox_table_free(&history->steps);
    joblog_close(history->log);
}

bool history_has_begun(history_t *history, const step_t *step)
{
    return step_state(history, step->name)->begun;
}

bool history_has_succeeded(history_t *history, const step_t *step, const char *partition)
{
    const unit_state_t *unit = unit_state(history, step->name, partition, false);
    return unit != NULL && unit->succeeded && unit->era == step_state(history, step->name)->era;
}

/* From the last step back: if this is cut short, no step stays done after one that is not. */
void history_reset_from(history_t *history, const step_t *first)
{
    for (const step_t *step = first->job->steps + first->job->step_count; step > first;) {
        joblog_event_t event = history_event(history, JOBLOG_RESET, --step);
        history_add(history, &event);
        learn(history, &event);
    }
    history_sync(history);
}

joblog_event_t history_event(const history_t *history, joblog_action_t action, const step_t *step)
{
    int64_t now = joblog_now();
    return (joblog_event_t){.action = action,
                            .time = now,
                            .started = now,
                            .run = history->run,
                            .job = history->job,
                            .step = step->name,
                            .partition = "",
                            .exit_code = JOBLOG_NONE,
                            .signal = JOBLOG_NONE};
}

static void check_write(history_t *history, int status)
{
    history->broken = status < 0;
    if (history->broken)
        tbox_report();
}

/* Nothing may follow a line that was left unfinished. */
void history_add(history_t *history, const joblog_event_t *event)
{
    if (!history->writes || history->broken)
        return;
    check_write(history, joblog_append(history->log, event));
    history->unsynced |= event->action != JOBLOG_START;
}

void history_sync(history_t *history)
{
    if (history->unsynced && !history->broken)
        check_write(history, joblog_sync(history->log));
    history->unsynced = false;
}
