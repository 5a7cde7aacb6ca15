/* The functions of a key's records so far, and then the formulas. Arguments and keys are worked out
 * on any thread, so that all that is left for the in-order stage is an addition for each record. */
#include "allocation.h"
#include "window.h"

/* What one operation carries from frame to frame. */
typedef struct {
    int64_t number, rank;
    tbox_decimal_t sum;
} carry_t;

typedef struct {
    flow_window_step_t base;
    size_t running_count;
    bool has_rank;
    carry_t *carries; /* by operation */
    tbox_buffer_t last_key, last_order;
} running_t;

typedef struct {
    flow_boundaries_t keys, peers;
    dfile_vector_t *arguments; /* by operation */
} state_t;

static int prepare(flow_step_t *step, flow_work_t *work)
{
    const running_t *self = (running_t *)step;
    const flow_window_t *window = self->base.window;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    state->arguments = tbox_stack_push(frame->stack, self->base.count, sizeof *state->arguments);
    if (state->arguments == NULL || flow_widen(frame, window->formulas->working) < 0)
        return -1;
    if (self->running_count == 0)
        return 0;
    for (size_t i = 0; i < self->base.count; i++) {
        const flow_operation_t *operation = self->base.operations[i];
        if (operation->class == FLOW_RUNNING && operation->arguments[0] != NULL &&
            where_evaluate(operation->arguments[0], frame, &state->arguments[i]) < 0)
            return -1;
    }
    if (flow_boundaries_find(&state->keys, window->by, frame) < 0)
        return -1;
    return self->has_rank ? flow_boundaries_find(&state->peers, window->order, frame) : 0;
}

/* With `peers`, a record that ties with the one before has that one's number. */
static void number(carry_t *carry, const dfile_frame_t *frame, const bool starts[],
                   const bool peers[], int64_t units[])
{
    const uint32_t *const rows = frame->rows;
    int64_t count = carry->number, rank = carry->rank;
    for (size_t position = 0, end = frame->count; position < end; position++) {
        count = (count & -(int64_t)!starts[position]) + 1;
        rank = peers == NULL || (starts[position] | peers[position]) ? count : rank;
        units[rows[position]] = rank;
    }
    *carry = (carry_t){.number = count, .rank = rank};
}

static void number_peers(carry_t *carry, const dfile_frame_t *frame, const bool starts[],
                         const bool peers[], int64_t units[])
{
    int64_t rank = carry->rank;
    for (size_t position = 0, end = frame->count; position < end; position++)
        units[frame->rows[position]] = rank = starts[position] ? 1 : rank + peers[position];
    carry->rank = rank;
}

/* Returns the sums' scale; or -1, with the carry as it was, if words will not do. */
static int add_words(carry_t *carry, const dfile_frame_t *frame, const bool starts[],
                     dfile_numbers_t terms, int64_t units[])
{
    const tbox_decimal_t carried = starts[0] ? (tbox_decimal_t){0, DFILE_EMPTY_SCALE} : carry->sum;
    const int scale = carried.scale > terms.scale ? carried.scale : terms.scale;
    bool has_sum = carried.scale != DFILE_EMPTY_SCALE, overflowed = false;
    int64_t sum = 0;
    if (terms.wide != NULL || scale > TBOX_INT64_DIGITS ||
        (has_sum &&
         __builtin_mul_overflow(carried.units, tbox_word_powers[scale - carried.scale], &sum)))
        return -1;

    const uint32_t *const rows = frame->rows;
    const int64_t factor = (int64_t)tbox_word_powers[scale - terms.scale];
    for (size_t position = 0, end = frame->count; position < end; position++) {
        int64_t term = terms.units[rows[position]];
        const bool has_term = term != DFILE_EMPTY_UNITS;
        has_sum = (has_sum & !starts[position]) | has_term;
        overflowed |= __builtin_mul_overflow(has_term ? term : 0, factor, &term);
        overflowed |= __builtin_add_overflow(sum & -(int64_t)!starts[position], term, &sum);
        overflowed |= sum == DFILE_EMPTY_UNITS;
        units[rows[position]] = has_sum ? sum : DFILE_EMPTY_UNITS;
    }
    if (overflowed)
        return -1;
    carry->sum = (tbox_decimal_t){sum, has_sum ? scale : DFILE_EMPTY_SCALE};
    return scale;
}

static const tbox_decimal_t *add_decimals(carry_t *carry, dfile_frame_t *frame, const bool starts[],
                                          dfile_numbers_t terms)
{
    tbox_decimal_t *sums = tbox_stack_push(frame->stack, frame->extent, sizeof *sums);
    for (size_t position = 0; sums != NULL && position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        tbox_decimal_t term;
        if (!dfile_number_at(&terms, row, &term))
            term = (tbox_decimal_t){0, DFILE_EMPTY_SCALE};
        if (starts[position] || carry->sum.scale == DFILE_EMPTY_SCALE) {
            carry->sum = term;
        } else if (term.scale != DFILE_EMPTY_SCALE &&
                   !(tbox_decimal_add(&carry->sum, term) && tbox_decimal_fits(carry->sum))) {
            tbox_set_error("the running sum overflows the %d digits that a number may have",
                           TBOX_DECIMAL_DIGITS);
            dfile_frame_fault(frame, row, NULL);
            frame->count = position;
        }
        sums[row] = carry->sum;
    }
    return sums;
}

/* A share starts as its record's number. */
static int carry_on(flow_step_t *step, flow_work_t *work)
{
    running_t *self = (running_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    const bool *starts = state->keys.starts;
    if (flow_boundaries_link(&state->keys, &self->last_key) < 0 ||
        (self->has_rank && flow_boundaries_link(&state->peers, &self->last_order) < 0))
        return -1;
    for (size_t i = 0; i < self->base.count; i++) {
        const flow_operation_t *operation = self->base.operations[i];
        if (operation->class != FLOW_RUNNING)
            continue;
        int64_t *units = tbox_stack_push(frame->stack, frame->extent, sizeof *units);
        dfile_numbers_t *result = &frame->vectors[operation->field].numbers;
        if ((result->units = units) == NULL)
            return -1;
        if (operation->function == FLOW_DENSE_RANK) {
            number_peers(&self->carries[i], frame, starts, state->peers.starts, units);
            continue;
        }
        if (operation->function != FLOW_RUNNING_SUM) {
            number(&self->carries[i], frame, starts,
                   operation->function == FLOW_RANK ? state->peers.starts : NULL, units);
            continue;
        }
        const dfile_numbers_t terms = state->arguments[i].numbers;
        if ((result->scale = add_words(&self->carries[i], frame, starts, terms, units)) >= 0)
            continue;
        *result = (dfile_numbers_t){.wide = add_decimals(&self->carries[i], frame, starts, terms)};
        if (result->wide == NULL)
            return -1;
    }
    return 0;
}

static int evaluate(flow_step_t *step, flow_work_t *work)
{
    const running_t *self = (running_t *)step;
    const state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    for (size_t i = 0; i < self->base.count; i++) {
        const flow_operation_t *operation = self->base.operations[i];
        dfile_vector_t *result = &frame->vectors[operation->field];
        if (operation->class == FLOW_FORMULA
                ? where_evaluate(operation->arguments[0], frame, result) < 0
                : operation->function == FLOW_SHARE &&
                      flow_find_shares(frame, frame->vectors[operation->source].texts,
                                       &state->arguments[i].numbers, result) < 0)
            return -1;
    }
    return self->base.is_last ? flow_formulas_cut(self->base.window->formulas, frame) : 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, prepare) < 0 ||
        (((running_t *)step)->running_count > 0 &&
         flow_add_stage(pipeline, FLOW_IN_ORDER, carry_on) < 0) ||
        flow_add_stage(pipeline, FLOW_PARALLEL, evaluate) < 0)
        return -1;
    return FLOW_PASSES;
}

static void free_state(void *context)
{
    state_t *state = context;
    dfile_keys_free(&state->keys.keys);
    dfile_keys_free(&state->peers.keys);
}

static void free_step(flow_step_t *step)
{
    running_t *self = (running_t *)step;
    tbox_buffer_free(&self->last_key);
    tbox_buffer_free(&self->last_order);
}

static const flow_kind_t kind = {
    .name = "window",
    .size = sizeof(running_t),
    .state_size = sizeof(state_t),
    .outline = flow_window_outline,
    .use = flow_window_use,
    .consume = consume,
    .describe = flow_window_describe,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_window_running(flow_stream_t *input, const flow_window_t *window, size_t level)
{
    running_t *self =
        flow_add_window_step(window, &kind, &input, 1, level, FLOW_RUNNING, FLOW_FORMULA);
    if (self == NULL ||
        !(self->carries = flow_allocate(window->run, self->base.count, sizeof *self->carries)))
        return NULL;
    for (size_t i = 0; i < self->base.count; i++) {
        const flow_operation_t *operation = self->base.operations[i];
        self->running_count += operation->class == FLOW_RUNNING;
        self->has_rank |= operation->class == FLOW_RUNNING && flow_ranks(operation);
    }
    return &self->base.step.output;
}
