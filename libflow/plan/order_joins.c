/* Reorders inner joins, and holds the smaller side of each, where nothing can see the order of the
 * records.
 *
 *     read plan                      read usage
 *     join subscriber on plan        join ( read subscriber, join plan on plan ) on sub
 *     join usage on sub              group by region
 *     group by region
 *
 * A *region* is a tree of plain inner joins, with any filters and projections among them. What lies
 * below it are its *leaves*. Fields that the joins make equal form a *class*, so any two leaves
 * with a field in one class may be joined, whether or not the text joins them. The cheapest tree
 * for each set of leaves is then found from those of its subsets, the smaller sets first.
 *
 * A filter as written goes last, where it sees no record that it would not have. A tentative one
 * goes just above the first join that has its fields. */
#include "plan.h"

enum { MOST_LEAVES = 11, MOST_KEY_FIELDS = 64, MOST_FILTERS = 64 };

/* Costs are in the time that it takes to look up one key in a table that fits the cache. */
enum { HOLDING_COST = 6, MISSING_COST = 2, CACHED_RECORDS = 100000, SMALLEST_GAIN = 50000 };

typedef unsigned leaves_t; /* a bit for each */

typedef struct {
    flow_id_t id;
    size_t leaf, class; /* a class is known by its first member */
    dfile_key_part_t part;
    double file_records;
    double domain; /* for the first member */
} member_t;

typedef struct {
    double records, cost; /* the cost is negative if the leaves cannot be joined */
    leaves_t held;
} choice_t;

typedef struct {
    flow_plan_t *plan;
    bool is_understood;
    flow_node_t *leaves[MOST_LEAVES], *joins[MOST_LEAVES], *filters[MOST_FILTERS];
    size_t leaf_count, join_count, filter_count;
    member_t members[MOST_KEY_FIELDS];
    size_t member_count;
    choice_t choices[1 << MOST_LEAVES];
} region_t;

/* A field that a join copies twice has a second id, which no leaf has. */
static bool is_plain_join(const flow_plan_t *plan, const flow_node_t *node)
{
    const flow_join_t *join = &node->join;
    return node->op == FLOW_JOIN && !node->is_barrier && node->has_sound_keys &&
           plan->can_recheck && node->keys->count > 0 && join->mode == FLOW_INNER &&
           join->choice == FLOW_EVERY_MATCH && !flow_can_fail(plan, node) &&
           join->empty_keys == FLOW_REFUSE_EMPTY &&
           flow_has_ids(node->inputs[FLOW_SIDE]->fields,
                        (flow_fields_t){node->fields.ids + flow_last_input(node)->fields.count,
                                        node->fields.count - flow_last_input(node)->fields.count});
}

static bool leads_to_join(const flow_plan_t *plan, const flow_node_t *node)
{
    while (!node->is_barrier && (node->op == FLOW_FILTER || node->op == FLOW_PROJECT))
        node = node->inputs[0];
    return is_plain_join(plan, node);
}

static member_t *find_member(region_t *region, flow_id_t id, dfile_key_part_t part)
{
    for (member_t *member = region->members; member < region->members + region->member_count;
         member++)
        if (member->id == id) {
            region->is_understood &=
                member->part.method == part.method && member->part.stated == part.stated;
            return member;
        }
    size_t leaf = 0;
    while (leaf < region->leaf_count && flow_find_id(region->leaves[leaf]->fields, id) < 0)
        leaf++;
    if (leaf == region->leaf_count || region->member_count == MOST_KEY_FIELDS) {
        region->is_understood = false;
        return region->members;
    }
    region->members[region->member_count] =
        (member_t){id, leaf, region->member_count, .part = part};
    return &region->members[region->member_count++];
}

static void make_equal(region_t *region, const flow_node_t *join, size_t part)
{
    const flow_node_key_t *keys = join->keys;
    const size_t a = find_member(region, keys[0].ids[part], keys[0].parts[part])->class;
    const size_t b = find_member(region, keys[1].ids[part], keys[1].parts[part])->class;
    for (member_t *member = region->members; member < region->members + region->member_count;
         member++)
        if (member->class == tbox_max(a, b))
            member->class = tbox_min(a, b);
}

/* Returns the leaves below the node. */
static leaves_t gather(region_t *region, flow_node_t *node)
{
    if (region->leaf_count == MOST_LEAVES || region->filter_count == MOST_FILTERS)
        region->is_understood = false;
    if (!region->is_understood)
        return 0;
    if (!leads_to_join(region->plan, node)) {
        region->leaves[region->leaf_count] = node;
        return 1U << region->leaf_count++;
    }
    const leaves_t input = gather(region, flow_last_input(node));
    const leaves_t side = node->op == FLOW_JOIN ? gather(region, node->inputs[FLOW_SIDE]) : 0;
    region->is_understood &= region->filter_count < MOST_FILTERS;
    if (region->is_understood && node->op == FLOW_FILTER)
        region->filters[region->filter_count++] = node;
    if (region->is_understood && node->op == FLOW_JOIN) {
        region->joins[region->join_count++] = node;
        region->choices[input | side].held = side;
        for (size_t part = 0; part < node->keys->count; part++)
            make_equal(region, node, part);
    }
    return input | side;
}

/* One key for each class makes all its members equal, unless two of them are in one leaf. */
static int estimate_domains(region_t *region)
{
    for (size_t class = 0; class < region->member_count; class ++) {
        flow_id_t ids[MOST_KEY_FIELDS];
        size_t count = 0;
        leaves_t leaves = 0;
        for (const member_t *member = region->members;
             member < region->members + region->member_count; member++) {
            if (member->class != class)
                continue;
            region->is_understood &= !(leaves >> member->leaf & 1);
            leaves |= 1U << member->leaf;
            ids[count++] = member->id;
        }
        if (count > 0 &&
            (region->members[class].domain = flow_estimate_domain(region->plan, ids, count)) < 0)
            return -1;
    }
    return 0;
}

static double records_in_file(const region_t *region, const member_t *member)
{
    return flow_source_records(region->plan, member->id, region->leaves[member->leaf]->records);
}

/* Lists, for each class that both sets have, its member from the largest file in each. */
static size_t find_keys(const region_t *region, const leaves_t sets[2], const member_t *keys[][2])
{
    const member_t *largest[MOST_KEY_FIELDS][2];
    size_t count = 0;
    memset(largest, 0, region->member_count * sizeof *largest);
    for (const member_t *member = region->members; member < region->members + region->member_count;
         member++) {
        const member_t **best = &largest[member->class][sets[1] >> member->leaf & 1];
        if ((sets[0] | sets[1]) >> member->leaf & 1 &&
            (*best == NULL || member->file_records > (*best)->file_records))
            *best = member;
    }
    for (size_t class = 0; class < region->member_count; class ++)
        if (largest[class][0] != NULL && largest[class][1] != NULL)
            memcpy(keys[count++], largest[class], sizeof *keys);
    return count;
}

static double count_keys(const region_t *region, const member_t *keys[][2], size_t count)
{
    flow_link_t links[MOST_KEY_FIELDS];
    for (size_t i = 0; i < count; i++)
        links[i] = (flow_link_t){{keys[i][0]->id, keys[i][1]->id},
                                 region->members[keys[i][0]->class].domain,
                                 flow_smaller(keys[i][0]->file_records, keys[i][1]->file_records)};
    return flow_count_keys(region->plan, links, count);
}

static choice_t weigh(const region_t *region, leaves_t all, leaves_t held)
{
    const choice_t side = region->choices[held], input = region->choices[all & ~held];
    const member_t *keys[MOST_KEY_FIELDS][2];
    const size_t count = side.cost < 0 || input.cost < 0
                             ? 0
                             : find_keys(region, (leaves_t[]){held, all & ~held}, keys);
    if (count == 0)
        return (choice_t){.cost = -1};
    const double records = side.records * input.records / count_keys(region, keys, count);
    const double probing = input.records * (1 + (side.records > CACHED_RECORDS ? MISSING_COST : 0));
    return (choice_t){
        records, side.cost + input.cost + HOLDING_COST * side.records + probing + records, held};
}

/* A set is a larger number than its subsets. As written, only the sets that the text joins count.
 */
static double choose(region_t *region, bool as_written)
{
    const leaves_t last = (1U << region->leaf_count) - 1;
    for (leaves_t all = 1; all <= last; all++) {
        choice_t *best = &region->choices[all];
        if ((all & (all - 1)) == 0) {
            *best = (choice_t){.records = region->leaves[__builtin_ctz(all)]->records};
            continue;
        }
        *best = best->held != 0 ? weigh(region, all, best->held) : (choice_t){.cost = -1};
        for (leaves_t held = (all - 1) & all; held != 0 && !as_written; held = (held - 1) & all) {
            const choice_t other = weigh(region, all, held);
            if (other.cost >= 0 && (best->cost < 0 || other.cost < best->cost))
                *best = other;
        }
    }
    return region->choices[last].cost;
}

static int make_keys(const region_t *region, leaves_t all, leaves_t held, flow_node_t *join)
{
    flow_run_t *run = region->plan->run;
    const member_t *keys[MOST_KEY_FIELDS][2];
    const size_t count = find_keys(region, (leaves_t[]){held, all & ~held}, keys);
    for (size_t side = 0; side < 2; side++) {
        flow_node_key_t *key = &join->keys[side];
        *key = (flow_node_key_t){flow_allocate(run, count, sizeof *key->ids),
                                 flow_allocate(run, count, sizeof *key->parts), count};
        if (key->ids == NULL || key->parts == NULL)
            return -1;
        for (size_t i = 0; i < count; i++) {
            key->ids[i] = keys[i][side]->id;
            key->parts[i] = keys[i][side]->part;
        }
    }
    return 0;
}

/* The new join stands in the text for the first that had one of its keys. */
static const flow_node_t *find_written(const region_t *region, const flow_node_t *join)
{
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < region->join_count; i++)
            if (flow_find_id(flow_key_ids(region->joins[i]->keys[FLOW_SIDE]),
                             join->keys[side].ids[0]) >= 0)
                return region->joins[i];
    return region->joins[0];
}

/* A bit for each class. */
static uint64_t classes_of(const region_t *region, const flow_node_t *join)
{
    uint64_t classes = 0;
    for (size_t i = 0; i < region->member_count; i++)
        if (flow_find_id(flow_key_ids(join->keys[FLOW_SIDE]), region->members[i].id) >= 0)
            classes |= UINT64_C(1) << region->members[i].class;
    return classes;
}

/* A key that is only a part of a written one may be empty, and match. */
static bool covers_written_key(const region_t *region, const flow_node_t *join)
{
    for (size_t i = 0; i < region->join_count; i++)
        if ((classes_of(region, region->joins[i]) & ~classes_of(region, join)) == 0)
            return true;
    return false;
}

/* Above a join, tries each term that has just got all its fields. */
static int add_tentative_filters(const region_t *region, flow_node_t **slot, bool is_top)
{
    const flow_node_t *join = *slot;
    for (size_t i = 0; i < region->filter_count; i++) {
        const flow_node_t *from = region->filters[i];
        flow_node_t *node = NULL;
        for (flow_term_t *term = from->filter.terms; term < from->filter.terms + from->filter.count;
             term++) {
            if (term->is_copied || (is_top && !from->filter.is_tentative) ||
                !flow_has_ids(join->fields, term->uses))
                continue;
            if ((node == NULL &&
                 !(node = flow_node_insert(region->plan, FLOW_FILTER, slot, from))) ||
                flow_filter_take(region->plan, node, &from->filter, *term) < 0)
                return -1;
            term->is_copied = true;
        }
    }
    return 0;
}

static flow_node_t *rebuild(const region_t *region, leaves_t all)
{
    const leaves_t held = region->choices[all].held;
    if (held == 0)
        return region->leaves[__builtin_ctz(all)];
    flow_node_t *const inputs[] = {rebuild(region, held), rebuild(region, all & ~held)};
    flow_node_t *node =
        inputs[0] && inputs[1] ? flow_node_new(region->plan, FLOW_JOIN, inputs, 2, NULL) : NULL;
    if (node == NULL || make_keys(region, all, held, node) < 0)
        return NULL;
    const flow_fields_t side = inputs[FLOW_SIDE]->fields, input = inputs[FLOW_INPUT]->fields;
    node->fields = (flow_fields_t){
        flow_allocate(region->plan->run, input.count + side.count, sizeof(flow_id_t)),
        input.count + side.count};
    if (node->fields.ids == NULL)
        return NULL;
    memcpy(node->fields.ids, input.ids, input.count * sizeof *input.ids);
    memcpy(node->fields.ids + input.count, side.ids, side.count * sizeof *side.ids);
    node->join = region->joins[0]->join;
    node->join.empty_keys = covers_written_key(region, node) ? FLOW_REFUSE_EMPTY : FLOW_MATCH_EMPTY;
    node->has_sound_keys = true;
    node->hides_totals = !(all & ~held & 1); /* the first leaf is the input as written */
    node->written = find_written(region, node)->written;
    return flow_node_note(region->plan, node,
                          "reordered, as nothing sees the order of its records") < 0 ||
                   add_tentative_filters(region, &node, all == (1U << region->leaf_count) - 1) < 0
               ? NULL
               : node;
}

static int replace(const region_t *region, flow_node_t **slot)
{
    const flow_node_t *old = *slot;
    flow_node_t *node = rebuild(region, (1U << region->leaf_count) - 1);
    for (size_t i = 0; node != NULL && i < region->filter_count; i++) {
        const flow_node_t *filter = region->filters[i];
        if (!filter->filter.is_tentative &&
            (node = flow_node_new(region->plan, FLOW_FILTER, &node, 1, filter))) {
            node->filter = filter->filter;
            node->filter.selectivity = 0;
        }
    }
    if (node == NULL || (*slot = flow_node_new(region->plan, FLOW_PROJECT, &node, 1, old)) == NULL)
        return -1;
    (*slot)->fields = old->fields;
    (*slot)->layout = old->written->output.layout;
    return 0;
}

/* Every node of the region is marked, so that none is taken for the top of another. */
static void mark(flow_plan_t *plan, flow_node_t *node)
{
    for (; node->visit == plan->visit && leads_to_join(plan, node); node = flow_last_input(node)) {
        node->visit = 0;
        if (node->op == FLOW_JOIN)
            mark(plan, node->inputs[FLOW_SIDE]);
    }
}

static int reorder(region_t *region, flow_plan_t *plan, flow_node_t **slot)
{
    *region = (region_t){plan, .is_understood = true};
    gather(region, *slot);
    mark(plan, *slot);
    if (region->is_understood && estimate_domains(region) < 0)
        return -1;
    if (!region->is_understood)
        return 0;
    for (member_t *member = region->members; member < region->members + region->member_count;
         member++)
        member->file_records = records_in_file(region, member);
    const double written = choose(region, true), best = choose(region, false);
    const bool pays =
        plan->is_eager ? best < written : best < 0.8 * written && written - best > SMALLEST_GAIN;
    return pays ? replace(region, slot) : 0;
}

/* The top of a region is a join: the filters above that need not move. */
int flow_order_joins(flow_plan_t *plan)
{
    region_t *region = tbox_new(1, sizeof *region);
    int status = region != NULL ? 0 : -1;
    for (size_t i = plan->node_count; i-- > 0 && status == 0;) {
        flow_node_t *node = plan->nodes[i];
        for (flow_node_t **slot = node->inputs;
             slot < node->inputs + node->input_count && status == 0; slot++)
            if ((*slot)->visit == plan->visit && !(*slot)->is_order_seen &&
                is_plain_join(plan, *slot))
                status = reorder(region, plan, slot);
    }
    free(region);
    return status;
}
