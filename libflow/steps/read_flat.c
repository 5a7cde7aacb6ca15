/* The step that gives flat records from memory. Each batch is a copy of some neighbours, so that
 * filters and keys work on it as on a reader's; its `state` says where they lie. */
#include "dfile/order.h"
#include "flow/collection.h"

enum { BATCH_SIZE = 128 << 10 };

typedef struct {
    flow_step_t step;
    tbox_slice_t records;
    flow_input_t *input;
    dfile_order_t order;
    size_t taken_size, taken_count;
    bool has_begun;
} read_t;

typedef struct {
    const char **addresses;
    size_t count, capacity, records_before, first_disorder;
    dfile_builder_t builder;
    dfile_keys_t keys;
    dfile_batch_t batch;
} state_t;

static int take(flow_step_t *step, flow_work_t *work)
{
    read_t *self = (read_t *)step;
    state_t *state = work->state;
    const tbox_slice_t records = self->records;
    const size_t end = tbox_min(self->taken_size + BATCH_SIZE, records.size);
    if (TBOX_RESERVE(state->addresses, state->capacity, BATCH_SIZE / sizeof(uint64_t)) < 0)
        return -1;
    size_t count = 0, size = self->taken_size;
    for (; size < end; size += flow_flat_size(records.data + size, self->input->layout->count))
        state->addresses[count++] = records.data + size;
    state->count = count;
    state->records_before = self->taken_count;
    step->made = self->taken_count += count;
    work->is_last = (self->taken_size = size) == records.size;
    return 0;
}

static int make_batch(flow_step_t *step, flow_work_t *work)
{
    const flow_input_t *input = ((read_t *)step)->input;
    const size_t field_count = input->layout->count;
    state_t *state = work->state;
    dfile_builder_t *builder = &state->builder;
    if (dfile_builder_start(builder, field_count, NULL) < 0)
        return -1;
    for (size_t i = 0; i < state->count; i++)
        if (dfile_builder_add_fields(builder, flow_flat_record(state->addresses[i]), 0,
                                     field_count) < 0 ||
            dfile_builder_end_record(builder, 0) < 0)
            return -1;

    dfile_batch_t *batch = &state->batch;
    *batch = *dfile_builder_batch(builder);
    batch->number = work->number;
    batch->state = state->addresses;
    if (batch->count == 0)
        return 0;
    if ((input->filter.narrow != NULL && input->filter.narrow(input->filter.context, batch) < 0) ||
        dfile_key_encode(input->order, batch, &state->keys) < 0)
        return tbox_fail_within("%s", input->name);
    batch->keys = state->keys;
    state->first_disorder = dfile_keys_first_disorder(&batch->keys, batch->count);
    return flow_emit(step, work, batch);
}

static int check_order(flow_step_t *step, flow_work_t *work)
{
    read_t *self = (read_t *)step;
    state_t *state = work->state;
    const dfile_batch_t *batch = &state->batch;
    self->input->counts.read += state->count;
    self->input->counts.filtered += state->count - batch->count;
    const int status =
        dfile_order_check(&self->order, self->input->order, batch, &state->first_disorder);
    if (status <= 0)
        return status;
    return tbox_fail_within("%s, in shared memory: record %zu", self->input->name,
                            state->records_before + batch->rows[state->first_disorder] + 1);
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    read_t *self = (read_t *)step;
    if (self->has_begun)
        return 0;
    self->has_begun = true;
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, take) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, make_batch) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, check_order) < 0)
        return -1;
    return 1;
}

static void free_state(void *object)
{
    state_t *state = object;
    free(state->addresses);
    dfile_builder_free(&state->builder);
    dfile_keys_free(&state->keys);
}

static void free_step(flow_step_t *step)
{
    tbox_buffer_free(&((read_t *)step)->order.last_key);
}

static const flow_kind_t kind = {
    .name = "read-flat",
    .size = sizeof(read_t),
    .state_size = sizeof(state_t),
    .produce = produce,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_read_flat(flow_run_t *run, tbox_slice_t records, flow_input_t *input)
{
    read_t *self = flow_add_step(run, &kind, NULL, 0);
    if (self == NULL)
        return NULL;
    self->records = records;
    self->input = input;
    self->order.alternative = input->alternative;
    self->step.label = input->name;
    self->step.output.layout = input->layout;
    self->step.output.order = input->order;
    return &self->step.output;
}
