/* From the steps as they were bound to the logical plan. */
#include "../execution/state.h"
#include "plan.h"

static int add_root(flow_plan_t *plan, flow_node_t *node)
{
    if (node == NULL || TBOX_RESERVE(plan->roots, plan->root_capacity, plan->root_count + 1) < 0)
        return -1;
    plan->roots[plan->root_count++] = node;
    return 0;
}

static flow_id_t add_field(flow_plan_t *plan, flow_field_t field)
{
    if (TBOX_RESERVE(plan->fields, plan->field_capacity, plan->field_count + 1) < 0)
        return 0;
    plan->fields[plan->field_count] = field;
    return (flow_id_t)plan->field_count++;
}

static int start_fields(flow_plan_t *plan, flow_node_t *node, size_t count)
{
    node->fields = (flow_fields_t){flow_allocate(plan->run, count, sizeof(flow_id_t)), count};
    return node->fields.ids != NULL ? 0 : -1;
}

static int number_new_fields(flow_plan_t *plan, flow_node_t *node, const dfile_layout_t *layout)
{
    for (size_t i = 0; i < node->fields.count; i++)
        if (node->fields.ids[i] == 0 &&
            !(node->fields.ids[i] =
                  add_field(plan, (flow_field_t){layout->names[i], layout->types[i], .field = i})))
            return -1;
    return 0;
}

/* A read's fields lead back to their file, and may be in a known order. */
static int trace_to_source(flow_plan_t *plan, flow_node_t *read)
{
    flow_run_t *run = plan->run;
    flow_source_t *source =
        flow_allocate(run, 1, sizeof *source + read->fields.count * sizeof *source->columns);
    if (source == NULL)
        return -1;
    flow_input_t *input = source->input = read->input;
    for (size_t i = 0; i < read->fields.count; i++)
        plan->fields[read->fields.ids[i]].source = source;
    if (input->order == NULL || input->is_ordered_by_file)
        return 0;
    return flow_outline_key(run, input->order, read->fields, &read->key);
}

/* A stream may be joined with itself, so each of its branches has ids of its own. */
static flow_node_t *branch_from(flow_plan_t *plan, flow_node_t *fork)
{
    flow_node_t *branch = flow_node_new(plan, FLOW_BRANCH, &fork, 1, NULL);
    if (branch == NULL || start_fields(plan, branch, fork->fields.count) < 0)
        return NULL;
    for (size_t i = 0; i < fork->fields.count; i++)
        if ((branch->fields.ids[i] = add_field(plan, plan->fields[fork->fields.ids[i]])) == 0)
            return NULL;
    return branch;
}

/* Notes the node for the stream's consumers to find; or, if it has none, ends it. */
static int finish_stream(flow_plan_t *plan, flow_stream_t *stream, flow_node_t *node)
{
    if (stream->edges == NULL)
        return add_root(plan, flow_node_new(plan, FLOW_END, &node, 1, NULL));
    stream->node =
        stream->edges->next != NULL ? flow_node_new(plan, FLOW_FORK, &node, 1, NULL) : node;
    return stream->node != NULL ? 0 : -1;
}

/* A stream of a step that was planned earlier, before the data showed what fields it has. */
static int adopt(flow_plan_t *plan, flow_stream_t *stream)
{
    flow_node_t *node = flow_node_new(plan, FLOW_OTHER, NULL, 0, NULL);
    if (node == NULL || start_fields(plan, node, stream->layout->count) < 0 ||
        number_new_fields(plan, node, stream->layout) < 0)
        return -1;
    node->stream = stream;
    return finish_stream(plan, stream, node);
}

static int take_inputs(flow_plan_t *plan, flow_node_t *node, const flow_step_t *step)
{
    node->input_count = step->input_count;
    if ((node->inputs = flow_allocate(plan->run, step->input_count, sizeof *node->inputs)) == NULL)
        return -1;
    for (size_t i = 0; i < step->input_count; i++) {
        flow_stream_t *stream = flow_input(step, i);
        if (stream->node == NULL && adopt(plan, stream) < 0)
            return -1;
        node->inputs[i] =
            stream->node->op == FLOW_FORK ? branch_from(plan, stream->node) : stream->node;
        if (node->inputs[i] == NULL)
            return -1;
    }
    return 0;
}

static int add_diverted(flow_plan_t *plan, flow_node_t *node, flow_stream_t *stream)
{
    flow_node_t *diverted = flow_node_new(plan, FLOW_DIVERTED, &node, 1, NULL);
    if (diverted == NULL || start_fields(plan, diverted, stream->layout->count) < 0 ||
        number_new_fields(plan, diverted, stream->layout) < 0)
        return -1;
    diverted->keeps_order = false;
    return finish_stream(plan, stream, diverted);
}

/* A step that is postponed feeds steps that are not known yet. */
static int add_step(flow_plan_t *plan, flow_step_t *step)
{
    const dfile_layout_t *layout = step->output.layout;
    flow_node_t *node = flow_allocate(plan->run, 1, sizeof *node);
    if (node == NULL)
        return -1;
    *node = (flow_node_t){FLOW_OTHER, .step = step, .written = step, .sees_order = true};
    if (take_inputs(plan, node, step) < 0 ||
        start_fields(plan, node, layout != NULL ? layout->count : 0) < 0 ||
        (step->kind->outline != NULL && !step->postponed && step->kind->outline(step, node) < 0) ||
        (layout != NULL && number_new_fields(plan, node, layout) < 0) ||
        (node->op == FLOW_READ && trace_to_source(plan, node) < 0))
        return -1;
    node->is_barrier |= step->diverted.edges != NULL || step->postponed ||
                        (step->sees_all && node->op == FLOW_OTHER) ||
                        (plan->takes_rejects && flow_can_fail(plan, node));
    if ((node->is_barrier && add_root(plan, node) < 0) ||
        finish_stream(plan, &step->output, node) < 0)
        return -1;
    return step->diverted.edges != NULL ? add_diverted(plan, node, &step->diverted) : 0;
}

int flow_plan_build(flow_plan_t *plan, flow_run_t *run)
{
    *plan = (flow_plan_t){run, .field_count = 1, .takes_rejects = flow_takes_rejects(run)};
    for (size_t i = 0; i < run->step_count; i++) {
        flow_step_t *step = run->steps[i];
        step->output.node = step->diverted.node = NULL;
        if (step->prepared)
            plan->first_step = i + 1;
    }
    for (size_t i = plan->first_step; i < run->step_count; i++)
        if (add_step(plan, run->steps[i]) < 0)
            return flow_fail_in(run->steps[i]);
    return 0;
}

void flow_plan_free(flow_plan_t *plan)
{
    for (size_t id = 1; id < plan->field_count; id++)
        if (plan->fields[id].source != NULL)
            dfile_preview_free(&plan->fields[id].source->preview);
    free(plan->fields);
    free(plan->roots);
    free(plan->nodes);
}
