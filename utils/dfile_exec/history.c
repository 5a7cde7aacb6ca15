/* Each step has a generation, which a RESET advances. A unit's last event counts only if it is of
 * its step's present generation, so a step is forgotten without visiting its units. */
#include "history.h"

#include <errno.h>
#include <unistd.h>

#include "tool.h"

typedef struct {
    uint64_t generation;
    bool begun;   /* a unit of it has started */
    bool reached; /* it has a STEP event */
} step_state_t;

typedef struct {
    uint64_t generation;
    past_t past;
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

static past_t past_after(const joblog_event_t *event)
{
    past_t past = {.state = event->action == JOBLOG_STALE ? PAST_STALE : PAST_UNENDED,
                   .started = event->started};
    if (event->action == JOBLOG_END)
        past.state = event->outcome == JOBLOG_SUCCEEDED ? PAST_SUCCEEDED : PAST_FAILED;
    const char *fingerprint = event->details[JOBLOG_FINGERPRINT];
    past.has_fingerprint = fingerprint != NULL && fingerprint_parse(fingerprint, &past.fingerprint);
    return past;
}

static void learn(history_t *history, const joblog_event_t *event)
{
    step_state_t *step = step_state(history, event->step);
    switch (event->action) {
    case JOBLOG_START:
    case JOBLOG_END:
    case JOBLOG_LOST:
    case JOBLOG_STALE:
        step->begun = true;
        *unit_state(history, event->step, event->partition, true) =
            (unit_state_t){step->generation, past_after(event)};
        break;
    case JOBLOG_RESET:
        *step = (step_state_t){.generation = step->generation + 1};
        break;
    case JOBLOG_STEP:
        step->reached = true;
        break;
    default:
        break;
    }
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
    memset(event.details, 0, sizeof event.details);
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
    }
    if (event->action != JOBLOG_END && event->action != JOBLOG_LOST)
        return;
    for (size_t i = history->unended_count; i-- > 0;) {
        if (history->unended[i].attempt == event->attempt) {
            free((char *)history->unended[i].run);
            history->unended[i] = history->unended[--history->unended_count];
            return;
        }
    }
}

/* It is absolute, since a unit may change its directory. */
static char *make_counts_prefix(const char *log_path)
{
    char *log = realpath(log_path, NULL);
    if (log == NULL)
        tool_check(tbox_fail_errno("%s: cannot find its directory", log_path));
    const char *name = strrchr(tool_need(log), '/') + 1;
    char *prefix = tool_need(tbox_format("%.*s.%s.counts-", (int)(name - log), log, name));
    free(log);
    return prefix;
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
    if (writes)
        history->counts_prefix = make_counts_prefix(path);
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
    free(history->counts_prefix);
    tbox_buffer_free(&history->key);
    tbox_table_free(&history->units);
    tbox_table_free(&history->steps);
    joblog_close(history->log);
}

bool history_has_begun(history_t *history, const step_t *step)
{
    return step_state(history, step->name)->begun;
}

past_t history_of_unit(history_t *history, const step_t *step, const char *partition)
{
    const unit_state_t *unit =
        history->units.count > 0 ? unit_state(history, step->name, partition, false) : NULL;
    if (unit == NULL)
        return (past_t){.state = PAST_NONE};
    bool current = unit->generation == step_state(history, step->name)->generation;
    return current ? unit->past : (past_t){.state = PAST_RESET};
}

void history_reset(history_t *history, const step_t *step)
{
    joblog_event_t event = history_event(history, JOBLOG_RESET, step);
    history_add(history, &event);
    learn(history, &event);
}

void history_reach(history_t *history, const step_t *step, size_t unit_count, bool has_work)
{
    if (!has_work && step_state(history, step->name)->reached)
        return;
    char units[24];
    snprintf(units, sizeof units, "%zu", unit_count);
    tbox_buffer_t after = {0};
    for (size_t i = 0; i < step->after.count; i++)
        tool_check(tbox_buffer_format(&after, "%s%s", i > 0 ? "\n" : "",
                                      step->job->steps[step->after.numbers[i]].name));
    joblog_event_t event = history_event(history, JOBLOG_STEP, step);
    event.details[JOBLOG_UNITS] = units;
    event.details[JOBLOG_AFTER] = tbox_buffer_slice(&after).data;
    history_add(history, &event);
    tbox_buffer_free(&after);
}

joblog_event_t history_event(const history_t *history, joblog_action_t action, const step_t *step)
{
    int64_t now = joblog_now();
    return (joblog_event_t){.action = action,
                            .time = now,
                            .started = now,
                            .run = history->run,
                            .job = history->job,
                            .step = step != NULL ? step->name : "",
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
    history->unsynced |= event->action != JOBLOG_START && event->action != JOBLOG_STEP &&
                         event->action != JOBLOG_BEGIN;
}

void history_sync(history_t *history)
{
    if (history->unsynced && !history->broken)
        check_write(history, joblog_sync(history->log));
    history->unsynced = false;
}
