/* From the logical plan back to steps. A node that no pass has changed keeps the step that it was
 * bound as, since the fields in its slots are as they were; that is only connected afresh. */
#include "../execution/state.h"
#include "../group/group.h"
#include "../join/merge.h"
#include "../steps/read.h"
#include "../steps/unique.h"
#include "plan.h"

static void disconnect(const flow_step_t *step)
{
    for (flow_edge_t *edge = step->inputs; edge < step->inputs + step->input_count; edge++) {
        flow_edge_t **link = &edge->stream->edges;
        while (*link != edge)
            link = &(*link)->next;
        *link = edge->next;
    }
}

static flow_stream_t *reconnect(flow_run_t *run, const flow_node_t *node)
{
    flow_step_t *step = node->step;
    if (TBOX_RESERVE(run->steps, run->step_capacity, run->step_count + 1) < 0)
        return NULL;
    run->steps[run->step_count++] = step;
    for (size_t i = 0; i < step->input_count; i++)
        flow_connect(&step->inputs[i], node->inputs[i]->stream);
    return &step->output;
}

static dfile_key_t *lower_key(flow_run_t *run, flow_node_key_t from, const flow_node_t *input)
{
    dfile_key_t *key = flow_new_key(run, input->stream->layout);
    for (size_t i = 0; key != NULL && i < from.count; i++) {
        dfile_key_part_t part = from.parts[i];
        part.field = (size_t)flow_find_id(input->fields, from.ids[i]);
        if (dfile_key_add(key, part) < 0)
            return NULL;
        key->parts[i] = part; /* its method is settled */
    }
    return key;
}

static flow_stream_t *lower_filter(flow_run_t *run, const flow_node_t *node)
{
    const flow_filter_t *filter = &node->filter;
    sexpr_t *texts = flow_allocate(run, filter->count, sizeof *texts);
    if (texts == NULL)
        return NULL;
    for (size_t i = 0; i < filter->count; i++)
        texts[i] = *filter->terms[i].text;
    const sexpr_t *text = flow_filter_combine(run, "and", texts, filter->count);
    return flow_filter(node->inputs[0]->stream, text,
                       flow_filter_compile(run, filter, text, node->fields, filter->is_tentative));
}

static flow_stream_t *lower_projection(flow_run_t *run, const flow_node_t *node)
{
    flow_choice_t *choices = flow_allocate(run, node->fields.count, sizeof *choices);
    if (choices == NULL)
        return NULL;
    for (size_t i = 0; i < node->fields.count; i++)
        choices[i] =
            (flow_choice_t){node->layout->names[i],
                            (size_t)flow_find_id(node->inputs[0]->fields, node->fields.ids[i])};
    return flow_choose(node->inputs[0]->stream, choices, node->fields.count);
}

/* Every field of the side is copied, which costs nothing unless it is used. One whose name is taken
 * gets its id after that. */
static flow_stream_t *lower_join(flow_run_t *run, const flow_node_t *node)
{
    const flow_node_t *side = node->inputs[FLOW_SIDE], *input = node->inputs[FLOW_INPUT];
    flow_choice_t *copies = flow_allocate(run, side->fields.count, sizeof *copies);
    const flow_join_t join = {.input_key = lower_key(run, node->keys[FLOW_INPUT], input),
                              .side_key = lower_key(run, node->keys[FLOW_SIDE], side),
                              .empty_keys = node->join.empty_keys,
                              .refuses_near_matches = node->join.refuses_near_matches,
                              .copies = copies,
                              .copy_count = side->fields.count};
    if (copies == NULL || join.input_key == NULL || join.side_key == NULL)
        return NULL;
    for (size_t i = 0; i < side->fields.count; i++) {
        const char *name = side->stream->layout->names[i];
        copies[i].field = i;
        if (dfile_layout_find(input->stream->layout, tbox_slice_of(name)) >= 0 &&
            !(copies[i].name = flow_format(run, "%s#%u", name, side->fields.ids[i])))
            return NULL;
    }
    flow_stream_t *output = flow_join(input->stream, side->stream, &join);
    if (output != NULL)
        output->step->hides_totals = node->hides_totals;
    return output;
}

/* The join's key, and then any further parts of the order that the side was declared to have. */
static int check_side_order(flow_run_t *run, flow_input_t *side, const dfile_key_t *key)
{
    const dfile_key_t *declared = side->order;
    dfile_key_t *order = flow_new_key(run, key->layout);
    for (size_t i = 0; order != NULL && i < declared->count; i++) {
        const dfile_key_part_t part = (i < key->count ? key : declared)->parts[i];
        if (dfile_key_add(order, part) < 0)
            return -1;
        order->parts[i] = part; /* its method is settled */
    }
    return (side->order = order) != NULL ? 0 : -1;
}

/* The side is not a step: the join reads it for itself. */
static flow_stream_t *lower_merge_join(flow_run_t *run, const flow_node_t *node)
{
    if (check_side_order(run, node->input, node->join.side_key) < 0)
        return NULL;
    flow_stream_t *output = flow_merge_join(node->inputs[0]->stream, node->input, &node->join);
    if (output != NULL && node->written != NULL)
        output->step->label = node->written->label;
    return output;
}

static flow_stream_t *lower_node(flow_run_t *run, const flow_node_t *node)
{
    if (node->step != NULL)
        return reconnect(run, node);
    if (node->op == FLOW_READ)
        return flow_read(run, node->input);
    const flow_node_t *input = flow_last_input(node);
    switch (node->op) {
    case FLOW_FILTER:
        return lower_filter(run, node);
    case FLOW_PROJECT:
        return lower_projection(run, node);
    case FLOW_TOP:
        return flow_top(input->stream, node->limit, lower_key(run, node->by, input),
                        lower_key(run, node->key, input));
    case FLOW_UNIQUE:
        return flow_unique_sorted(input->stream, lower_key(run, node->by, input), node->keeps_last);
    case FLOW_GROUP:
        return flow_group(input->stream, node->aggregation, node->streams);
    case FLOW_JOIN:
        return lower_join(run, node);
    case FLOW_MERGE_JOIN:
        return lower_merge_join(run, node);
    case FLOW_SIFT:
        return flow_sift(
            input->stream, lower_key(run, node->keys[FLOW_INPUT], input), (*node->source)->stream,
            lower_key(run, node->keys[FLOW_SIDE], *node->source), (*node->source)->records);
    case FLOW_DIVERTED:
        return &input->stream->step->diverted;
    default:
        return input->stream;
    }
}

static int rewire(flow_plan_t *plan)
{
    flow_run_t *run = plan->run;
    const size_t count = run->step_count - plan->first_step;
    flow_step_t **bound = flow_allocate(run, count, sizeof *bound);
    if (bound == NULL)
        return -1;
    memcpy(bound, run->steps + plan->first_step, count * sizeof *bound);
    for (size_t i = 0; i < count; i++)
        disconnect(bound[i]);
    run->step_count = plan->first_step;
    int status = 0;
    for (size_t i = 0; i < plan->node_count && status == 0; i++) {
        flow_node_t *node = plan->nodes[i];
        run->title = node->written != NULL ? node->written->title : NULL;
        run->line = node->written != NULL ? node->written->line : 0;
        if (node->stream == NULL && (node->stream = lower_node(run, node)) == NULL)
            status = -1;
    }
    run->title = NULL;
    run->line = 0;
    return status;
}

static flow_disturbance_t disturbance_of(const flow_plan_t *plan, const flow_node_t *node)
{
    if (!plan->can_recheck || node->is_barrier)
        return FLOW_UNDISTURBED;
    return node->step == NULL                                             ? FLOW_REORDERED
           : node->inputs[FLOW_SIDE]->is_narrowed && node->has_sound_keys ? FLOW_SIDE_NARROWED
                                                                          : FLOW_UNDISTURBED;
}

int flow_plan_lower(flow_plan_t *plan)
{
    if (plan->is_changed && rewire(plan) < 0)
        return -1;
    for (size_t i = 0; i < plan->node_count; i++) {
        const flow_node_t *node = plan->nodes[i];
        flow_step_t *step =
            plan->is_changed && node->stream != NULL ? node->stream->step : node->step;
        if (step != NULL && node->op == FLOW_JOIN)
            step->disturbance = disturbance_of(plan, node);
        if (node->is_merged)
            flow_leave_to_merge(node->stream);
        if (step != NULL && node->op == FLOW_READ)
            flow_set_conditions(step, node->conditions);
        if (step != NULL && node->note != NULL)
            step->note = node->note;
        if (step != NULL && node->op < FLOW_FORK && plan->has_estimates)
            step->estimate = node->records;
    }
    return 0;
}
