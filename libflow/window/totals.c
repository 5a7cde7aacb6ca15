/* Aggregates over a record's whole key. The sorted stream goes both to a group step and, once that
 * has ended, to this one; the run keeps it waiting meanwhile. The groups come in the same order as
 * the keys, so each frame just takes as many as it has new keys. */
#include "../group/group.h"
#include "../group/queue.h"
#include "window.h"

enum { GROUPS, RECORDS };

typedef struct {
    flow_window_step_t base;
    flow_queue_t queue;
    tbox_buffer_t last_key, last_group;
} totals_t;

typedef struct {
    flow_boundaries_t boundaries;
    flow_packed_t groups;
} state_t;

static int pack(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    return flow_pack(&((totals_t *)step)->queue.packing, &work->frame, &state->groups);
}

static int keep(flow_step_t *step, flow_work_t *work)
{
    return flow_queue_add(&((totals_t *)step)->queue, &((state_t *)work->state)->groups, NULL);
}

static int find_keys(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    return flow_boundaries_find(&state->boundaries, ((totals_t *)step)->base.window->by,
                                &work->frame);
}

/* The frame's last group is kept, as the next frame may start with the same key. */
static int take_groups(flow_step_t *step, flow_work_t *work)
{
    totals_t *self = (totals_t *)step;
    state_t *state = work->state;
    flow_packed_t *groups = &state->groups;
    if (flow_boundaries_link(&state->boundaries, &self->last_key) < 0)
        return -1;
    groups->bytes.size = 0;
    groups->count = !state->boundaries.starts[0];
    if (groups->count > 0 &&
        tbox_buffer_add(&groups->bytes, tbox_buffer_slice(&self->last_group)) < 0)
        return -1;
    const size_t wanted = state->boundaries.key_count - groups->count;
    if (wanted == 0)
        return 0;
    if (flow_queue_take(&self->queue, wanted - 1, groups) < 0)
        return -1;
    const size_t last = groups->bytes.size;
    if (flow_queue_take(&self->queue, 1, groups) < 0)
        return -1;
    self->last_group.size = 0;
    return tbox_buffer_add(&self->last_group,
                           tbox_slice_from(tbox_buffer_slice(&groups->bytes), last));
}

/* Nothing is copied: each row has its own pair of offsets into its group's record. */
static int share_out(flow_step_t *step, flow_work_t *work)
{
    const totals_t *self = (totals_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    flow_work_t groups = {.frame.stack = frame->stack};
    if (flow_unpack(&self->queue.packing, &state->groups, &groups) < 0 ||
        flow_widen(frame, step->output.layout) < 0)
        return -1;
    for (size_t i = 0; i < self->base.count; i++) {
        const flow_operation_t *operation = self->base.operations[i];
        const dfile_texts_t totals = groups.frame.vectors[operation->source].texts;
        uint32_t *pairs = tbox_stack_push(frame->stack, frame->extent, 2 * sizeof *pairs);
        if (pairs == NULL)
            return -1;
        for (size_t position = 0, group = 0; position < frame->count; position++) {
            group += position > 0 && state->boundaries.starts[position];
            memcpy(&pairs[2 * (size_t)frame->rows[position]], &totals.starts[group * totals.stride],
                   2 * sizeof *pairs);
        }
        frame->vectors[operation->field] = (dfile_vector_t){.texts = {totals.text, pairs, 2}};
    }
    return 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, input == GROUPS ? pack : find_keys) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, input == GROUPS ? keep : take_groups) < 0)
        return -1;
    if (input == GROUPS)
        return FLOW_KEEPS;
    return flow_add_stage(pipeline, FLOW_PARALLEL, share_out) < 0 ? -1 : FLOW_PASSES;
}

static int use(flow_step_t *step)
{
    flow_use_all(flow_input(step, GROUPS));
    return flow_window_use(step);
}

static int start(flow_step_t *step)
{
    return flow_queue_start(&((totals_t *)step)->queue, step);
}

static void free_state(void *context)
{
    state_t *state = context;
    dfile_keys_free(&state->boundaries.keys);
    flow_packed_free(&state->groups);
}

static void free_step(flow_step_t *step)
{
    totals_t *self = (totals_t *)step;
    flow_queue_free(&self->queue);
    tbox_buffer_free(&self->last_key);
    tbox_buffer_free(&self->last_group);
}

static const flow_kind_t kind = {
    .name = "window",
    .size = sizeof(totals_t),
    .state_size = sizeof(state_t),
    .holds = true,
    .has_side_input = true,
    .outline = flow_window_outline,
    .use = use,
    .start = start,
    .consume = consume,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_window_totals(flow_stream_t *input, const flow_window_t *window, size_t level)
{
    flow_aggregation_t *aggregation = window->totals[level];
    if (input == NULL || flow_formulas_show_all(aggregation->formulas) < 0)
        return NULL;
    flow_stream_t *const inputs[] = {
        [GROUPS] = flow_group(input, aggregation, true), [RECORDS] = input};
    totals_t *self = flow_add_window_step(window, &kind, inputs, 2, level, FLOW_TOTAL, FLOW_TOTAL);
    if (self == NULL)
        return NULL;
    inputs[GROUPS]->step->rejects_none = true;
    self->base.step.label = "totals";
    return &self->base.step.output;
}
