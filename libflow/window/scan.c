/* The step that runs a level's scans: either those that look back, or those that look ahead. The
 * second kind takes the sorted stream twice, and the run keeps it waiting during the survey. */
#include "scan.h"

enum { MEMORY = 1 << 20, LEAST_MEMORY = 16 << 10 }; /* for all its deques' ends, and for one's */

typedef struct {
    flow_window_step_t base;
    flow_memory_t *memories; /* by operation */
    tbox_buffer_t last_key;
} scanning_t;

typedef struct {
    flow_boundaries_t keys;
    flow_scan_t *scans;
    size_t count;
} state_t;

int flow_scan_prepare(flow_scan_t *scan)
{
    const flow_operation_t *operation = scan->operation;
    const flow_scanner_t *scanner = operation->scanner;
    if (operation->arguments[0] != NULL &&
        (where_evaluate(operation->arguments[0], scan->frame, &scan->argument) < 0 ||
         (scanner->gives_text && dfile_vector_print(&scan->argument, scan->frame) < 0)))
        return -1;
    return scanner->prepare != NULL ? scanner->prepare(scan) : 0;
}

/* The text starts with the empty value. */
int flow_scan_start_text(flow_scan_t *scan, const tbox_buffer_t *kept)
{
    scan->text.size = 0;
    scan->pairs = tbox_stack_push(scan->frame->stack, scan->frame->extent, sizeof scan->last);
    if (scan->pairs == NULL || flow_scan_set(scan, tbox_slice_of(""), '\0') < 0)
        return -1;
    const tbox_slice_t value = tbox_buffer_slice(kept);
    return flow_scan_set(scan, value, value.data[value.size]);
}

int flow_scan_keep_text(const flow_scan_t *scan, tbox_buffer_t *kept)
{
    kept->size = 0;
    const tbox_slice_t value = flow_scan_last(scan);
    if (tbox_buffer_add(kept, value) < 0)
        return -1;
    kept->data[kept->size] = value.data[value.size];
    return 0;
}

int flow_scan_result(const flow_scan_t *scan, tbox_decimal_t numbers[], dfile_vector_t *vector)
{
    const dfile_frame_t *frame = scan->frame;
    if (numbers == NULL) {
        *vector = (dfile_vector_t){.texts = {scan->text.data, scan->pairs, 2}};
        return 0;
    }
    return dfile_vector_of_decimals(vector, numbers, (dfile_type_t){.kind = DFILE_NUMBER}, frame);
}

int flow_scan_fault(flow_scan_t *scan, size_t position)
{
    dfile_frame_fault(scan->frame, scan->frame->rows[position], NULL);
    scan->frame->count = position;
    return 0;
}

static int prepare(flow_step_t *step, flow_work_t *work)
{
    const flow_window_step_t *base = (flow_window_step_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    if (state->scans == NULL &&
        (state->scans = tbox_new(base->count, sizeof *state->scans)) == NULL)
        return -1;
    state->count = base->count;
    if (flow_widen(frame, step->output.layout) < 0)
        return -1;
    for (size_t i = 0; i < base->count; i++) {
        flow_scan_t *scan = &state->scans[i];
        *scan = (flow_scan_t){base->window, base->operations[i], frame, .text = scan->text};
        if (flow_scan_prepare(scan) < 0)
            return -1;
    }
    return flow_boundaries_find(&state->keys, base->window->by, frame);
}

static int advance(flow_scan_t *scan, flow_memory_t *memory)
{
    const flow_scanner_t *scanner = scan->operation->scanner;
    const dfile_frame_t *frame = scan->frame;
    if (scanner->gives_text)
        return flow_scan_start_text(scan, &memory->text) < 0 || scanner->advance(scan, memory) < 0
                   ? -1
                   : flow_scan_keep_text(scan, &memory->text);
    const bool has_divisors = scan->operation->sets_next_field;
    if (!(scan->numbers =
              tbox_stack_push(frame->stack, frame->extent << has_divisors, sizeof *scan->numbers)))
        return -1;
    scan->divisors = has_divisors ? scan->numbers + frame->extent : NULL;
    return scanner->advance(scan, memory);
}

static int go_through(flow_step_t *step, flow_work_t *work)
{
    scanning_t *self = (scanning_t *)step;
    state_t *state = work->state;
    const bool surveys = work->input + 1 < step->input_count;
    if (flow_boundaries_link(&state->keys, &self->last_key) < 0)
        return -1;
    for (size_t i = 0; i < state->count; i++) {
        flow_scan_t *scan = &state->scans[i];
        scan->starts = state->keys.starts;
        if ((surveys ? scan->operation->scanner->survey : advance)(scan, &self->memories[i]) < 0)
            return -1;
    }
    return 0;
}

static int give_results(flow_step_t *step, flow_work_t *work)
{
    (void)step;
    const state_t *state = work->state;
    for (const flow_scan_t *scan = state->scans; scan < state->scans + state->count; scan++) {
        dfile_vector_t *vector = &work->frame.vectors[scan->operation->field];
        if (flow_scan_result(scan, scan->numbers, vector) < 0 ||
            (scan->divisors != NULL && flow_scan_result(scan, scan->divisors, vector + 1) < 0))
            return -1;
    }
    return 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    if (flow_add_stage(pipeline, FLOW_PARALLEL, prepare) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, go_through) < 0)
        return -1;
    if (input + 1 < step->input_count)
        return FLOW_KEEPS;
    return flow_add_stage(pipeline, FLOW_PARALLEL, give_results) < 0 ? -1 : FLOW_PASSES;
}

/* After the survey, the counting starts again. */
static int finish(flow_step_t *step, size_t input)
{
    (void)input;
    scanning_t *self = (scanning_t *)step;
    tbox_buffer_free(&self->last_key);
    for (size_t i = 0; i < self->base.count; i++)
        self->memories[i].key = self->memories[i].count = 0;
    return 0;
}

static int use(flow_step_t *step)
{
    const flow_window_step_t *base = (flow_window_step_t *)step;
    flow_use_key(flow_input(step, 0), base->window->by);
    for (size_t i = 0; i < base->count; i++)
        flow_use_operation(flow_input(step, 0), base->window, base->operations[i],
                           flow_input(step, 0)->used);
    return flow_window_use(step);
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
    scanning_t *self = (scanning_t *)step;
    for (size_t i = 0; self->memories != NULL && i < self->base.count; i++) {
        flow_deque_free(&self->memories[i].deque);
        tbox_buffer_free(&self->memories[i].text);
    }
    tbox_buffer_free(&self->last_key);
}

#define SCANNING                                                                             \
    .name = "window", .size = sizeof(scanning_t), .state_size = sizeof(state_t), .use = use, \
    .outline = flow_window_outline, .consume = consume, .free_state = free_state,            \
    .free = free_step

static const flow_kind_t behind_kind = {SCANNING};
static const flow_kind_t ahead_kind = {SCANNING, .has_side_input = true, .finish = finish};

flow_stream_t *flow_window_scans(flow_stream_t *input, const flow_window_t *window, size_t level,
                                 flow_class_t class)
{
    const bool looks_ahead = class == FLOW_AHEAD;
    scanning_t *self = flow_add_window_step(window, looks_ahead ? &ahead_kind : &behind_kind,
                                            (flow_stream_t *[]){input, input}, 1 + looks_ahead,
                                            level, class, class);
    if (self == NULL ||
        !(self->memories = flow_allocate(window->run, self->base.count, sizeof *self->memories)))
        return NULL;
    flow_step_t *step = &self->base.step;
    for (size_t i = 0; i < self->base.count; i++)
        self->memories[i].deque =
            (flow_deque_t){step, .limit = tbox_max(MEMORY / self->base.count, LEAST_MEMORY)};
    step->growth = self->base.count * 3 * sizeof(tbox_decimal_t);
    step->label = looks_ahead ? "ahead" : "behind";
    return &step->output;
}
