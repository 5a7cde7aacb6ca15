/* The unpivot step turns fields into records: each has the other fields, a name and a value. */
#include "../language/syntax.h"
#include "copying.h"

typedef struct {
    flow_copying_t base;
    size_t *turned, turned_count; /* fields of the input */
} unpivot_t;

static int use(flow_step_t *step)
{
    const unpivot_t *self = (unpivot_t *)step;
    for (size_t i = 0; i < self->turned_count; i++)
        flow_input(step, 0)->used[self->turned[i]] = true;
    return flow_copying_use(step);
}

static int print_turned(flow_step_t *step, flow_work_t *work)
{
    const unpivot_t *self = (unpivot_t *)step;
    for (size_t i = 0; i < self->turned_count; i++)
        if (dfile_vector_print(&work->frame.vectors[self->turned[i]], &work->frame) < 0)
            return -1;
    return 0;
}

static int copy(flow_step_t *step, flow_work_t *work, uint32_t row, uint64_t *cursor,
                dfile_builder_t *values)
{
    const unpivot_t *self = (unpivot_t *)step;
    if (*cursor == self->turned_count)
        return 0;
    const size_t field = self->turned[(*cursor)++];
    const tbox_slice_t value = dfile_text_at(work->frame.vectors[field].texts, row);
    if (dfile_builder_add(values, tbox_slice_of(work->frame.layout->names[field])) < 0 ||
        dfile_builder_add_indicated(values, value,
                                    dfile_indicator(&work->frame.layout->types[field], value)) < 0)
        return -1;
    return 1;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, print_turned) < 0 ||
        flow_add_copying_stages(pipeline) < 0)
        return -1;
    return FLOW_PASSES;
}

static const flow_kind_t kind = {
    .name = "unpivot",
    .size = sizeof(unpivot_t),
    .state_size = sizeof(flow_copies_t),
    .outline = flow_copying_outline,
    .use = use,
    .consume = consume,
    .free_state = flow_copies_free,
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
        if (self->base.repeated[field])
            return sexpr_fail(word, "the field %s is named twice", from->names[field]);
        self->base.repeated[self->turned[self->turned_count++] = (size_t)field] = true;
    }
    for (size_t field = 0; field < from->count; field++)
        if (!self->base.repeated[field])
            self->base.sources[self->base.source_count++] = field;
    memset(self->base.repeated, false, from->count);
    return 0;
}

static int lay_out(const unpivot_t *self, const sexpr_t *clause, const dfile_layout_t *from,
                   dfile_layout_t *to)
{
    dfile_type_t type = from->types[self->turned[0]];
    type.invented = 0;
    for (size_t i = 1; i < self->turned_count; i++)
        if (flow_merge_types(self->base.step.run, &type, from->types[self->turned[i]]) < 0)
            return -1;
    for (size_t i = 0; i < self->base.source_count; i++)
        if (flow_copy_field(to, NULL, from, self->base.sources[i]) < 0)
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
    unpivot_t *self = flow_add_copying(input, &kind, copy);
    dfile_layout_t *to = flow_new_layout(run, from);
    if (self == NULL || to == NULL ||
        (self->turned = flow_allocate(run, from->count, sizeof *self->turned)) == NULL ||
        find_turned(self, clause, from) < 0 || lay_out(self, clause, from, to) < 0)
        return NULL;
    self->base.first_new = self->base.source_count;
    self->base.new_count = 2;
    self->base.step.output.layout = to;
    return &self->base.step.output;
}
