/* Each step has a generation, which a RESET advances. A unit's last event counts only if it is of
 * its step's present generation, so a step is forgotten without visiting its units. */
#include "history.h"

#include <errno.h>
#include <unistd.h>

#include "joblog/hash.h"
#include "tool.h"

typedef struct {
    uint64_t generation;
    const known_unit_t *units;
    const char *edit; /* that it was last reset for */
    bool begun;       /* a unit of it has started */
    bool reached;     /* it has a STEP event */
} step_state_t;

typedef struct {
    uint64_t generation;
    past_t past;
    uint64_t completions;
    const char *updating; /* a file that it has updated since it was last done */

    /* These are of its latest attempt. */
    bool has_command;
    uint64_t command;
    const control_file_t *controls;
} unit_state_t;

static step_state_t *step_state(history_t *history, const char *step)
{
    bool added;
    void *state;
    tool_check(tbox_table_lookup(&history->steps, tbox_slice_of(step), sizeof(step_state_t), &added,
                                 &state));
    return state;
}

/* `text` may be NULL. */
static const char *keep_text(history_t *history, const char *text)
{
    return text != NULL ? tool_need(tbox_arena_string(&history->arena, tbox_slice_of(text))) : NULL;
}

/* As tbox_table_lookup: the unit is added only if there is `added` to say so. */
static unit_state_t *find_unit(history_t *history, const char *step, const char *partition,
                               bool *added)
{
    history->key.size = 0;
    tool_check(tbox_buffer_add(&history->key, (tbox_slice_t){step, strlen(step) + 1}));
    tool_check(tbox_buffer_add(&history->key, tbox_slice_of(partition)));
    void *state = NULL;
    tool_check(tbox_table_lookup(&history->units, tbox_buffer_slice(&history->key),
                                 sizeof(unit_state_t), added, &state));
    return state;
}

/* The event's unit, in its step's present generation. */
static unit_state_t *unit_of(history_t *history, step_state_t *step, const joblog_event_t *event)
{
    bool added;
    unit_state_t *unit = find_unit(history, event->step, event->partition, &added);
    if (added) {
        known_unit_t *known = tool_need(tbox_arena_new(&history->arena, 1, sizeof *known));
        *known = (known_unit_t){step->units, keep_text(history, event->partition)};
        step->units = known;
    }
    if (added || unit->generation != step->generation)
        unit->past = (past_t){.state = PAST_UNENDED};
    unit->generation = step->generation;
    step->begun = true;
    return unit;
}

static void take_command(unit_state_t *unit, const joblog_event_t *event)
{
    unit->has_command = joblog_parse_hex(event->details[JOBLOG_COMMAND], &unit->command);
    unit->controls = NULL;
}

static void take_fingerprint(past_t *past, const joblog_event_t *event)
{
    const char *text = event->details[JOBLOG_FINGERPRINT];
    past->has_fingerprint = text != NULL && fingerprint_parse(text, &past->fingerprint);
}

/* What the latest attempt has run so far has left a result. */
static void take_effect(unit_state_t *unit)
{
    unit->past.has_command = unit->has_command;
    unit->past.command = unit->command;
    unit->past.controls = unit->controls;
}

static void learn_start(unit_state_t *unit, const joblog_event_t *event)
{
    if (unit->updating == NULL)
        unit->past = (past_t){0};
    unit->past.state = PAST_UNENDED;
    unit->past.updated = unit->updating;
    take_command(unit, event);
}

static void learn_control(history_t *history, unit_state_t *unit, const joblog_event_t *event)
{
    uint64_t hash;
    if (event->details[JOBLOG_FILE] == NULL ||
        !joblog_parse_hex(event->details[JOBLOG_FINGERPRINT], &hash))
        return;
    control_file_t *file = tool_need(tbox_arena_new(&history->arena, 1, sizeof *file));
    *file = (control_file_t){unit->controls, keep_text(history, event->details[JOBLOG_FILE]), hash};
    unit->controls = file;
    if (unit->past.state == PAST_SUCCEEDED) /* it follows a KEEP */
        take_effect(unit);
}

static void learn_end(unit_state_t *unit, const joblog_event_t *event)
{
    past_t *past = &unit->past;
    past->state = event->outcome == JOBLOG_SUCCEEDED ? PAST_SUCCEEDED : PAST_FAILED;
    if (past->state != PAST_SUCCEEDED)
        return;
    past->started = event->started;
    past->only_tools = event->details[JOBLOG_ONLY_TOOLS] != NULL;
    take_fingerprint(past, event);
    take_effect(unit);
    unit->updating = NULL;
    unit->completions++;
}

static void learn_of_unit(history_t *history, unit_state_t *unit, const joblog_event_t *event)
{
    switch (event->action) {
    case JOBLOG_START:
        learn_start(unit, event);
        break;
    case JOBLOG_CONTROL:
        learn_control(history, unit, event);
        break;
    case JOBLOG_UPDATE:
        unit->past.updated = unit->updating = keep_text(history, event->details[JOBLOG_FILE]);
        take_effect(unit);
        break;
    case JOBLOG_END:
        learn_end(unit, event);
        break;
    case JOBLOG_LOST:
        unit->past.state = PAST_UNENDED;
        break;
    case JOBLOG_STALE:
        unit->past =
            (past_t){PAST_STALE, .edit = keep_text(history, event->details[JOBLOG_REASON])};
        break;
    case JOBLOG_KEEP:
        take_command(unit, event);
        take_fingerprint(&unit->past, event);
        take_effect(unit);
        break;
    default:
        break;
    }
}

static void learn_of_job(history_t *history, const joblog_event_t *event)
{
    const char *file = event->details[JOBLOG_FILE];
    bool added = false;
    if (event->action == JOBLOG_UPDATE && file != NULL)
        tool_check(tbox_table_lookup(&history->is_updated, tbox_slice_of(file), 0, &added,
                                     &(void *){NULL}));
    if (added)
        tool_check(tbox_strings_add(&history->updated, tbox_slice_of(file)));
    if (event->action == JOBLOG_BEGIN && history->id == 0)
        joblog_parse_hex(event->details[JOBLOG_ID], &history->id);
}

/* No plan looks back at this runner's own attempts, so they take no memory. */
static void learn(history_t *history, const joblog_event_t *event)
{
    if (history->job == NULL || strcmp(event->run, history->run) != 0 ||
        strcmp(event->job, history->job) != 0)
        return;
    learn_of_job(history, event);
    if (event->attempt > history->last_inherited)
        return;
    step_state_t *step = step_state(history, event->step);
    switch (event->action) {
    case JOBLOG_BEGIN:
    case JOBLOG_FINISH:
        break;
    case JOBLOG_RESET:
        *step = (step_state_t){step->generation + 1, step->units,
                               .edit = keep_text(history, event->details[JOBLOG_REASON])};
        break;
    case JOBLOG_STEP:
        step->reached = true;
        break;
    default:
        learn_of_unit(history, unit_of(history, step, event), event);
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

static void track_output(history_t *history, const joblog_event_t *event)
{
    const int64_t offset = joblog_detail_number(event, JOBLOG_OFFSET);
    if (event->action != JOBLOG_OUTPUT || offset < 0 || event->details[JOBLOG_FILE] == NULL)
        return;
    free(history->output.file);
    history->output.file = tool_need(tbox_string(tbox_slice_of(event->details[JOBLOG_FILE])));
    history->output.attempt = event->attempt;
    history->output.offset = (uint64_t)offset;
}

void history_open(history_t *history, const char *path, const char *run, const char *job,
                  bool writes)
{
    *history = (history_t){.path = path, .run = run, .job = job, .writes = writes && path != NULL};
    tool_check(tbox_table_init(&history->steps));
    tool_check(tbox_table_init(&history->units));
    tool_check(tbox_table_init(&history->is_updated));
    if (path == NULL || (!writes && access(path, F_OK) < 0 && errno == ENOENT))
        return;
    history->log = tool_need(writes ? joblog_open_as_runner(path) : joblog_open(path));
    for (joblog_event_t event; tool_check(joblog_read(history->log, &event)) > 0;) {
        track_attempt(history, &event);
        track_output(history, &event);
        history->last_inherited = history->last_attempt;
        learn(history, &event);
    }
}

void history_close(history_t *history)
{
    for (size_t i = 0; i < history->unended_count; i++)
        free((char *)history->unended[i].run);
    free(history->unended);
    free(history->output.file);
    tbox_arena_free(&history->arena);
    tbox_buffer_free(&history->key);
    tbox_strings_free(&history->updated);
    tbox_table_free(&history->is_updated);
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
        history->units.count > 0 ? find_unit(history, step->name, partition, NULL) : NULL;
    if (unit == NULL)
        return (past_t){.state = PAST_NONE};
    const step_state_t *state = step_state(history, step->name);
    return unit->generation == state->generation ? unit->past
                                                 : (past_t){PAST_RESET, .edit = state->edit};
}

uint64_t history_completions(history_t *history, const step_t *step, const char *partition)
{
    const unit_state_t *unit = find_unit(history, step->name, partition, NULL);
    return unit != NULL ? unit->completions : 0;
}

const known_unit_t *history_units(history_t *history, const step_t *step)
{
    return step_state(history, step->name)->units;
}

void history_reset(history_t *history, const step_t *step, const char *edit)
{
    joblog_event_t event = history_event(history, JOBLOG_RESET, step);
    event.details[JOBLOG_REASON] = edit;
    history_add(history, &event);
}

void history_outdate(history_t *history, const step_t *step, const char *partition,
                     const char *edit)
{
    joblog_event_t event = history_event(history, JOBLOG_STALE, step);
    event.partition = partition;
    event.details[JOBLOG_REASON] = edit;
    history_add(history, &event);
}

void history_keep(history_t *history, const step_t *step, const char *partition, const past_t *past)
{
    const joblog_hex_t command = joblog_hex(past->command);
    const fingerprint_text_t fingerprint = fingerprint_print(&past->fingerprint);
    joblog_event_t keep = history_event(history, JOBLOG_KEEP, step);
    keep.partition = partition;
    keep.details[JOBLOG_COMMAND] = past->has_command ? command.text : NULL;
    keep.details[JOBLOG_FINGERPRINT] = past->has_fingerprint ? fingerprint.text : NULL;
    history_add(history, &keep);
    for (const control_file_t *file = past->controls; file != NULL; file = file->next) {
        const joblog_hex_t hash = joblog_hex(file->hash);
        joblog_event_t event = history_event_of(&keep, JOBLOG_CONTROL);
        event.details[JOBLOG_FILE] = file->path;
        event.details[JOBLOG_FINGERPRINT] = hash.text;
        history_add(history, &event);
    }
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

joblog_event_t history_event_of(const joblog_event_t *start, joblog_action_t action)
{
    joblog_event_t event = *start;
    event.action = action;
    event.time = joblog_now();
    event.exit_code = event.signal = JOBLOG_NONE;
    event.outcome = JOBLOG_UNKNOWN;
    memset(event.details, 0, sizeof event.details);
    return event;
}

void history_break(history_t *history)
{
    tbox_report();
    history->broken = true;
}

/* Nothing may follow a line that was left unfinished. */
void history_add(history_t *history, const joblog_event_t *event)
{
    learn(history, event);
    if (!history->writes || history->broken)
        return;
    if (joblog_append(history->log, event) < 0)
        history_break(history);
    history->unsynced |= event->action != JOBLOG_START && event->action != JOBLOG_STEP;
}

void history_sync(history_t *history)
{
    if (history->unsynced && !history->broken && joblog_sync(history->log) < 0)
        history_break(history);
    history->unsynced = false;
}
