/* The pivot step. A group step by the key and the field gives each cell as a record, in order.
 * Those wait in a queue until all the columns are known, and are then spread out, a record for each
 * key. */
#include "../language/keys.h"
#include "../language/syntax.h"
#include "arrival.h"
#include "bag.h"
#include "boundaries.h"
#include "columns.h"
#include "group.h"
#include "queue.h"

enum { BATCH_CELLS = 32 << 10 };

/* The input's fields are the key's, then the column's value, and last the cell. If equal keys can
 * be spelt in several ways, the arrival of the cell's first record comes before the cell, so that
 * each key and each column is spelt as its own first record has it. */
typedef struct {
    flow_step_t step;
    const flow_aggregation_t *aggregation;
    const dfile_key_t *by, *on;
    flow_columns_t *columns;
    bool is_listed, has_arrivals, has_cells, has_produced;
    tbox_buffer_t last_key, absent; /* the second is for a cell with no records */
    flow_queue_t queue;
} pivot_t;

typedef struct {
    flow_boundaries_t boundaries;
    dfile_keys_t values;
    flow_packed_t packed;
    dfile_builder_t builder;
} state_t;

static int encode_keys(const pivot_t *self, state_t *state, dfile_frame_t *frame)
{
    if (flow_boundaries_find(&state->boundaries, self->by, frame) < 0)
        return -1;
    return dfile_key_encode_frame(self->on, frame, &state->values);
}

static uint64_t arrival_at(const pivot_t *self, const dfile_frame_t *frame, size_t row)
{
    return self->has_arrivals
               ? flow_arrival_of(dfile_text_at(frame->vectors[self->by->count + 1].texts, row))
               : 0;
}

static int pack(flow_step_t *step, flow_work_t *work)
{
    const pivot_t *self = (pivot_t *)step;
    state_t *state = work->state;
    if (encode_keys(self, state, &work->frame) < 0)
        return -1;
    return flow_pack(&self->queue.packing, &work->frame, &state->packed);
}

static int keep(flow_step_t *step, flow_work_t *work)
{
    pivot_t *self = (pivot_t *)step;
    state_t *state = work->state;
    const dfile_frame_t *frame = &work->frame;
    const dfile_texts_t values = frame->vectors[self->by->count].texts;
    for (size_t position = 0; position < frame->count && !self->is_listed; position++) {
        const uint32_t row = frame->rows[position];
        if (flow_columns_note(self->columns, dfile_keys_at(&state->values, position),
                              dfile_text_at(values, row), arrival_at(self, frame, row)) < 0)
            return -1;
    }
    self->has_cells |= frame->count > 0;
    if (flow_boundaries_link(&state->boundaries, &self->last_key) < 0)
        return -1;
    return flow_queue_add(&self->queue, &state->packed, state->boundaries.starts);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, pack) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, keep) < 0)
        return -1;
    return FLOW_KEEPS;
}

static int lay_out(pivot_t *self)
{
    const dfile_layout_t *input = self->by->layout;
    dfile_layout_t *layout = flow_new_layout(self->step.run, input);
    for (size_t field = 0; layout != NULL && field < self->by->count; field++)
        if (flow_copy_field(layout, NULL, input, field) < 0)
            return -1;
    if (layout == NULL ||
        flow_columns_lay_out(self->columns, layout, input->types[input->count - 1]) < 0)
        return -1;
    if (layout->count == 0)
        return tbox_fail("there are no records, and so no fields; list the values in ( on )");
    self->step.output.layout = layout;
    return 0;
}

static int finish(flow_step_t *step, size_t input)
{
    (void)input;
    pivot_t *self = (pivot_t *)step;
    if (self->is_listed)
        return 0;
    return flow_columns_sort(self->columns) < 0 ? -1 : lay_out(self);
}

static int fetch(flow_step_t *step, flow_work_t *work)
{
    pivot_t *self = (pivot_t *)step;
    flow_packed_t *packed = &((state_t *)work->state)->packed;
    ssize_t taken = 1;
    packed->bytes.size = packed->count = 0;
    for (size_t cells = 0;
         taken > 0 && cells < BATCH_CELLS && packed->bytes.size < DFILE_BUILDER_FULL;
         cells += step->output.layout->count)
        taken = flow_queue_take(&self->queue, 1, packed);
    work->is_last = taken == 0;
    return taken < 0 ? -1 : 0;
}

/* Adds the record for the key whose cells are the rows from `start` to `end`. */
static int add_record(const pivot_t *self, state_t *state, const dfile_frame_t *frame, size_t start,
                      size_t end, const size_t columns[], tbox_slice_t values[])
{
    const size_t key_count = self->by->count, count = self->step.output.layout->count;
    const dfile_texts_t cells = frame->vectors[key_count + 1 + self->has_arrivals].texts;
    for (size_t field = key_count; field < count; field++)
        values[field] = tbox_buffer_slice(&self->absent);
    size_t earliest = start;
    for (size_t row = start; row < end; row++) {
        values[key_count + columns[row]] = dfile_text_at(cells, row);
        if (arrival_at(self, frame, row) < arrival_at(self, frame, earliest))
            earliest = row;
    }
    for (size_t field = 0; field < key_count; field++)
        values[field] = dfile_text_at(frame->vectors[field].texts, earliest);

    for (size_t field = 0; field < count; field++)
        if (dfile_builder_add(&state->builder, values[field]) < 0)
            return -1;
    return dfile_builder_end_record(&state->builder, 0);
}

static int spread(flow_step_t *step, flow_work_t *work)
{
    const pivot_t *self = (pivot_t *)step;
    const size_t field_count = step->output.layout->count;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    tbox_slice_t *values = tbox_stack_push(frame->stack, field_count, sizeof *values);
    const size_t *columns = NULL;
    if (values == NULL || flow_unpack(&self->queue.packing, &state->packed, work) < 0 ||
        encode_keys(self, state, frame) < 0 ||
        (columns = flow_columns_find(self->columns, frame, &state->values)) == NULL ||
        dfile_builder_start(&state->builder, field_count, NULL) < 0)
        return -1;
    for (size_t start = 0, end; start < frame->count; start = end) {
        for (end = start + 1; end < frame->count && !state->boundaries.starts[end];)
            end++;
        if (add_record(self, state, frame, start, end, columns, values) < 0)
            return -1;
    }
    /* With no key there is always one record, as with group. */
    if (self->by->count == 0 && !self->has_cells &&
        add_record(self, state, frame, 0, 0, columns, values) < 0)
        return -1;
    return flow_emit(step, work, dfile_builder_batch(&state->builder));
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    pivot_t *self = (pivot_t *)step;
    if (self->has_produced)
        return 0;
    self->has_produced = true;
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, fetch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, spread) < 0)
        return -1;
    return 1;
}

/* What the expression gives for a group of no records, whose keys are empty; or nothing, if that is
 * a fault. Zeros serve as both its state and its encoded key. */
static int find_absent(pivot_t *self, flow_workspace_t *workspace, tbox_stack_t *stack)
{
    const flow_aggregation_t *aggregation = self->aggregation;
    const size_t size = aggregation->state_size + aggregation->key->count;
    char *zeros = tbox_stack_push(stack, size, 1);
    if (zeros == NULL)
        return -1;
    const flow_group_t group = {{memset(zeros, 0, size), size}, .state = zeros};
    dfile_frame_t frame = {.stack = stack, .origin = &(dfile_origin_t){0}};
    const unsigned failures = tbox_allocation_failures();
    if (flow_aggregation_report(aggregation, &group, 1, workspace, &frame) < 0 ||
        (tbox_allocation_failures() > failures && dfile_origin_check(frame.origin) < 0))
        return -1;
    dfile_vector_t *cell = &frame.vectors[frame.layout->count - 1];
    if (frame.count == 0)
        return 0;
    if (dfile_vector_print(cell, &frame) < 0)
        return -1;
    return tbox_buffer_add(&self->absent, dfile_text_at(cell->texts, 0));
}

static int start(flow_step_t *step)
{
    pivot_t *self = (pivot_t *)step;
    flow_workspace_t workspace = {0};
    tbox_stack_t stack = {0};
    const int status = find_absent(self, &workspace, &stack);
    flow_workspace_free(&workspace);
    tbox_stack_free(&stack);
    return status < 0 ? -1 : flow_queue_start(&self->queue, step);
}

static int use(flow_step_t *step)
{
    flow_use_all(flow_input(step, 0));
    return 0;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    const pivot_t *self = (const pivot_t *)step;
    return flow_describe_key("by", self->by, text) < 0 ? -1
                                                       : flow_describe_key("on", self->on, text);
}

static void free_state(void *context)
{
    state_t *state = context;
    dfile_keys_free(&state->boundaries.keys);
    dfile_keys_free(&state->values);
    flow_packed_free(&state->packed);
    dfile_builder_free(&state->builder);
}

static void free_step(flow_step_t *step)
{
    pivot_t *self = (pivot_t *)step;
    tbox_buffer_free(&self->last_key);
    tbox_buffer_free(&self->absent);
    flow_queue_free(&self->queue);
}

static const flow_kind_t kind = {
    .name = "pivot",
    .size = sizeof(pivot_t),
    .state_size = sizeof(state_t),
    .holds = true,
    .use = use,
    .start = start,
    .consume = consume,
    .finish = finish,
    .produce = produce,
    .describe = describe,
    .free_state = free_state,
    .free = free_step,
};

/* Some of a key's parts, on the fields that they have in the groups' records. */
static const dfile_key_t *key_of_groups(const flow_aggregation_t *aggregation, size_t first,
                                        size_t end)
{
    dfile_key_t *key = flow_new_key(aggregation->run, aggregation->formulas->output);
    for (size_t i = first; key != NULL && i < end; i++) {
        dfile_key_part_t part = aggregation->key->parts[i];
        part.field = i;
        if (dfile_key_add(key, part) < 0)
            return NULL;
    }
    return key;
}

static bool has_spellings(const flow_aggregation_t *aggregation)
{
    return aggregation->kept_count < aggregation->key->count;
}

static flow_stream_t *add_pivot(flow_stream_t *input, const flow_aggregation_t *aggregation,
                                flow_columns_t *columns)
{
    const size_t count = aggregation->key->count;
    flow_stream_t *cells = flow_group(input, aggregation, false);
    pivot_t *self = cells != NULL ? flow_add_step(aggregation->run, &kind, &cells, 1) : NULL;
    if (self == NULL || (self->by = key_of_groups(aggregation, 0, count - 1)) == NULL ||
        (self->on = key_of_groups(aggregation, count - 1, count)) == NULL)
        return NULL;
    self->aggregation = aggregation;
    self->columns = columns;
    self->has_arrivals = has_spellings(aggregation);
    self->is_listed = columns->table.count > 0;
    self->step.output.layout = NULL;
    return self->is_listed && lay_out(self) < 0 ? NULL : &self->step.output;
}

flow_stream_t *flow_parse_pivot(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    static const sexpr_rule_t rules[] = {
        {"by", "KEY...", 0, SEXPR_MANY, SEXPR_ATOMS},
        {"on", "FIELD [VALUE...]", 1, SEXPR_MANY, SEXPR_ATOMS | SEXPR_REQUIRED},
        {0},
    };
    flow_run_t *run = input->step->run;
    flow_computed_keys_t keys = {input, .is_shown = true};
    if ((clause = flow_compute_key_clauses(&keys, clause)) == NULL)
        return NULL;
    input = keys.stream;
    sexpr_t head = *clause;
    const sexpr_t *cell = &clause->items[--head.count];
    if (cell->count == 0 || tbox_sexpr_is(cell->items, "on") || tbox_sexpr_is(cell->items, "by")) {
        sexpr_fail(cell, "a pivot ends in an aggregate, such as ( sum $charge )");
        return NULL;
    }
    if (sexpr_check_clauses(&head, 1, rules) < 0)
        return NULL;

    const sexpr_t *on = sexpr_clause(&head, "on");
    dfile_key_t *key = flow_parse_key(input, sexpr_clause(&head, "by"), 1);
    dfile_key_t *field = flow_new_key(run, input->layout);
    flow_aggregation_t *aggregation;
    flow_columns_t *columns;
    if (key == NULL || field == NULL || flow_parse_key_part(field, &on->items[1]) < 0 ||
        dfile_key_add(key, *field->parts) < 0 ||
        (aggregation = flow_aggregation_named(run, key, flow_shown_names(&keys))) == NULL ||
        (has_spellings(aggregation) &&
         flow_aggregate_field(aggregation, (flow_aggregate_t){.function = &flow_arrival}, 0,
                              "(the pivot's arrival)") < 0) ||
        flow_group_formula(aggregation, "(the pivot's cell)", cell) < 0 ||
        (columns = flow_columns_new(run, field)) == NULL)
        return NULL;
    if (on->count > 2)
        input = flow_columns_list(columns, input, on->items + 2, on->count - 2);
    return add_pivot(input, aggregation, columns);
}
