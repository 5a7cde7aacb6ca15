/* A plan's properties. The order of a node's records, and their number, come from below. Whether
 * anything can see that order comes from above. */
#include "plan.h"

static int list(flow_plan_t *plan, flow_node_t *node)
{
    if (node->visit == plan->visit)
        return 0;
    node->visit = plan->visit;
    if (node->source != NULL && list(plan, *node->source) < 0)
        return -1;
    for (size_t i = 0; i < node->input_count; i++)
        if (list(plan, node->inputs[i]) < 0)
            return -1;
    if (TBOX_RESERVE(plan->nodes, plan->node_capacity, plan->node_count + 1) < 0)
        return -1;
    plan->nodes[plan->node_count++] = node;
    node->is_order_seen = node->may_stop_early = node->may_fail_late = false;
    return 0;
}

/* A branch knows the fields by other ids, and has none for one that was dropped. */
static int rename_order(flow_plan_t *plan, flow_node_t *branch)
{
    const flow_node_t *fork = branch->inputs[0];
    flow_node_key_t *order = &branch->order;
    *order = (flow_node_key_t){flow_allocate(plan->run, fork->order.count, sizeof(flow_id_t)),
                               fork->order.parts, 0};
    if (order->ids == NULL)
        return -1;
    for (ssize_t field; order->count < fork->order.count &&
                        (field = flow_find_id(fork->fields, fork->order.ids[order->count])) >= 0;)
        order->ids[order->count++] = branch->fields.ids[field];
    return 0;
}

static int derive_order(flow_plan_t *plan, flow_node_t *node)
{
    if (node->op == FLOW_BRANCH)
        return rename_order(plan, node);
    node->order =
        node->keeps_order && node->input_count > 0 ? flow_last_input(node)->order : node->key;
    return 0;
}

/* Values that are all numbers, or all times, are in order by value too. A key that ranks has a
 * check to make, unless the order's has made it. */
static bool serves(dfile_key_part_t order, dfile_key_part_t wanted)
{
    if (wanted.method != DFILE_BY_VALUE)
        return order.method == wanted.method;
    return order.method == DFILE_BY_NUMBER || order.method == DFILE_BY_TIME ||
           (order.method == DFILE_BY_VALUE && (order.ranks || !wanted.ranks));
}

bool flow_order_starts_with(flow_node_key_t order, flow_node_key_t key)
{
    for (size_t i = 0; i < key.count; i++)
        if (i == order.count || order.ids[i] != key.ids[i] ||
            order.parts[i].descending != key.parts[i].descending ||
            !serves(order.parts[i], key.parts[i]))
            return false;
    return true;
}

static bool is_narrowed(const flow_node_t *node)
{
    for (size_t i = 0; i < node->input_count && !node->is_barrier; i++)
        if (node->inputs[i]->is_narrowed)
            return true;
    return node->op == FLOW_SIFT || node->filter.is_tentative;
}

/* A group's result has an order of its own. A sort's shows the order of its ties. */
static bool passes_order_up(const flow_node_t *node, size_t input)
{
    if (node->op == FLOW_JOIN && input == FLOW_SIDE)
        return node->join.mode != FLOW_SEMI && node->join.mode != FLOW_ANTI;
    return node->op != FLOW_GROUP && node->op != FLOW_DIVERTED;
}

static bool sees_order_of(const flow_node_t *node, size_t input)
{
    if (node->op == FLOW_JOIN && input == FLOW_SIDE && node->join.choice != FLOW_EVERY_MATCH)
        return true;
    return node->sees_order || node->is_barrier ||
           (node->is_order_seen && passes_order_up(node, input));
}

static bool holds_all_of(const flow_node_t *node, size_t input)
{
    return node->op == FLOW_SORT || node->op == FLOW_TOP || node->op == FLOW_GROUP ||
           (node->op == FLOW_JOIN && input == FLOW_SIDE);
}

int flow_plan_derive(flow_plan_t *plan)
{
    plan->visit++;
    plan->node_count = 0;
    for (size_t i = 0; i < plan->root_count; i++)
        if (list(plan, plan->roots[i]) < 0)
            return -1;
    for (size_t i = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        node->is_narrowed = is_narrowed(node);
        if (derive_order(plan, node) < 0 || (plan->has_estimates && flow_estimate(plan, node) < 0))
            return -1;
    }
    for (size_t i = plan->node_count; i-- > 0;) {
        const flow_node_t *node = plan->nodes[i];
        for (size_t input = 0; input < node->input_count; input++) {
            flow_node_t *below = node->inputs[input];
            const bool passes_stop = node->may_stop_early && !holds_all_of(node, input);
            below->is_order_seen |= sees_order_of(node, input);
            below->may_stop_early |= node->op == FLOW_LIMIT || passes_stop;
            below->may_fail_late |= passes_stop && (node->may_fail_late || node->op == FLOW_JOIN ||
                                                    flow_can_fail(plan, node));
        }
    }
    return 0;
}
