/* Has a step stream where its records come in the order that it needs, so that it holds one key's
 * records and not all of them.
 *
 *     read calls:sorted=account                read calls
 *     join accounts:sorted=id on account       merge-join accounts on account
 *     group by account                         group streaming, by account
 *
 * This pass comes late, as it relies on an order that the others may change. */
#include "../execution/state.h"
#include "../join/binding.h"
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

/* A merge cannot search a key's records for those that pass `match`. It leaves keys that may nearly
 * match to a second run, so that must be possible, and unlikely. */
static bool can_merge(const flow_plan_t *plan, const flow_node_t *node)
{
    if (node->op != FLOW_JOIN || node->step == NULL)
        return false;
    const flow_join_t *join = &node->join;
    const flow_node_t *side = node->inputs[FLOW_SIDE];
    return join->mode != FLOW_FULL && join->choice != FLOW_ONLY_MATCH && join->sought == NULL &&
           node->keys->count > 0 && join->match == NULL &&
           (!may_nearly_match(join) || (plan->can_recheck && node->has_sound_keys)) &&
           !node->is_sifted && !side->gives_keys && !side->is_barrier && side->op == FLOW_READ &&
           side->step != NULL && flow_order_starts_with(side->order, node->keys[FLOW_SIDE]) &&
           flow_order_starts_with(node->inputs[FLOW_INPUT]->order, node->keys[FLOW_INPUT]);
}

int flow_choose_methods(flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        if (can_merge(plan, node)) {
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
