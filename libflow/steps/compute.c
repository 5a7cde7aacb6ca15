/* The compute step sets fields to the values of expressions. */
#include "../language/syntax.h"
#include "../plan/node.h"
#include "flow/steps.h"

typedef struct {
    const where_expression_t *expression;
    size_t field;
} assignment_t;

typedef struct {
    flow_step_t step;
    assignment_t *assignments;
    const flow_assignment_t *texts; /* for the planner, if they are a flow's; or NULL */
    size_t count;
} compute_t;

/* From the last to the first: a field that is set is not needed before that, unless it is read. */
static int use(flow_step_t *step)
{
    const compute_t *self = (compute_t *)step;
    flow_stream_t *input = flow_input(step, 0);
    const size_t count = step->output.layout->count;
    bool *used = flow_allocate(step->run, count, sizeof *used);
    if (used == NULL)
        return -1;
    memcpy(used, step->output.used, count * sizeof *used);
    for (size_t i = self->count; i-- > 0;) {
        used[self->assignments[i].field] = false;
        input->place_used |= where_expression_uses(self->assignments[i].expression, used);
    }
    for (size_t field = 0; field < input->layout->count; field++)
        input->used[field] |= used[field];
    input->place_used |= step->output.place_used;
    input->rest_used |= step->output.rest_used;
    return 0;
}

/* Expressions share their repeated calls, as far as one that sets an old field. */
static int start(flow_step_t *step)
{
    const compute_t *self = (compute_t *)step;
    const where_expression_t **expressions =
        flow_allocate(step->run, self->count, sizeof *expressions);
    if (expressions == NULL)
        return -1;
    size_t field_count = flow_input(step, 0)->layout->count;
    for (size_t i = 0, count = 0; i < self->count; i++) {
        const bool is_new = self->assignments[i].field == field_count;
        expressions[count++] = self->assignments[i].expression;
        field_count += is_new;
        if (is_new && i + 1 < self->count)
            continue;
        if (count > 1 && where_share(expressions, count) < 0)
            return -1;
        count = 0;
    }
    return 0;
}

static int assign(flow_step_t *step, flow_work_t *work)
{
    const compute_t *self = (compute_t *)step;
    dfile_frame_t *frame = &work->frame;
    const dfile_layout_t *layout = frame->layout;
    if (flow_widen(frame, step->output.layout) < 0)
        return -1;
    frame->layout = layout;
    where_memos_t *memos = NULL;
    for (const assignment_t *next = self->assignments; next < self->assignments + self->count;
         next++) {
        dfile_vector_t value;
        if (where_evaluate_shared(next->expression, frame, &memos, &value) < 0)
            return -1;
        frame->vectors[next->field] = value;
        frame->layout = step->output.layout;
    }
    return 0;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    const compute_t *self = (const compute_t *)step;
    for (size_t i = 0; i < self->count; i++)
        if (tbox_buffer_format(text, " %s",
                               step->output.layout->names[self->assignments[i].field]) < 0)
            return -1;
    return 0;
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    const compute_t *self = (const compute_t *)step;
    flow_outline_passing(node);
    node->op = FLOW_COMPUTE;
    node->sees_order = false;
    node->assignments = self->texts;
    node->assignment_count = self->texts != NULL ? self->count : 0;
    for (const assignment_t *each = self->assignments; each < self->assignments + self->count;
         each++) {
        node->fields.ids[each->field] = 0;
        node->sees_order |= where_expression_uses(each->expression, NULL);
        node->is_barrier |= where_expression_calls_out(each->expression);
    }
    return 0;
}

static const flow_kind_t kind = {
    .name = "compute",
    .size = sizeof(compute_t),
    .outline = outline,
    .use = use,
    .start = start,
    .process = assign,
    .describe = describe,
};

/* There is one layout, which changes as the fields are set. An expression keeps the types that its
 * fields had when it was compiled. */
static int bind(compute_t *self, flow_assignment_t wanted, dfile_layout_t **own)
{
    flow_run_t *run = self->step.run;
    const dfile_layout_t *before = self->step.output.layout;
    const tbox_slice_t name = tbox_slice_of(wanted.name);
    const where_expression_t *expression =
        flow_new_expression(run, wanted.expression, (where_scope_t){.layout = before}, WHERE_VALUE);
    if (expression == NULL)
        return -1;
    self->step.growth += where_expression_size(expression);
    const ssize_t old = dfile_layout_find(before, name);
    if (*own == NULL &&
        ((*own = flow_new_layout(run, before)) == NULL || dfile_layout_add_all(*own, before) < 0))
        return -1;

    dfile_type_t type = where_expression_type(expression);
    type.invented = old >= 0 ? before->types[old].invented : 0;
    type.nesting = old >= 0 ? before->types[old].nesting : 0;
    if (old >= 0)
        (*own)->types[old] = type;
    else if (dfile_layout_add_typed(*own, name, type) < 0)
        return -1;
    self->assignments[self->count++] =
        (assignment_t){expression, old >= 0 ? (size_t)old : (*own)->count - 1};
    self->step.output.layout = *own;
    return 0;
}

flow_stream_t *flow_compute(flow_stream_t *input, const flow_assignment_t assignments[],
                            size_t count)
{
    compute_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL ||
        !(self->assignments = flow_allocate(self->step.run, count, sizeof *self->assignments)))
        return NULL;
    dfile_layout_t *own = NULL;
    for (size_t i = 0; i < count; i++)
        if (bind(self, assignments[i], &own) < 0)
            return NULL;
    return &self->step.output;
}

int flow_parse_assignment(const sexpr_t *pair, flow_assignment_t *assignment)
{
    if (pair->count != 2)
        return sexpr_fail(pair,
                          "expected ( NAME EXPRESSION ), such as ( total ( * $qty $price ) )");
    *assignment = (flow_assignment_t){flow_parse_name(&pair->items[0]), &pair->items[1]};
    return assignment->name != NULL ? 0 : -1;
}

flow_stream_t *flow_parse_compute(flow_parser_t *parser, const sexpr_t *clause,
                                  flow_stream_t *input)
{
    (void)parser;
    const size_t count = clause->count - 1;
    flow_assignment_t *assignments = flow_allocate(input->step->run, count, sizeof *assignments);
    for (size_t i = 0; i < count; i++)
        if (assignments == NULL ||
            flow_parse_assignment(&clause->items[i + 1], &assignments[i]) < 0)
            return NULL;
    flow_stream_t *output = flow_compute(input, assignments, count);
    if (output == NULL)
        return NULL;
    compute_t *self = (compute_t *)output->step;
    for (size_t i = 0; i < count; i++)
        if (!where_expression_is_as_kept(self->assignments[i].expression))
            assignments[i].expression = NULL;
    self->texts = assignments;
    return output;
}
