/* Drops a sort whose order nothing can see, or whose records are in that order already. So windows
 * with one order share one sort.
 *
 *     sort plan                      group by plan
 *     group by plan
 *     sort plan */
#include "plan.h"

/* One sort can be needless because of another that is needless too, so the two reasons are not
 * taken in one sweep. A limit can stop a sort, but perhaps not the read that would take its place.
 */
static int drop(flow_plan_t *plan, bool if_unseen)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        for (flow_node_t **slot = node->inputs; slot < node->inputs + node->input_count; slot++) {
            const flow_node_t *sort = *slot;
            if (sort->op != FLOW_SORT || sort->is_barrier || sort->may_fail_late ||
                (if_unseen ? sort->is_order_seen
                           : !flow_order_starts_with(sort->inputs[0]->order, sort->key)))
                continue;
            *slot = sort->inputs[0];
            if (flow_node_note(
                    plan, *slot, "the sort on line %u is left out, as %s", sort->written->line,
                    if_unseen ? "nothing sees its order" : "these are in that order") < 0)
                return -1;
        }
    }
    return 0;
}

int flow_drop_sorts(flow_plan_t *plan)
{
    return drop(plan, false) < 0 || flow_plan_derive(plan) < 0 ? -1 : drop(plan, true);
}
