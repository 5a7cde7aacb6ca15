/* One record for each key of a stream that is in order.
 *
 * A record's fate depends on its neighbour: the one before it if the first is kept, the one after
 * if the last is. So a short in-order stage tells each batch whether it continues the key before
 * it. When the last is kept, a batch's final record is held back until the next batch says that,
 * and then goes out ahead of it, as a frame of its own. */
#include "unique.h"

#include "../execution/state.h"

typedef struct {
    flow_step_t step;
    const dfile_key_t *key;
    bool keeps_last;
    tbox_buffer_t last_key;
    dfile_builder_t held;
} unique_t;

typedef struct {
    const dfile_keys_t *keys;
    dfile_keys_t own_keys;
    bool continues;
    dfile_builder_t held; /* by the batch before */
} state_t;

static int find_keys(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    state->keys = flow_keys(step, work, ((unique_t *)step)->key, &state->own_keys);
    return state->keys != NULL ? 0 : -1;
}

/* Hands the record that was held to this work. */
static void take_held(unique_t *self, state_t *state)
{
    const dfile_builder_t spare = state->held;
    state->held = self->held;
    self->held = spare;
    self->held.batch.count = 0;
}

static int link_batch(flow_step_t *step, flow_work_t *work)
{
    unique_t *self = (unique_t *)step;
    state_t *state = work->state;
    state->continues =
        tbox_slice_equal(tbox_buffer_slice(&self->last_key), dfile_keys_at(state->keys, 0));
    self->last_key.size = 0;
    if (tbox_buffer_add(&self->last_key, dfile_keys_at(state->keys, work->frame.count - 1)) < 0)
        return -1;
    if (!self->keeps_last)
        return 0;
    const dfile_batch_t *batch = work->frame.origin->records;
    const dfile_record_t last =
        dfile_batch_row(batch, (uint32_t)flow_rows_spanned(&work->frame) - 1);
    take_held(self, state);
    if (dfile_builder_start(&self->held, batch->field_count, NULL) < 0 ||
        dfile_builder_add_fields(&self->held, last, 0, batch->field_count) < 0)
        return -1;
    return dfile_builder_end_record(&self->held, 0);
}

static int emit_held(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    if (flow_emit(step, work, dfile_builder_batch(&state->held)) < 0)
        return -1;
    return flow_divert_marked(work, &state->continues);
}

static int sift(flow_step_t *step, flow_work_t *work)
{
    const state_t *state = work->state;
    if (state->held.batch.count > 0 && !work->repeated)
        return emit_held(step, work) < 0 ? -1 : TBOX_AGAIN;

    const dfile_keys_t *keys = state->keys;
    const bool keeps_last = ((unique_t *)step)->keeps_last;
    bool *repeats = tbox_stack_push(work->frame.stack, work->frame.count, sizeof *repeats);
    if (repeats == NULL)
        return -1;
    repeats[0] = state->continues;
    for (size_t i = 1; i < work->frame.count; i++)
        repeats[i] = tbox_padded_equal(dfile_keys_at(keys, i - 1), dfile_keys_at(keys, i));
    work->frame.count -= keeps_last;
    return flow_divert_marked(work, repeats + keeps_last);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, find_keys) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, link_batch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, sift) < 0)
        return -1;
    return FLOW_PASSES;
}

static int emit_final(flow_step_t *step, flow_work_t *work)
{
    take_held((unique_t *)step, work->state);
    work->is_last = true;
    return emit_held(step, work);
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    if (((unique_t *)step)->held.batch.count == 0)
        return 0;
    return flow_add_stage(pipeline, FLOW_IN_ORDER, emit_final) < 0 ? -1 : 1;
}

static int use(flow_step_t *step)
{
    const unique_t *self = (unique_t *)step;
    if (self->keeps_last)
        flow_use_all(flow_input(step, 0));
    flow_use_key(flow_input(step, 0), self->key);
    return flow_pass_use(step);
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return flow_describe_key("streaming, by", ((const unique_t *)step)->key, text);
}

static void free_state(void *state)
{
    dfile_keys_free(&((state_t *)state)->own_keys);
    dfile_builder_free(&((state_t *)state)->held);
}

static void free_step(flow_step_t *step)
{
    tbox_buffer_free(&((unique_t *)step)->last_key);
    dfile_builder_free(&((unique_t *)step)->held);
}

static const flow_kind_t kind = {
    .name = "unique",
    .size = sizeof(unique_t),
    .state_size = sizeof(state_t),
    .use = use,
    .consume = consume,
    .produce = produce,
    .describe = describe,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_unique_sorted(flow_stream_t *input, const dfile_key_t *key, bool keeps_last)
{
    unique_t *self = input && key ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    self->key = key;
    self->keeps_last = keeps_last;
    self->step.diverted.layout = input->layout;
    return &self->step.output;
}
