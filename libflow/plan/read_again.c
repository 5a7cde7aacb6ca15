/* Reads a file again for a stream that would otherwise have to wait, in a spool, for work on the
 * same file. Streams that can take the records at the same time still share one read.
 *
 *     read calls                               read calls
 *     group by plan, as totals                 group by plan, as totals
 *     wait; from the read                      read calls
 *     join totals on plan                      join totals on plan */
#include "plan.h"

static bool depends_on(flow_plan_t *plan, flow_node_t *node, const flow_node_t *fork)
{
    if (node == fork || node->visit == plan->visit)
        return node == fork;
    node->visit = plan->visit;
    for (size_t i = 0; i < node->input_count; i++)
        if (depends_on(plan, node->inputs[i], fork))
            return true;
    return node->source != NULL && depends_on(plan, *node->source, fork);
}

/* Whether what the step takes before this input needs the fork's records. */
static bool waits_for(flow_plan_t *plan, const flow_node_t *node, size_t input,
                      const flow_node_t *fork)
{
    plan->visit++;
    for (size_t i = 0; i < input; i++)
        if (depends_on(plan, node->inputs[i], fork))
            return true;
    return node->source != NULL && depends_on(plan, *node->source, fork);
}

/* The branch whose records flow straight on to this node, with no step that holds them; or NULL. */
static flow_node_t *branch_behind(flow_node_t *node)
{
    while (node->op != FLOW_BRANCH) {
        if (node->input_count == 0 || node->op == FLOW_SORT || node->op == FLOW_TOP ||
            node->op == FLOW_GROUP)
            return NULL;
        node = flow_last_input(node);
    }
    return node;
}

static int read_again(flow_plan_t *plan, flow_node_t *branch, const char *reason)
{
    const flow_node_t *read = branch->inputs[0]->inputs[0];
    *branch = (flow_node_t){FLOW_READ, .fields = branch->fields, .written = read->written,
                            .input = read->input, .key = branch->order};
    return flow_node_note(plan, branch, "again, %s", reason);
}

/* A shared read goes on for its other streams, and would bring this one's steps records that they
 * never meet as written. */
int flow_part_limited_reads(flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count && !plan->takes_rejects; i++) {
        flow_node_t *branch = plan->nodes[i];
        const flow_node_t *read = branch->op == FLOW_BRANCH ? branch->inputs[0]->inputs[0] : NULL;
        if (read != NULL && read->op == FLOW_READ && branch->may_fail_late &&
            flow_can_reread(read->input) &&
            read_again(plan, branch, "so that a limit can stop it") < 0)
            return -1;
    }
    return 0;
}

int flow_read_again(flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        const flow_node_t *node = plan->nodes[i];
        for (size_t input = node->source == NULL; input < node->input_count; input++) {
            flow_node_t *branch = branch_behind(node->inputs[input]);
            const flow_node_t *fork = branch != NULL ? branch->inputs[0] : NULL;
            const flow_node_t *read = fork != NULL ? fork->inputs[0] : NULL;
            if (read == NULL || read->op != FLOW_READ || !waits_for(plan, node, input, fork) ||
                !flow_is_cheap_to_reread(read->input))
                continue;
            if (read_again(plan, branch, "which is cheaper than keeping its records") < 0)
                return -1;
        }
    }
    return 0;
}
