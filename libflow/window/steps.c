/* What the steps of a window have in common, and the one that comes before its sort. */
#include "../plan/node.h"
#include "scan.h"

void *flow_add_window_step(const flow_window_t *window, const flow_kind_t *kind,
                           flow_stream_t *const inputs[], size_t input_count, size_t level,
                           flow_class_t first, flow_class_t last)
{
    for (size_t i = 0; i < input_count; i++)
        if (inputs[i] == NULL)
            return NULL;
    flow_window_step_t *self = flow_add_step(window->run, kind, inputs, input_count);
    if (self == NULL ||
        !(self->operations = flow_allocate(window->run, window->count, sizeof(flow_operation_t *))))
        return NULL;
    self->window = window;
    self->step.rejects_none = true;
    self->step.output.layout = window->formulas->working;
    for (const flow_operation_t *operation = window->operations;
         operation < window->operations + window->count; operation++)
        if (operation->level == level && operation->class >= first && operation->class <= last)
            self->operations[self->count++] = operation;
    return self;
}

void flow_use_operation(flow_stream_t *input, const flow_window_t *window,
                        const flow_operation_t *operation, bool used[])
{
    for (size_t i = 0; i < FLOW_MOST_ARGUMENTS && operation->arguments[i] != NULL; i++)
        input->place_used |= where_expression_uses(operation->arguments[i], used);
    if (operation->class == FLOW_CARRIED || operation->function == FLOW_SHARE)
        used[operation->source] = true;
    if (operation->has_unit || operation->function == FLOW_INTERPOLATE)
        used[window->order->parts->field] = true;
    if (flow_ranks(operation))
        flow_use_key(input, window->order);
}

/* No working field is set twice, so one that the step sets is not needed before it. */
int flow_window_use(flow_step_t *step)
{
    const flow_window_step_t *self = (flow_window_step_t *)step;
    const flow_formulas_t *formulas = self->window->formulas;
    flow_stream_t *input = flow_input(step, step->input_count - 1);
    bool *used = flow_allocate(step->run, formulas->working->count, sizeof *used);
    if (used == NULL)
        return -1;
    for (size_t field = 0; field < step->output.layout->count; field++)
        used[self->is_last ? formulas->shown[field] : field] = step->output.used[field];
    flow_use_key(input, self->window->by);
    for (size_t i = 0; i < self->count; i++) {
        const flow_operation_t *operation = self->operations[i];
        if (operation->class != FLOW_TOTAL)
            flow_use_operation(input, self->window, operation, used);
        input->is_totalled |= operation->function == FLOW_RUNNING_SUM ||
                              operation->aggregate != NULL || operation->class == FLOW_CARRIED;
    }
    for (size_t i = 0; i < self->count; i++)
        memset(used + self->operations[i]->field, false, 1 + self->operations[i]->sets_next_field);
    for (size_t field = 0; field < input->layout->count; field++)
        input->used[field] |= used[field];
    input->place_used |= step->output.place_used;
    input->rest_used |= step->output.rest_used;
    return 0;
}

/* A step that takes the records twice must get the same ones each time. */
static int outline_by_key(const flow_window_step_t *self, flow_node_t *node)
{
    if (node->input_count > 1)
        return 0;
    node->op = FLOW_WINDOW;
    return flow_outline_key(self->step.run, self->window->by, node->inputs[0]->fields, &node->by);
}

/* A window's first working fields are its input's. */
int flow_window_outline(const flow_step_t *step, flow_node_t *node)
{
    const flow_window_step_t *self = (const flow_window_step_t *)step;
    const flow_fields_t before = flow_last_input(node)->fields;
    const size_t own_count = self->window->by->layout->count;
    for (size_t i = 0; i < node->fields.count; i++) {
        const size_t field = self->is_last ? self->window->formulas->shown[i] : i;
        node->fields.ids[i] = field < own_count ? before.ids[field] : 0;
    }
    node->keeps_order = true;
    return outline_by_key(self, node);
}

int flow_window_describe(const flow_step_t *step, tbox_buffer_t *text)
{
    const flow_window_t *window = ((const flow_window_step_t *)step)->window;
    if (flow_describe_key("by", window->by, text) < 0)
        return -1;
    return flow_describe_key("order", window->order, text);
}

/* The values are thrown away. This is so that a bad one is found while its record still has a
 * place, and may still be rejected. */
static int check(flow_step_t *step, flow_work_t *work)
{
    const flow_window_step_t *self = (flow_window_step_t *)step;
    const flow_aggregation_t *totals = self->window->totals[1];
    dfile_vector_t unused;
    if (totals != NULL && flow_aggregation_evaluate(totals, &work->frame) == NULL)
        return -1;
    for (size_t i = 0; i < self->count; i++) {
        const flow_operation_t *operation = self->operations[i];
        if (operation->class == FLOW_TOTAL ||
            (operation->class == FLOW_FORMULA && work->frame.origin->refused == NULL))
            continue;
        if (operation->scanner != NULL) {
            if (flow_scan_prepare(&(flow_scan_t){self->window, operation, .frame = &work->frame}) <
                0)
                return -1;
            continue;
        }
        for (size_t j = 0; j < FLOW_MOST_ARGUMENTS && operation->arguments[j] != NULL; j++)
            if (where_evaluate(operation->arguments[j], &work->frame, &unused) < 0)
                return -1;
    }
    return 0;
}

static int use_for_check(flow_step_t *step)
{
    const flow_window_step_t *self = (flow_window_step_t *)step;
    flow_stream_t *input = flow_input(step, 0);
    for (size_t i = 0; i < self->count; i++)
        flow_use_operation(input, self->window, self->operations[i], input->used);
    return flow_pass_use(step);
}

static int outline_check(const flow_step_t *step, flow_node_t *node)
{
    flow_outline_passing(node);
    return outline_by_key((const flow_window_step_t *)step, node);
}

static const flow_kind_t kind = {
    .name = "window",
    .size = sizeof(flow_window_step_t),
    .outline = outline_check,
    .use = use_for_check,
    .process = check,
};

flow_stream_t *flow_window_check(flow_stream_t *input, const flow_window_t *window)
{
    const dfile_layout_t *layout = input != NULL ? input->layout : NULL;
    flow_window_step_t *self =
        flow_add_window_step(window, &kind, &input, 1, 1, FLOW_TOTAL, FLOW_FORMULA);
    if (self == NULL)
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        if (self->operations[i]->stands_alone)
            self->operations[count++] = self->operations[i];
    self->count = count;
    self->step.rejects_none = false;
    self->step.label = "check";
    self->step.output.layout = layout;
    return &self->step.output;
}
