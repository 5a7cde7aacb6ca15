/* Has a step that sorts merge the dfiles that are in its order already, and so hold none of their
 * records.
 *
 *     read jan:sorted=account feb:sorted=account       read jan, and feb, for the merge
 *     sort account                                     sort merging, by account
 *
 * The reads stay in the plan, to say which fields are used, but give no frames: the step takes
 * their readers, and reads them side by side (steps/read.h). */
#include "plan.h"

/* A merge cannot reject a record whose key or output is bad. So where rejects are taken, it is only
 * for an order that was declared with the step's own key, as a classic tool's is. */
static int is_in_order(flow_plan_t *plan, const flow_node_t *read, flow_node_key_t key)
{
    const dfile_key_t *declared = read->op == FLOW_READ ? read->input->order : NULL;
    if (declared == NULL || read->step == NULL ||
        (plan->takes_rejects && declared->parts != key.parts))
        return 0;
    flow_node_key_t order;
    if (flow_outline_key(plan->run, declared, read->fields, &order) < 0)
        return -1;
    return flow_order_starts_with(order, key);
}

/* Gives `own` the ids that one input of a stack has for the key. Returns false if it lacks one. */
static bool translate(const flow_node_t *stack, size_t input, flow_node_key_t key, flow_id_t own[])
{
    const flow_fields_t fields = stack->inputs[input]->fields;
    for (size_t i = 0; i < key.count; i++) {
        size_t field = 0;
        while (field < fields.count && stack->fields.ids[stack->places[input][field]] != key.ids[i])
            field++;
        if (field == fields.count)
            return false;
        own[i] = fields.ids[field];
    }
    return true;
}

static int are_all_in_order(flow_plan_t *plan, const flow_node_t *stack, flow_node_key_t key)
{
    flow_node_key_t own = key;
    int status = (own.ids = flow_allocate(plan->run, key.count, sizeof *own.ids)) != NULL ? 1 : -1;
    for (size_t i = 0; i < stack->input_count && status > 0; i++)
        status = translate(stack, i, key, own.ids) ? is_in_order(plan, stack->inputs[i], own) : 0;
    return status;
}

static int try_merge(flow_plan_t *plan, flow_node_t *node, size_t input)
{
    flow_node_t *below = node->inputs[input];
    const bool is_stack = below->op == FLOW_STACK;
    const int status =
        (is_stack ? are_all_in_order : is_in_order)(plan, below, node->sort_keys[input]);
    if (status <= 0)
        return status;
    below->is_merged = !is_stack;
    for (size_t i = 0; i < below->input_count; i++)
        below->inputs[i]->is_merged = true;
    return flow_node_note(plan, below, "merged, as %s in the order of the sort",
                          is_stack ? "each input is" : "it is");
}

int flow_merge_reads(flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        if (node->sort_keys == NULL || node->step == NULL || node->may_fail_late)
            continue;
        for (size_t input = 0; input < node->input_count; input++)
            if (try_merge(plan, node, input) < 0)
                return -1;
    }
    return 0;
}
