/* The steps that choose, order and name fields: keep, drop and rename. They copy nothing. */
#include "../language/syntax.h"
#include "../plan/node.h"
#include "flow/steps.h"

typedef struct {
    flow_step_t step;
    size_t *fields;  /* of the input, for each of the output's */
    bool keeps_rest; /* the fields that go on were not named one by one */
} choose_t;

static int use(flow_step_t *step)
{
    const choose_t *self = (choose_t *)step;
    flow_stream_t *input = flow_input(step, 0);
    for (size_t i = 0; i < step->output.layout->count; i++)
        input->used[self->fields[i]] |= step->output.used[i];
    input->place_used |= step->output.place_used;
    input->rest_used |= self->keeps_rest && step->output.rest_used;
    return 0;
}

static int arrange(flow_step_t *step, flow_work_t *work)
{
    const size_t *fields = ((choose_t *)step)->fields;
    const dfile_vector_t *before = work->frame.vectors;
    if (flow_widen(&work->frame, step->output.layout) < 0)
        return -1;
    for (size_t i = 0; i < step->output.layout->count; i++)
        work->frame.vectors[i] = before[fields[i]];
    return 0;
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    for (size_t i = 0; i < node->fields.count; i++)
        node->fields.ids[i] = node->inputs[0]->fields.ids[((const choose_t *)step)->fields[i]];
    node->op = FLOW_PROJECT;
    node->keeps_order = true;
    node->sees_order = false;
    return 0;
}

#define CHOOSING_KIND(word)                                                          \
    {                                                                                \
        (word), sizeof(choose_t), .use = use, .outline = outline, .process = arrange \
    }

static const flow_kind_t keep_kind = CHOOSING_KIND("keep"), drop_kind = CHOOSING_KIND("drop"),
                         rename_kind = CHOOSING_KIND("rename");

static flow_stream_t *choose(const flow_kind_t *kind, flow_stream_t *input,
                             const flow_choice_t choices[], size_t count)
{
    flow_run_t *run = input->step->run;
    choose_t *self = flow_add_step(run, kind, &input, 1);
    dfile_layout_t *layout = flow_new_layout(run, input->layout);
    if (self == NULL || layout == NULL ||
        (self->fields = flow_allocate(run, count, sizeof *self->fields)) == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        self->fields[i] = choices[i].field;
        if (flow_copy_field(layout, choices[i].name, input->layout, choices[i].field) < 0)
            return NULL;
    }
    self->keeps_rest = kind != &keep_kind;
    self->step.output.layout = layout;
    return &self->step.output;
}

flow_stream_t *flow_choose(flow_stream_t *input, const flow_choice_t choices[], size_t count)
{
    return input != NULL ? choose(&keep_kind, input, choices, count) : NULL;
}

flow_stream_t *flow_parse_keep(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    const size_t count = clause->count - 1;
    flow_choice_t *choices = flow_allocate(input->step->run, count, sizeof *choices);
    for (size_t i = 0; i < count; i++) {
        const ssize_t field = flow_parse_field(input->layout, &clause->items[i + 1]);
        if (choices == NULL || field < 0)
            return NULL;
        choices[i].field = (size_t)field;
    }
    return flow_choose(input, choices, count);
}

static flow_choice_t *choose_all(const flow_stream_t *input)
{
    flow_choice_t *choices = flow_allocate(input->step->run, input->layout->count, sizeof *choices);
    for (size_t field = 0; choices != NULL && field < input->layout->count; field++)
        choices[field].field = field;
    return choices;
}

flow_stream_t *flow_parse_drop(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    const size_t dropped = SIZE_MAX;
    flow_choice_t *choices = choose_all(input);
    if (choices == NULL)
        return NULL;
    for (size_t i = 1; i < clause->count; i++) {
        const ssize_t field = flow_parse_unused_field(input->layout, &clause->items[i]);
        if (field < 0)
            return NULL;
        choices[field].field = dropped;
    }
    size_t count = 0;
    for (size_t field = 0; field < input->layout->count; field++)
        if (choices[field].field != dropped)
            choices[count++] = choices[field];
    if (count > 0)
        return choose(&drop_kind, input, choices, count);
    sexpr_fail(clause, "this drops every field");
    return NULL;
}

static int rename_field(const dfile_layout_t *layout, const sexpr_t *pair, flow_choice_t choices[])
{
    if (pair->count != 2)
        return sexpr_fail(pair, "expected ( NEW OLD )");
    const ssize_t field = flow_parse_field(layout, &pair->items[1]);
    if (field < 0 && pair->items->text != NULL &&
        dfile_layout_find(layout, tbox_slice_of(pair->items->text)) >= 0)
        return tbox_fail_remedy("the new name comes first, as in ( NEW OLD )");
    if (field < 0)
        return -1;
    if (choices[field].name != NULL)
        return sexpr_fail(pair, "the field %s is renamed twice; copy it with ( compute )",
                          layout->names[field]);
    return (choices[field].name = flow_parse_name(&pair->items[0])) != NULL ? 0 : -1;
}

/* All the names change at once, so two fields can be swapped. */
flow_stream_t *flow_parse_rename(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    flow_choice_t *choices = choose_all(input);
    for (size_t i = 1; i < clause->count; i++)
        if (choices == NULL || rename_field(input->layout, &clause->items[i], choices) < 0)
            return NULL;
    return choose(&rename_kind, input, choices, input->layout->count);
}
