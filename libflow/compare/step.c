/* The compare step. It sorts each input that the planner has not left it to merge. Then an in-order
 * stage cuts the two sides into tasks, each a stretch of one batch from either side, and any thread
 * compares a task. A cut comes where the first of the two batches ends:
 *
 *     old:  1 2 4 6 7 | 8 9 .        The first task has 1 to 7, and the second 8 and 9. Records
 *     new:  2 3 4 7   | 9 10 11 .    with equal keys pair off in order, so if old's batch ended
 *                                    with one 7 and new had two, the second would wait.
 *
 * Whole records are encoded with the task. Changes are numbered, and so are written in order. */
#include "../plan/node.h"
#include "change_list.h"
#include "task.h"

enum { OLD, NEW, SIDE_COUNT };

typedef struct {
    flow_step_t step;
    comparer_t comparer;
    side_t sides[SIDE_COUNT];
    bool has_begun, has_failed;
    uint64_t records_shown; /* as progress */

    dfile_writer_t *writers[SELECTION_COUNT];
    change_list_t changed_keys, changed_fields;
    flow_differences_t differences;
} compare_t;

typedef struct {
    side_arrival_t arrival;
    task_t task;
    uint64_t records_read; /* by both readers, up to this task */
} state_t;

static int use(flow_step_t *step)
{
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        flow_use_all(flow_input(step, i));
        flow_input(step, i)->place_used = true;
    }
    return 0;
}

static int start(flow_step_t *step)
{
    const size_t memory = flow_reserve(step) / SIDE_COUNT;
    for (size_t i = 0; i < SIDE_COUNT; i++)
        if (flow_side_start(&((compare_t *)step)->sides[i], flow_input(step, i), memory) < 0)
            return -1;
    return 0;
}

static int store(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    return flow_side_store(&((compare_t *)step)->sides[work->input], work, &state->arrival);
}

static int add(flow_step_t *step, flow_work_t *work)
{
    const state_t *state = work->state;
    return flow_side_add(&((compare_t *)step)->sides[work->input], &state->arrival);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, store) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, add) < 0)
        return -1;
    return FLOW_KEEPS;
}

static int finish(flow_step_t *step, size_t input)
{
    return flow_side_finish(&((compare_t *)step)->sides[input]);
}

static tbox_slice_t last_key(const dfile_cursor_t *cursor)
{
    return dfile_keys_at(&cursor->batch->keys, cursor->batch->count - 1);
}

static size_t search(const dfile_cursor_t *cursor, tbox_slice_t key, bool past)
{
    return dfile_keys_search(&cursor->batch->keys, cursor->position, cursor->batch->count, key,
                             past);
}

static void take_stretches(side_t sides[], task_t *task)
{
    const dfile_cursor_t *old = &sides[OLD].cursor, *new = &sides[NEW].cursor;
    if (old->batch == NULL) {
        task->new = flow_side_take(&sides[NEW], new->batch->count);
    } else if (new->batch == NULL) {
        task->old = flow_side_take(&sides[OLD], old->batch->count);
    } else {
        const int order = tbox_padded_compare(last_key(old), last_key(new));
        const tbox_slice_t key = last_key(order < 0 ? old : new);
        const size_t old_first = search(old, key, false), old_end = search(old, key, true);
        const size_t new_first = search(new, key, false), new_end = search(new, key, true);
        const size_t pairs = tbox_min(old_end - old_first, new_end - new_first);
        /* Records with no partner are settled only if the other batch goes on past their key. */
        task->old = flow_side_take(&sides[OLD], order < 0 ? old_end : old_first + pairs);
        task->new = flow_side_take(&sides[NEW], order > 0 ? new_end : new_first + pairs);
    }
}

static int refill(compare_t *self)
{
    self->has_failed =
        flow_side_refill(&self->sides[OLD]) < 0 || flow_side_refill(&self->sides[NEW]) < 0;
    return self->has_failed ? -1 : 0;
}

/* A task's batches are released here, as that may not be done beside reading. */
static int cut(flow_step_t *step, flow_work_t *work)
{
    compare_t *self = (compare_t *)step;
    side_t *sides = self->sides;
    state_t *state = work->state;
    flow_stretch_release(&state->task.old);
    flow_stretch_release(&state->task.new);
    if (!self->has_failed && refill(self) < 0)
        return -1;
    state->records_read = flow_side_records_read(&sides[OLD]) + flow_side_records_read(&sides[NEW]);
    work->is_last = self->has_failed || (sides[OLD].has_ended && sides[NEW].has_ended);
    if (!work->is_last)
        take_stretches(sides, &state->task);
    return 0;
}

static int compare(flow_step_t *step, flow_work_t *work)
{
    return flow_task_run(&((compare_t *)step)->comparer, &((state_t *)work->state)->task);
}

/* `number` is that of the change before the task's first. */
static int list_changes(compare_t *self, const task_t *task, uint64_t number)
{
    dfile_cursor_t old = task->old.cursor, new = task->new.cursor;
    for (const change_t *change = task->changes; change < task->changes + task->change_count;
         change++) {
        const flow_compared_field_t *field = &self->comparer.plan.fields[change->field];
        old.position = change->old;
        new.position = change->new;
        const field_change_t values = {tbox_slice_of(field->name),
                                       compared_value(dfile_cursor_record(&old), field->old_field),
                                       compared_value(dfile_cursor_record(&new), field->new_field)};
        const bool starts_record = change == task->changes || change[-1].new != change->new;
        if ((starts_record &&
             flow_change_list_add(&self->changed_keys, &new, ++number, NULL) < 0) ||
            flow_change_list_add(&self->changed_fields, &new, number, &values) < 0)
            return -1;
    }
    if (flow_change_list_flush(&self->changed_keys) < 0)
        return -1;
    return flow_change_list_flush(&self->changed_fields);
}

static int write_task(flow_step_t *step, flow_work_t *work)
{
    compare_t *self = (compare_t *)step;
    const task_t *task = &((state_t *)work->state)->task;
    const picked_t *picked = task->picked;
    for (size_t i = 0; i < SELECTION_COUNT; i++)
        if (self->writers[i] != NULL && picked[i].count > 0 &&
            dfile_writer_write(self->writers[i], picked[i].chunk.bytes, picked[i].chunk.count) < 0)
            return -1;
    const bool lists = self->changed_keys.encoder != NULL || self->changed_fields.encoder != NULL;
    if (lists && task->change_count > 0 && list_changes(self, task, self->differences.changed) < 0)
        return -1;
    self->differences.added += picked[ADDED].count;
    self->differences.deleted += picked[DELETED].count;
    self->differences.changed += picked[UPSERTS].count - picked[ADDED].count;
    return 0;
}

static int show_progress(flow_step_t *step, flow_work_t *work)
{
    compare_t *self = (compare_t *)step;
    const uint64_t read = ((state_t *)work->state)->records_read;
    flow_note_progress(step->run, read - self->records_shown);
    self->records_shown = read;
    return 0;
}

/* The first batches are read on the run's thread, so that the readers work in its pool. */
static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    compare_t *self = (compare_t *)step;
    if (self->has_begun)
        return 0;
    self->has_begun = true;
    if (refill(self) < 0 || flow_add_stage(pipeline, FLOW_IN_ORDER, cut) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, compare) < 0 ||
        flow_add_stage(pipeline, FLOW_OUTPUT, write_task) < 0 ||
        flow_add_stage(pipeline, FLOW_COLLECT, show_progress) < 0)
        return -1;
    return 1;
}

static void free_state(void *object)
{
    state_t *state = object;
    dfile_keys_free(&state->arrival.keys);
    flow_packed_free(&state->arrival.packed);
    flow_task_free(&state->task);
}

static void free_step(flow_step_t *step)
{
    compare_t *self = (compare_t *)step;
    flow_side_free(&self->sides[OLD]);
    flow_side_free(&self->sides[NEW]);
    dfile_builder_free(&self->changed_keys.builder);
    dfile_builder_free(&self->changed_fields.builder);
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    for (size_t i = 0; i < SIDE_COUNT; i++)
        if (flow_outline_sorting(step->run, ((const compare_t *)step)->sides[i].key, i, node) < 0)
            return -1;
    return 0;
}

static const flow_kind_t kind = {
    .name = "compare",
    .size = sizeof(compare_t),
    .state_size = sizeof(state_t),
    .holds = true,
    .outline = outline,
    .use = use,
    .start = start,
    .consume = consume,
    .finish = finish,
    .produce = produce,
    .free_state = free_state,
    .free = free_step,
};

static int open_output(compare_t *self, flow_comparison_output_t output)
{
    flow_run_t *run = self->step.run;
    const flow_comparison_t *plan = &self->comparer.plan;
    const flow_dfile_t *dfile = &plan->outputs[output];
    const bool by_field = output == FLOW_CHANGED_FIELDS;
    if (by_field || output == FLOW_CHANGED_KEYS)
        return flow_change_list_open(by_field ? &self->changed_fields : &self->changed_keys, run,
                                     dfile, plan->new.key, by_field);
    const size_t selection = output == FLOW_ADDED_RECORDS     ? ADDED
                             : output == FLOW_DELETED_RECORDS ? DELETED
                                                              : UPSERTS;
    const dfile_layout_t *layout = (selection == DELETED ? plan->old : plan->new).stream->layout;
    dfile_writer_t *writer = self->writers[selection] = flow_open_output(run, dfile, layout);
    if (writer == NULL)
        return -1;
    return (self->comparer.encoders[selection] = dfile_writer_encoder(writer, layout)) ? 0 : -1;
}

static bool has_same_fields(const flow_comparison_t *plan)
{
    for (size_t i = 0; i < plan->field_count; i++)
        if (plan->fields[i].numeric)
            return false;
    return dfile_layout_equal(plan->old.stream->layout, plan->new.stream->layout);
}

const flow_differences_t *flow_compare(const flow_comparison_t *comparison)
{
    flow_stream_t *const inputs[SIDE_COUNT] = {comparison->old.stream, comparison->new.stream};
    compare_t *self = inputs[OLD] != NULL && inputs[NEW] != NULL
                          ? flow_add_step(inputs[OLD]->step->run, &kind, inputs, SIDE_COUNT)
                          : NULL;
    if (self == NULL)
        return NULL;
    self->step.sees_all = self->step.gathers = true;
    self->comparer = (comparer_t){*comparison, .same_fields = has_same_fields(comparison)};
    self->sides[OLD] = (side_t){&self->step, .key = comparison->old.key};
    self->sides[NEW] = (side_t){&self->step, .key = comparison->new.key};
    for (flow_comparison_output_t output = 0; output < FLOW_COMPARISON_OUTPUTS; output++)
        if (comparison->outputs[output].name != NULL && open_output(self, output) < 0)
            return NULL;
    return &self->differences;
}
