/* Turns a sort whose first records alone are wanted into a top, which does not hold the rest.
 *
 *     sort charge.d                  top 10 in the order charge.d
 *     limit 10                       limit 10
 *
 * A top reads every record's key too, so it rejects the same ones. */
#include "plan.h"

/* Past this, keeping the best so far costs more than sorting them all. */
enum { LARGEST_TOP = 100000 };

int flow_make_tops(flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        const flow_node_t *limit = plan->nodes[i];
        if (limit->op != FLOW_LIMIT || limit->limit == 0 || limit->limit > LARGEST_TOP)
            continue;
        flow_node_t *node = limit->inputs[0];
        while (!node->is_barrier && (node->op == FLOW_PROJECT || node->op == FLOW_COMPUTE))
            node = node->inputs[0];
        if (node->op != FLOW_SORT)
            continue;
        node->op = FLOW_TOP;
        node->step = NULL;
        node->sees_order = true;
        node->limit = limit->limit;
        if (flow_node_note(plan, node, "in place of a sort, for the limit on line %u",
                           limit->written->line) < 0)
            return -1;
    }
    return 0;
}
