/* previous and next. The stream is held back by one frame, packed, so that each frame can be given
 * copies of the record before it and the record after it. Then it has all that it needs, on any
 * thread, and the copies are dropped. */
#include "flow/pack.h"
#include "window.h"

typedef struct {
    flow_window_step_t base;
    flow_packing_t packing;
    flow_packed_t held;
    tbox_buffer_t before; /* the record before those that are held, if there is one */
} neighbours_t;

typedef struct {
    flow_packed_t packed, whole;
    tbox_buffer_t after;
    bool has_before;
    flow_boundaries_t boundaries;
} state_t;

static int pack(flow_step_t *step, flow_work_t *work)
{
    return flow_pack(&((neighbours_t *)step)->packing, &work->frame,
                     &((state_t *)work->state)->packed);
}

static int set_to_record(tbox_buffer_t *buffer, const flow_packed_t *packed, size_t index)
{
    buffer->size = 0;
    return packed->count > 0
               ? tbox_buffer_add(buffer, tbox_value(flow_packed_values(packed), index))
               : 0;
}

/* The batch's records change places with those that were held. */
static int exchange(flow_step_t *step, flow_work_t *work)
{
    neighbours_t *self = (neighbours_t *)step;
    state_t *state = work->state;
    const flow_packed_t earlier = self->held;
    self->held = state->packed;
    state->packed = earlier;
    state->has_before = self->before.size > 0;
    state->whole.bytes.size = 0;
    if (tbox_buffer_add(&state->whole.bytes, tbox_buffer_slice(&self->before)) < 0 ||
        set_to_record(&self->before, &earlier, earlier.count - 1) < 0)
        return -1;
    return set_to_record(&state->after, &self->held, 0);
}

/* Each row gets a pair of offsets: its neighbour's, or two that make an empty value. */
static int shift(const flow_operation_t *operation, const bool starts[], dfile_frame_t *frame,
                 dfile_texts_t texts)
{
    const bool is_next = operation->function == FLOW_NEXT;
    uint32_t *pairs = tbox_stack_push(frame->stack, frame->count, 2 * sizeof *pairs);
    if (pairs == NULL)
        return -1;
    for (size_t row = 0; row < frame->count; row++) {
        const bool has_one = row + is_next < frame->count && !starts[row + is_next];
        const uint32_t *other = texts.starts + (!has_one  ? row
                                                : is_next ? row + 1
                                                          : row - 1) *
                                                   texts.stride;
        pairs[2 * row] = other[0];
        pairs[2 * row + 1] = has_one ? other[1] : other[0] + 1;
    }
    dfile_vector_t *vector = &frame->vectors[operation->field];
    *vector = (dfile_vector_t){.texts = {texts.text, pairs, 2}};
    const dfile_type_t *type = &frame->layout->types[operation->field];
    if (!dfile_is_indicated(*type))
        return 0;

    /* The byte after such an empty value is the row's own, and must not be its indicator. */
    char *text = dfile_vector_indicate(vector, type, frame);
    if (text == NULL)
        return -1;
    for (size_t row = 0; row < frame->count; row++)
        if (row + is_next == frame->count || starts[row + is_next])
            text[vector->texts.starts[row]] = DFILE_NULL_IF_EMPTY;
    return 0;
}

static int look_around(flow_step_t *step, flow_work_t *work)
{
    const neighbours_t *self = (neighbours_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    flow_packed_t *whole = &state->whole;
    if ((frame->count = state->packed.count) == 0)
        return 0;
    whole->count = state->has_before + state->packed.count + (state->after.size > 0);
    if (tbox_buffer_add(&whole->bytes, tbox_buffer_slice(&state->packed.bytes)) < 0 ||
        tbox_buffer_add(&whole->bytes, tbox_buffer_slice(&state->after)) < 0 ||
        flow_unpack(&self->packing, whole, work) < 0 ||
        flow_widen(frame, step->output.layout) < 0 ||
        flow_boundaries_find(&state->boundaries, self->base.window->by, frame) < 0)
        return -1;

    for (size_t i = 0; i < self->base.count; i++) {
        const flow_operation_t *operation = self->base.operations[i];
        dfile_vector_t value;
        if (where_evaluate(operation->arguments[0], frame, &value) < 0 ||
            dfile_vector_print(&value, frame) < 0 ||
            (frame->count == whole->count &&
             shift(operation, state->boundaries.starts, frame, value.texts) < 0))
            return -1;
    }
    frame->count = frame->count == whole->count ? state->packed.count : 0; /* or there is a fault */
    frame->rows += state->has_before;
    return 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, pack) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, exchange) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, look_around) < 0)
        return -1;
    return FLOW_PASSES;
}

static int release_held(flow_step_t *step, flow_work_t *work)
{
    ((state_t *)work->state)->packed.count = 0;
    work->is_last = true;
    return exchange(step, work);
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    if (((neighbours_t *)step)->held.count == 0)
        return 0;
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, release_held) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, look_around) < 0)
        return -1;
    return 1;
}

static int start(flow_step_t *step)
{
    const flow_stream_t *input = flow_input(step, 0);
    return flow_packing_init(&((neighbours_t *)step)->packing, step->run, input->layout,
                             input->used, input->place_used);
}

static void free_state(void *context)
{
    state_t *state = context;
    flow_packed_free(&state->packed);
    flow_packed_free(&state->whole);
    tbox_buffer_free(&state->after);
    dfile_keys_free(&state->boundaries.keys);
}

static void free_step(flow_step_t *step)
{
    neighbours_t *self = (neighbours_t *)step;
    flow_packed_free(&self->held);
    tbox_buffer_free(&self->before);
}

static const flow_kind_t kind = {
    .name = "window",
    .size = sizeof(neighbours_t),
    .state_size = sizeof(state_t),
    .outline = flow_window_outline,
    .use = flow_window_use,
    .start = start,
    .consume = consume,
    .produce = produce,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_window_neighbours(flow_stream_t *input, const flow_window_t *window,
                                      size_t level)
{
    neighbours_t *self =
        flow_add_window_step(window, &kind, &input, 1, level, FLOW_NEIGHBOUR, FLOW_NEIGHBOUR);
    if (self == NULL)
        return NULL;
    self->base.step.label = "neighbours";
    return &self->base.step.output;
}
