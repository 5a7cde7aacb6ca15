/* Has the keys of a join's small side sift its large one, as near to the reader as can be.
 *
 *     read region, where name = West           read region, where name = West
 *     join ( read usage ) on region            join ( read usage, sift by region ) on region
 *
 * So a large side is not held whole for the sake of a few input records, though the join must keep
 * their order, or be outer, semi or anti. The other way round, a small side sifts the input before
 * that is grouped, sorted or joined. Where a whole key is too common to sift by, one of its parts
 * may do: of a join on subscriber and region, the one region. A sift drops only records that can
 * have no match, and changes no order. */
#include "plan.h"

enum { FEWEST_SIFTED = 20000, MOST_KEYS = 4000000, MOST_PARTS = 8, MOST_DEPTH = 8 };

static bool may_sift(const flow_node_t *join, size_t sifted)
{
    if (sifted == FLOW_INPUT)
        return !join->is_barrier && (join->join.mode == FLOW_INNER || join->join.mode == FLOW_SEMI);
    return join->join.mode != FLOW_FULL && !join->inputs[FLOW_INPUT]->may_stop_early &&
           join->join.shared_count == 0;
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

/* A stream that has every key of a join's side, and perhaps more. */
typedef struct {
    flow_node_t **slot;
    flow_id_t ids[MOST_PARTS];
} keys_t;

/* Finds the ids in one of a node's inputs that have all the values of these; or returns false. */
static bool follow(const flow_node_t *node, size_t input, flow_node_key_t key, flow_id_t ids[])
{
    const bool matches_all =
        node->op == FLOW_JOIN && (node->join.mode == FLOW_INNER || node->join.mode == FLOW_SEMI);
    for (size_t i = 0; i < key.count; i++) {
        if (flow_find_id(node->inputs[input]->fields, ids[i] = key.ids[i]) >= 0)
            continue;
        const ssize_t part =
            matches_all ? flow_find_id(flow_key_ids(node->keys[!input]), key.ids[i]) : -1;
        if (part < 0 || node->keys[input].parts[part].method != key.parts[i].method)
            return false;
        ids[i] = node->keys[input].ids[part];
    }
    return true;
}

/* The fewest records may be further down: a few plans, say, before each got its many calls. */
static void find_fewest(const flow_plan_t *plan, flow_node_t **slot, flow_node_key_t key, int depth,
                        keys_t *best)
{
    const flow_node_t *node = *slot;
    if (best->slot == NULL ||
        (node->records < (*best->slot)->records && !flow_key_can_fail(plan, key))) {
        best->slot = slot;
        memcpy(best->ids, key.ids, key.count * sizeof *key.ids);
    }
    if (depth == MOST_DEPTH || node->op == FLOW_LIMIT || node->op >= FLOW_STACK)
        return;
    for (size_t input = 0; input < node->input_count; input++) {
        flow_id_t ids[MOST_PARTS];
        if (follow(node, input, key, ids))
            find_fewest(plan, &node->inputs[input], (flow_node_key_t){ids, key.parts, key.count},
                        depth + 1, best);
    }
}

/* Even a small side is worth sifting in a large stream, since it may then sift that. */
static bool has_many(const flow_node_t *node, int depth)
{
    for (size_t i = 0; i < node->input_count && node->records < FEWEST_SIFTED && depth < MOST_DEPTH;
         i++)
        if (has_many(node->inputs[i], depth + 1))
            return true;
    return node->records >= FEWEST_SIFTED;
}

/* The parts of a join's keys that a sift would go by, and the input that it would sift. */
typedef struct {
    flow_node_t *join;
    size_t sifted;
    flow_node_key_t keys[2];
    double key_count;
} attempt_t;

static int add_sift(flow_plan_t *plan, const attempt_t *attempt, flow_node_t **slot,
                    const keys_t *keys, double share)
{
    flow_node_t *join = attempt->join, *sift = flow_node_insert(plan, FLOW_SIFT, slot, join);
    flow_node_key_t key = attempt->keys[!attempt->sifted];
    if (sift == NULL || (key.ids = flow_allocate(plan->run, key.count, sizeof *key.ids)) == NULL)
        return -1;
    memcpy(key.ids, keys->ids, key.count * sizeof *key.ids);
    sift->source = keys->slot;
    sift->keys[FLOW_SIDE] = key;
    sift->keys[FLOW_INPUT] = attempt->keys[attempt->sifted];
    sift->filter.selectivity = share;
    sift->has_sound_keys = join->has_sound_keys;
    join->is_sifted = (*keys->slot)->gives_keys = true;
    return flow_node_note(plan, sift, "for the join on line %u, which few would match",
                          join->written->line);
}

/* Returns 1 if it has put in a sift, 0, or -1. A sift just before the join's own search would only
 * repeat it, unless it spares reading. The stream that gives a side's keys may have to wait while
 * they sift it, so it must be much the smaller. */
static int try_sift(flow_plan_t *plan, const attempt_t *attempt)
{
    flow_node_t *join = attempt->join;
    const size_t sifted = attempt->sifted;
    keys_t keys = {0};
    find_fewest(plan, &join->inputs[!sifted], attempt->keys[!sifted], 0, &keys);
    const double count = (*keys.slot)->records, share = count / attempt->key_count;
    if (!may_sift(join, sifted) || count > MOST_KEYS || share > (plan->is_eager ? 1 : 0.4) ||
        !(plan->is_eager || has_many(join->inputs[sifted], 0)))
        return 0;
    const flow_node_t *passed;
    flow_node_t **slot =
        flow_lowest_slot(plan, &join->inputs[sifted], flow_key_ids(attempt->keys[sifted]),
                         goes_by_value(plan, attempt->keys[sifted]), &passed);
    if (sifted == FLOW_INPUT ? passed == NULL && flow_ranged_read_below(*slot) == NULL
                             : 2 * count > (*slot)->records)
        return 0;
    return add_sift(plan, attempt, slot, &keys, share) < 0 ? -1 : 1;
}

/* Tries to sift the side, and then the input, by so many parts from the first. */
static int try_parts(flow_plan_t *plan, flow_node_t *join, size_t first, size_t count)
{
    attempt_t attempt = {join, .sifted = FLOW_SIDE};
    for (size_t i = 0; i < 2; i++)
        attempt.keys[i] =
            (flow_node_key_t){join->keys[i].ids + first, join->keys[i].parts + first, count};
    if ((attempt.key_count = flow_estimate_keys(plan, join, attempt.keys)) < 0)
        return -1;
    const int status = try_sift(plan, &attempt);
    attempt.sifted = FLOW_INPUT;
    return status != 0 ? status : try_sift(plan, &attempt);
}

static int sift_for(flow_plan_t *plan, flow_node_t *join)
{
    const size_t count = join->keys->count;
    if (join->op != FLOW_JOIN || join->is_sifted || count == 0 || count > MOST_PARTS ||
        flow_key_can_fail(plan, join->keys[FLOW_SIDE]) ||
        flow_key_can_fail(plan, join->keys[FLOW_INPUT]))
        return 0;
    int status = try_parts(plan, join, 0, count);
    for (size_t part = 0; part < count && count > 1 && status == 0; part++)
        status = try_parts(plan, join, part, 1);
    return status;
}

/* From the top down, as a side that has been sifted may be small enough to sift another. */
int flow_sift_scans(flow_plan_t *plan)
{
    enum { MOST_SIFTS = 32 };
    for (size_t i = plan->node_count, count = 0; i-- > 0 && count < MOST_SIFTS;) {
        const int status = sift_for(plan, plan->nodes[i]);
        if (status < 0 || (status > 0 && flow_plan_derive(plan) < 0))
            return -1;
        if (status > 0) {
            i = plan->node_count;
            count++;
        }
    }
    return 0;
}
