/* Has the keys of a join's small side sift its large one, as near to the reader as can be.
 *
 *     read region, where name = West           read region, where name = West
 *     join ( read usage ) on region            join ( read usage, sift by region ) on region
 *
 * So a large side is not held whole for the sake of a few input records, though the join must keep
 * their order, or be outer, semi or anti. The other way round, a small side sifts the input before
 * that is grouped, sorted or joined. A sift drops only records that can have no match, and changes
 * no order. */
#include "plan.h"

enum { FEWEST_SIFTED = 20000, MOST_KEYS = 4000000 };

static bool may_sift(const flow_node_t *join, size_t sifted)
{
    if (sifted == FLOW_INPUT)
        return !join->is_barrier && (join->join.mode == FLOW_INNER || join->join.mode == FLOW_SEMI);
    return join->join.mode != FLOW_FULL && !join->inputs[FLOW_INPUT]->may_stop_early &&
           join->join.resident_count == 0;
}

/* A number is matched by its bytes only if the key says so. */
static bool goes_by_value(const flow_plan_t *plan, flow_node_key_t key)
{
    for (size_t i = 0; i < key.count; i++)
        if (key.parts[i].method == DFILE_BY_BYTES &&
            plan->fields[key.ids[i]].type.kind == DFILE_NUMBER)
            return false;
    return true;
}

/* Returns 1 if it has put in a sift, 0, or -1. A sift just before the join's own search would only
 * repeat it. The input has to wait while it sifts the side, so it must be much the smaller. */
static int try_sift(flow_plan_t *plan, flow_node_t *join, size_t sifted, double key_count)
{
    flow_node_t **source = &join->inputs[!sifted];
    const flow_node_t *passed;
    flow_node_t **slot =
        flow_lowest_slot(plan, &join->inputs[sifted], flow_key_ids(join->keys[sifted]),
                         goes_by_value(plan, join->keys[sifted]), &passed);
    const double records = (*slot)->records, share = (*source)->records / key_count;
    if (!may_sift(join, sifted) || (*source)->records > MOST_KEYS ||
        share > (plan->is_eager ? 1 : 0.4) || (records < FEWEST_SIFTED && !plan->is_eager) ||
        (sifted == FLOW_INPUT ? passed == NULL : 2 * (*source)->records > records))
        return 0;
    flow_node_t *sift = flow_node_insert(plan, FLOW_SIFT, slot, join);
    if (sift == NULL)
        return -1;
    sift->source = source;
    sift->keys[FLOW_SIDE] = join->keys[!sifted];
    sift->keys[FLOW_INPUT] = join->keys[sifted];
    sift->filter.selectivity = share;
    join->is_sifted = true;
    return flow_node_note(plan, sift, "for the join on line %u, which few would match",
                          join->written->line) < 0
               ? -1
               : 1;
}

/* From the top down, as a side that has been sifted may be small enough to sift another. */
int flow_sift_scans(flow_plan_t *plan)
{
    enum { MOST_SIFTS = 32 };
    for (size_t i = plan->node_count, count = 0; i-- > 0 && count < MOST_SIFTS;) {
        flow_node_t *join = plan->nodes[i];
        if (join->op != FLOW_JOIN || join->is_sifted || join->keys->count == 0 ||
            flow_key_can_fail(plan, join->keys[FLOW_SIDE]) ||
            flow_key_can_fail(plan, join->keys[FLOW_INPUT]))
            continue;
        const double key_count = flow_estimate_keys(plan, join);
        int status = key_count < 0 ? -1 : try_sift(plan, join, FLOW_SIDE, key_count);
        if (status == 0)
            status = try_sift(plan, join, FLOW_INPUT, key_count);
        if (status < 0 || (status > 0 && flow_plan_derive(plan) < 0))
            return -1;
        if (status > 0) {
            i = plan->node_count;
            count++;
        }
    }
    return 0;
}
