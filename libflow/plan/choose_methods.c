/* Has a step stream where its records come in the order that it needs, so that it holds one key's
 * records and not all of them.
 *
 *     read calls:sorted=account                read calls
 *     join accounts:sorted=id on account       merge-join accounts on account
 *     group by account                         group streaming, by account
 *
 * This pass comes late, as it relies on an order that the others may change. */
#include "../execution/state.h"
#include "plan.h"

/* Whether the order has the records of each key side by side, whichever way its parts run. */
static bool gathers(flow_node_key_t order, flow_node_key_t key)
{
    if (key.count == 0 || order.count < key.count)
        return false;
    const flow_fields_t leading = {order.ids, key.count};
    for (size_t i = 0; i < key.count; i++) {
        const ssize_t part =
            order.ids[i] == key.ids[i] ? (ssize_t)i : flow_find_id(leading, key.ids[i]);
        if (part < 0 || order.parts[part].method != key.parts[i].method)
            return false;
    }
    return flow_has_ids(flow_key_ids(key), leading);
}

/* A group gives its keys in their order, so they must come in it. */
static bool can_stream(const flow_node_t *node)
{
    if (node->streams || node->may_fail_late || (node->op != FLOW_GROUP && node->op != FLOW_UNIQUE))
        return false;
    const flow_node_key_t order = node->inputs[0]->order;
    return gathers(order, node->by) &&
           (node->op == FLOW_UNIQUE || flow_order_starts_with(order, node->by));
}

/* A merge does not look for keys that nearly match. */
static bool may_nearly_match(const flow_node_t *join)
{
    for (size_t i = 0; i < join->keys->count; i++)
        if (join->keys->parts[i].method == DFILE_BY_BYTES && !join->keys->parts[i].stated)
            return join->join.refuses_near_matches;
    return false;
}

static bool can_merge(const flow_node_t *node)
{
    if (node->op != FLOW_JOIN || node->step == NULL)
        return false;
    const flow_join_t *join = &node->join;
    const flow_node_t *side = node->inputs[FLOW_SIDE];
    return join->mode != FLOW_FULL && join->choice != FLOW_ONLY_MATCH && join->sought == NULL &&
           node->keys->count > 0 && !may_nearly_match(node) && !node->is_sifted &&
           !side->gives_keys && !side->is_barrier && side->op == FLOW_READ && side->step != NULL &&
           side->order.count == node->keys->count &&
           flow_order_starts_with(side->order, node->keys[FLOW_SIDE]) &&
           flow_order_starts_with(node->inputs[FLOW_INPUT]->order, node->keys[FLOW_INPUT]);
}

/* A merge cannot spill the records of one key. Returns 1 if they should fit, 0, or -1. An order
 * that was declared for this very join, as a classic tool's is, is taken with no look at the data.
 */
static int fits_merge(flow_plan_t *plan, const flow_node_t *join)
{
    if (join->inputs[FLOW_SIDE]->input->order == join->join.side_key)
        return 1;
    const double bytes = flow_estimate_longest_run(plan, join->keys[FLOW_SIDE]);
    return bytes < 0 ? -1 : 2 * bytes < (double)plan->run->settings.memory;
}

int flow_choose_methods(flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        const int merges = can_merge(node) ? fits_merge(plan, node) : 0;
        if (merges < 0)
            return -1;
        if (merges) {
            node->op = FLOW_MERGE_JOIN;
            node->input = node->inputs[FLOW_SIDE]->input;
            node->inputs += FLOW_INPUT;
            node->input_count = 1;
        } else if (can_stream(node)) {
            node->streams = true;
        } else {
            continue;
        }
        node->step = NULL;
        if (flow_node_note(plan, node, "its records come in the order of its key") < 0)
            return -1;
    }
    return 0;
}
