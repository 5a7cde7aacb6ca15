/* The step that carries values from record to record.
 *
 * Its in-order stage finds only the carried values, by working out the formulas that lead to them
 * one record at a time: through where/recurrence.h where that can, and otherwise on a frame of one
 * record. The carried values are then fields like any others, and the formulas that use them are
 * evaluated for the whole frame, on any thread. */
#include "../execution/state.h"
#include "scan.h"
#include "where/recurrence.h"

typedef struct {
    flow_window_step_t base;
    const flow_operation_t **carried;
    const where_expression_t **sources; /* the values of the fields that those carry */
    size_t carried_count;
    where_formulas_t
        loop;      /* its inputs are each carried field, and then the one that marks a start */
    bool *is_read; /* by the loop, of the fields that it does not set */
    where_recurrence_t *recurrence;

    tbox_decimal_t *inputs, *outputs; /* as the loop's */
    tbox_buffer_t *texts, last_key; /* the first by carried field, for those that are not numbers */
    dfile_vector_t *vectors;        /* for the frame of one record */
    tbox_stack_t stack;
} carrying_t;

typedef struct {
    flow_boundaries_t keys;
    const where_column_t *columns;
    flow_scan_t *scans; /* by carried field */
    size_t count;
} state_t;

static const tbox_decimal_t no_number = {0, DFILE_EMPTY_SCALE}, one = {1, 0};

static bool is_number(const carrying_t *self, size_t index)
{
    return self->base.window->formulas->working->types[self->carried[index]->field].kind ==
           DFILE_NUMBER;
}

static int prepare(flow_step_t *step, flow_work_t *work)
{
    const carrying_t *self = (carrying_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    if (state->scans == NULL &&
        !(state->scans = tbox_new(self->carried_count, sizeof *state->scans)))
        return -1;
    state->count = self->carried_count;
    if (flow_widen(frame, self->base.window->formulas->working) < 0 ||
        flow_boundaries_find(&state->keys, self->base.window->by, frame) < 0)
        return -1;
    for (size_t i = 0; i < state->count; i++) {
        flow_scan_t *scan = &state->scans[i];
        *scan = (flow_scan_t){.frame = frame, .text = scan->text};
        if (is_number(self, i) &&
            !(scan->numbers = tbox_stack_push(frame->stack, frame->extent, sizeof *scan->numbers)))
            return -1;
    }
    return self->recurrence == NULL || frame->count == 0 ||
                   (state->columns = where_recurrence_prepare(self->recurrence, frame)) != NULL
               ? 0
               : -1;
}

static int take_value(carrying_t *self, size_t index, flow_scan_t *scan, dfile_frame_t *single)
{
    dfile_vector_t value;
    if (where_evaluate(self->sources[index], single, &value) < 0)
        return -1;
    if (single->count == 0)
        return 0;
    if (scan->numbers == NULL) {
        if (dfile_vector_print(&value, single) < 0)
            return -1;
        const tbox_slice_t text = dfile_text_at(value.texts, 0);
        self->texts[index].size = 0;
        return tbox_buffer_add(&self->texts[index], text);
    }
    tbox_decimal_t *number = &self->outputs[index];
    if (!dfile_number_at(&value.numbers, 0, number))
        *number = no_number;
    for (; number->scale > 0 && number->units % 10 == 0; number->scale--)
        number->units /= 10;
    return 0;
}

/* Returns 1, 0 if the record is at fault, or -1. */
static int evaluate_one(carrying_t *self, const state_t *state, const dfile_frame_t *frame,
                        uint32_t row)
{
    uint32_t only = 0;
    dfile_frame_t single = *frame;
    single.vectors = self->vectors;
    single.rows = &only;
    single.count = single.extent = 1;
    single.origin_rows = frame->origin_rows != NULL ? &frame->origin_rows[row] : &row;
    single.stack = &self->stack;
    tbox_stack_pop_to(&self->stack, (tbox_mark_t){0});
    for (size_t field = 0; field < frame->layout->count; field++)
        if (self->is_read[field])
            single.vectors[field] = flow_vector_from(frame->vectors[field], row);
    for (size_t i = 0; i < self->loop.input_count; i++) {
        const flow_scan_t *scan = &state->scans[i / 2];
        single.vectors[self->loop.inputs[i]] =
            i % 2 == 0 && scan->numbers == NULL
                ? (dfile_vector_t){.texts = {scan->text.data, scan->last, 0}}
                : (dfile_vector_t){.numbers.wide = &self->inputs[i]};
    }
    for (size_t i = 0; i < self->loop.count; i++)
        if (where_evaluate(self->loop.formulas[i], &single, &single.vectors[self->loop.fields[i]]) <
            0)
            return -1;
    for (size_t i = 0; i < state->count; i++)
        if (take_value(self, i, &state->scans[i], &single) < 0)
            return -1;
    return (int)single.count;
}

/* Gives the record what the one before has left. */
static inline int hand_on(carrying_t *self, size_t index, flow_scan_t *scan, uint32_t row,
                          bool starts)
{
    self->inputs[2 * index + 1] = starts ? one : no_number;
    if (scan->numbers != NULL) {
        scan->numbers[row] = self->inputs[2 * index] = starts ? no_number : self->outputs[index];
        return 0;
    }
    const tbox_slice_t text = tbox_buffer_slice(&self->texts[index]);
    if (starts)
        flow_scan_clear(scan);
    else if (!tbox_slice_equal(text, flow_scan_last(scan)) && flow_scan_set(scan, text, '\0') < 0)
        return -1;
    flow_scan_give(scan, row);
    return 0;
}

static int carry(flow_step_t *step, flow_work_t *work)
{
    carrying_t *self = (carrying_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    if (flow_boundaries_link(&state->keys, &self->last_key) < 0)
        return -1;
    for (size_t i = 0; i < state->count; i++)
        if (state->scans[i].numbers == NULL &&
            flow_scan_start_text(&state->scans[i], &self->texts[i]) < 0)
            return -1;
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        for (size_t i = 0; i < state->count; i++)
            if (hand_on(self, i, &state->scans[i], row, state->keys.starts[position]) < 0)
                return -1;
        if (self->recurrence != NULL && where_recurrence_step(self->recurrence, state->columns, row,
                                                              self->inputs, self->outputs))
            continue;
        const int status = evaluate_one(self, state, frame, row);
        if (status < 0)
            return -1;
        if (status == 0)
            frame->count = position;
    }
    return 0;
}

static int evaluate_all(flow_step_t *step, flow_work_t *work)
{
    const carrying_t *self = (carrying_t *)step;
    const state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    int64_t *starts = tbox_stack_push(frame->stack, frame->extent, sizeof *starts);
    if (starts == NULL)
        return -1;
    for (size_t position = 0; position < frame->count; position++)
        starts[frame->rows[position]] = state->keys.starts[position] ? 1 : DFILE_EMPTY_UNITS;
    for (size_t i = 0; i < state->count; i++) {
        dfile_vector_t *vector = &frame->vectors[self->carried[i]->field];
        vector[1] = (dfile_vector_t){.numbers.units = starts};
        if (flow_scan_result(&state->scans[i], state->scans[i].numbers, vector) < 0)
            return -1;
    }
    for (size_t i = 0; i < self->base.count; i++) {
        const flow_operation_t *operation = self->base.operations[i];
        if (operation->class == FLOW_DEPENDENT &&
            where_evaluate(operation->arguments[0], frame, &frame->vectors[operation->field]) < 0)
            return -1;
    }
    return self->base.is_last ? flow_formulas_cut(self->base.window->formulas, frame) : 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, prepare) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, carry) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, evaluate_all) < 0)
        return -1;
    return FLOW_PASSES;
}

static void free_state(void *context)
{
    state_t *state = context;
    for (size_t i = 0; i < state->count; i++)
        tbox_buffer_free(&state->scans[i].text);
    free(state->scans);
    dfile_keys_free(&state->keys.keys);
}

static void free_step(flow_step_t *step)
{
    carrying_t *self = (carrying_t *)step;
    for (size_t i = 0; i < self->carried_count; i++)
        tbox_buffer_free(&self->texts[i]);
    tbox_buffer_free(&self->last_key);
    tbox_stack_free(&self->stack);
    where_recurrence_free(self->recurrence);
}

static const flow_kind_t kind = {
    .name = "window",
    .size = sizeof(carrying_t),
    .state_size = sizeof(state_t),
    .outline = flow_window_outline,
    .use = flow_window_use,
    .consume = consume,
    .describe = flow_window_describe,
    .free_state = free_state,
    .free = free_step,
};

static int list_carried(carrying_t *self, size_t inputs[], size_t outputs[])
{
    const dfile_layout_t *working = self->base.window->formulas->working;
    for (size_t i = 0; i < self->base.count; i++) {
        const flow_operation_t *operation = self->base.operations[i];
        if (operation->class != FLOW_CARRIED)
            continue;
        const size_t index = self->carried_count++;
        self->carried[index] = operation;
        inputs[2 * index] = operation->field;
        inputs[2 * index + 1] = operation->field + 1;
        self->is_read[outputs[index] = operation->source] = true;
        self->sources[index] = flow_keep_expression(
            self->base.step.run,
            where_expression_of_field(working, operation->source,
                                      is_number(self, index) ? WHERE_NUMERIC : WHERE_VALUE));
        if (self->sources[index] == NULL)
            return -1;
    }
    return 0;
}

/* The loop has only the formulas that lead to a carried field. They are listed from the last. */
static int plan_loop(carrying_t *self)
{
    flow_run_t *run = self->base.step.run;
    const size_t most = self->base.count;
    const where_expression_t **formulas = flow_allocate(run, most, sizeof *formulas);
    size_t *fields = flow_allocate(run, 4 * most, sizeof *fields), first = most;
    if (formulas == NULL || fields == NULL ||
        list_carried(self, fields + most, fields + 3 * most) < 0)
        return -1;
    for (size_t i = most; i-- > 0;) {
        const flow_operation_t *operation = self->base.operations[i];
        if (operation->class == FLOW_DEPENDENT && self->is_read[operation->field]) {
            where_expression_uses(formulas[--first] = operation->arguments[0], self->is_read);
            fields[first] = operation->field;
            self->is_read[operation->field] = false;
        }
    }
    self->loop =
        (where_formulas_t){formulas + first,    fields + first,
                           most - first,        fields + most,
                           fields + 3 * most,   2 * self->carried_count,
                           self->carried_count, self->base.window->formulas->working->count};
    for (size_t i = 0; i < self->carried_count; i++)
        if (!is_number(self, i))
            return 0;
    return where_recurrence_new(&self->loop, &self->recurrence);
}

flow_stream_t *flow_window_carrying(flow_stream_t *input, const flow_window_t *window, size_t level)
{
    flow_run_t *run = window->run;
    const size_t field_count = window->formulas->working->count;
    carrying_t *self =
        flow_add_window_step(window, &kind, &input, 1, level, FLOW_CARRIED, FLOW_DEPENDENT);
    const size_t most = self != NULL ? self->base.count : 0;
    if (self == NULL || !(self->carried = flow_allocate(run, most, sizeof *self->carried)) ||
        !(self->sources = flow_allocate(run, most, sizeof *self->sources)) ||
        !(self->inputs = flow_allocate(run, 2 * most, sizeof *self->inputs)) ||
        !(self->outputs = flow_allocate(run, most, sizeof *self->outputs)) ||
        !(self->texts = flow_allocate(run, most, sizeof *self->texts)) ||
        !(self->is_read = flow_allocate(run, field_count, sizeof *self->is_read)) ||
        !(self->vectors = flow_allocate(run, field_count, sizeof *self->vectors)) ||
        plan_loop(self) < 0)
        return NULL;
    for (size_t i = 0; i < self->loop.count; i++)
        self->base.step.growth += 2 * where_expression_size(self->loop.formulas[i]);
    self->base.step.label = "carried";
    return &self->base.step.output;
}
