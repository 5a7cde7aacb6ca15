/* The unpivot step turns fields into records: each has the other fields, a name and a value. */
#include "../language/syntax.h"

/* About what a frame that it makes may take. A value costs its offset as well as its text. */
enum { FRAME_SIZE = 512 << 10, VALUE_OVERHEAD = 8 };

typedef struct {
    flow_step_t step;
    size_t *turned, *others; /* fields of the input */
    size_t turned_count, other_count;
    bool *repeated; /* the others that are used, by field of the input */
} unpivot_t;

typedef struct {
    size_t next; /* position * turned_count + which of those fields */
    dfile_builder_t pairs;
    uint32_t *rows;
    size_t capacity;
} state_t;

static int use(flow_step_t *step)
{
    const unpivot_t *self = (unpivot_t *)step;
    flow_stream_t *input = flow_input(step, 0);
    for (size_t i = 0; i < self->other_count; i++)
        input->used[self->others[i]] |= self->repeated[self->others[i]] = step->output.used[i];
    for (size_t i = 0; i < self->turned_count; i++)
        input->used[self->turned[i]] = true;
    input->place_used |= step->output.place_used;
    input->rest_used |= step->output.rest_used;
    return 0;
}

static int print_all(flow_step_t *step, flow_work_t *work)
{
    const bool *used = flow_input(step, 0)->used;
    ((state_t *)work->state)->next = 0;
    for (size_t field = 0; field < work->frame.layout->count; field++)
        if (used[field] && dfile_vector_print(&work->frame.vectors[field], &work->frame) < 0)
            return -1;
    return 0;
}

static size_t repeated_size(const unpivot_t *self, const dfile_frame_t *frame, uint32_t row)
{
    size_t size = 3 * VALUE_OVERHEAD;
    for (size_t i = 0; i < self->other_count; i++)
        if (self->repeated[self->others[i]])
            size += dfile_text_at(frame->vectors[self->others[i]].texts, row).size + VALUE_OVERHEAD;
    return size;
}

static int make_pairs(const unpivot_t *self, const dfile_frame_t *frame, state_t *state)
{
    dfile_builder_t *pairs = &state->pairs;
    if (dfile_builder_start(pairs, 2, NULL) < 0)
        return -1;
    const size_t end = frame->count * self->turned_count;
    for (size_t size = 0; state->next < end && size + pairs->text.size < FRAME_SIZE;
         state->next++) {
        const uint32_t row = frame->rows[state->next / self->turned_count];
        const size_t field = self->turned[state->next % self->turned_count];
        if (TBOX_RESERVE(state->rows, state->capacity, pairs->batch.count + 1) < 0)
            return -1;
        state->rows[pairs->batch.count] = row;
        size += repeated_size(self, frame, row);
        const tbox_slice_t value = dfile_text_at(frame->vectors[field].texts, row);
        if (dfile_builder_add(pairs, tbox_slice_of(frame->layout->names[field])) < 0 ||
            dfile_builder_add_indicated(pairs, value,
                                        dfile_indicator(&frame->layout->types[field], value)) < 0 ||
            dfile_builder_end_record(pairs, 0) < 0)
            return -1;
    }
    return state->next < end ? TBOX_AGAIN : 0;
}

static int turn(flow_step_t *step, flow_work_t *work)
{
    const unpivot_t *self = (unpivot_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    const int status = make_pairs(self, frame, state);
    const dfile_batch_t *pairs = status >= 0 ? dfile_builder_batch(&state->pairs) : NULL;
    if (pairs == NULL || flow_repeat_rows(frame, state->rows, pairs->count, self->repeated) < 0)
        return -1;
    const dfile_vector_t *before = frame->vectors;
    if (flow_widen(frame, step->output.layout) < 0)
        return -1;
    for (size_t i = 0; i < self->other_count; i++)
        frame->vectors[i] = before[self->others[i]];
    for (size_t i = 0; i < pairs->field_count; i++)
        frame->vectors[self->other_count + i] =
            (dfile_vector_t){.texts = dfile_batch_texts(pairs, i)};
    return status;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, print_all) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, turn) < 0)
        return -1;
    return FLOW_PASSES;
}

static void free_state(void *state)
{
    dfile_builder_free(&((state_t *)state)->pairs);
    free(((state_t *)state)->rows);
}

static const flow_kind_t kind = {
    .name = "unpivot",
    .size = sizeof(unpivot_t),
    .state_size = sizeof(state_t),
    .use = use,
    .consume = consume,
    .free_state = free_state,
};

enum { NAME_WORD = 1, VALUE_WORD, FIRST_FIELD };

/* `repeated` serves here to mark the fields that are turned. */
static int find_turned(unpivot_t *self, const sexpr_t *clause, const dfile_layout_t *from)
{
    for (const sexpr_t *word = clause->items + FIRST_FIELD; word < clause->items + clause->count;
         word++) {
        const ssize_t field = flow_parse_field(from, word);
        if (field < 0)
            return -1;
        if (self->repeated[field])
            return sexpr_fail(word, "the field %s is named twice", from->names[field]);
        self->repeated[self->turned[self->turned_count++] = (size_t)field] = true;
    }
    for (size_t field = 0; field < from->count; field++)
        if (!self->repeated[field])
            self->others[self->other_count++] = field;
    memset(self->repeated, false, from->count);
    return 0;
}

static int lay_out(const unpivot_t *self, const sexpr_t *clause, const dfile_layout_t *from,
                   dfile_layout_t *to)
{
    dfile_type_t type = from->types[self->turned[0]];
    type.invented = 0;
    for (size_t i = 1; i < self->turned_count; i++)
        if (flow_merge_types(self->step.run, &type, from->types[self->turned[i]]) < 0)
            return -1;
    for (size_t i = 0; i < self->other_count; i++)
        if (flow_copy_field(to, NULL, from, self->others[i]) < 0)
            return -1;
    const char *name = flow_parse_name(&clause->items[NAME_WORD]);
    const char *value = flow_parse_name(&clause->items[VALUE_WORD]);
    if (name == NULL || value == NULL || dfile_layout_add(to, tbox_slice_of(name)) < 0)
        return -1;
    return dfile_layout_add_typed(to, tbox_slice_of(value), type);
}

flow_stream_t *flow_parse_unpivot(flow_parser_t *parser, const sexpr_t *clause,
                                  flow_stream_t *input)
{
    (void)parser;
    flow_run_t *run = input->step->run;
    const dfile_layout_t *from = input->layout;
    unpivot_t *self = flow_add_step(run, &kind, &input, 1);
    dfile_layout_t *to = flow_new_layout(run, from);
    if (self == NULL || to == NULL ||
        (self->turned = flow_allocate(run, from->count, sizeof *self->turned)) == NULL ||
        (self->others = flow_allocate(run, from->count, sizeof *self->others)) == NULL ||
        (self->repeated = flow_allocate(run, from->count, sizeof *self->repeated)) == NULL ||
        find_turned(self, clause, from) < 0 || lay_out(self, clause, from, to) < 0)
        return NULL;
    self->step.output.layout = to;
    return &self->step.output;
}
