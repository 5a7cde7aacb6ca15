/* Making nodes, and asking about them. */
#include <stdarg.h>

#include "plan.h"

ssize_t flow_find_id(flow_fields_t fields, flow_id_t id)
{
    for (size_t i = 0; i < fields.count; i++)
        if (fields.ids[i] == id)
            return (ssize_t)i;
    return -1;
}

bool flow_has_ids(flow_fields_t fields, flow_fields_t wanted)
{
    for (size_t i = 0; i < wanted.count; i++)
        if (flow_find_id(fields, wanted.ids[i]) < 0)
            return false;
    return true;
}

void flow_outline_passing(flow_node_t *node)
{
    const flow_fields_t before = flow_last_input(node)->fields;
    memcpy(node->fields.ids, before.ids,
           tbox_min(before.count, node->fields.count) * sizeof *before.ids);
    node->keeps_order = true;
}

int flow_outline_observer(const flow_step_t *step, flow_node_t *node)
{
    (void)step;
    flow_outline_passing(node);
    node->is_barrier = true;
    return 0;
}

int flow_outline_key(flow_run_t *run, const dfile_key_t *key, flow_fields_t fields,
                     flow_node_key_t *outlined)
{
    *outlined = (flow_node_key_t){flow_allocate(run, key->count, sizeof *outlined->ids), key->parts,
                                  key->count};
    if (outlined->ids == NULL)
        return -1;
    for (size_t i = 0; i < key->count; i++)
        outlined->ids[i] = fields.ids[key->parts[i].field];
    return 0;
}

int flow_outline_sorting(flow_run_t *run, const dfile_key_t *key, size_t input, flow_node_t *node)
{
    if (node->sort_keys == NULL &&
        !(node->sort_keys = flow_allocate(run, node->input_count, sizeof *node->sort_keys)))
        return -1;
    return flow_outline_key(run, key, node->inputs[input]->fields, &node->sort_keys[input]);
}

flow_node_t *flow_node_new(flow_plan_t *plan, flow_operator_t op, flow_node_t *const inputs[],
                           size_t input_count, const flow_node_t *like)
{
    flow_node_t *node = flow_allocate(plan->run, 1, sizeof *node);
    flow_node_t **slots = flow_allocate(plan->run, input_count, sizeof *slots);
    if (node == NULL || slots == NULL)
        return NULL;
    *node = (flow_node_t){op, slots, input_count, .written = like != NULL ? like->written : NULL,
                          .keeps_order = true};
    for (size_t i = 0; i < input_count; i++)
        node->fields = (slots[i] = inputs[i])->fields;
    return node;
}

flow_node_t *flow_node_insert(flow_plan_t *plan, flow_operator_t op, flow_node_t **slot,
                              const flow_node_t *like)
{
    flow_node_t *node = flow_node_new(plan, op, slot, 1, like);
    return node != NULL ? *slot = node : NULL;
}

int flow_node_note(flow_plan_t *plan, flow_node_t *node, const char *format, ...)
{
    char text[TBOX_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    plan->is_changed = true;
    node->note = flow_own(plan->run,
                          node->note != NULL ? tbox_format("%s; %s", node->note, text)
                                             : tbox_format("%s", text),
                          free);
    return node->note != NULL ? 0 : -1;
}

bool flow_key_can_fail(const flow_plan_t *plan, flow_node_key_t key)
{
    for (size_t i = 0; i < key.count; i++)
        if (key.parts[i].method != DFILE_BY_BYTES &&
            (key.parts[i].method != DFILE_BY_NUMBER ||
             plan->fields[key.ids[i]].type.kind != DFILE_NUMBER))
            return true;
    return false;
}

bool flow_can_fail(const flow_plan_t *plan, const flow_node_t *node)
{
    switch (node->op) {
    case FLOW_FILTER:
        for (size_t i = 0; i < node->filter.count && !node->filter.is_tentative; i++)
            if (node->filter.terms[i].can_fail)
                return true;
        return false;
    case FLOW_JOIN:
        return node->join.match != NULL || node->join.search != FLOW_NO_SEARCH ||
               flow_key_can_fail(plan, node->keys[FLOW_SIDE]) ||
               flow_key_can_fail(plan, node->keys[FLOW_INPUT]);
    case FLOW_PROJECT:
    case FLOW_LIMIT:
    case FLOW_SIFT:
    case FLOW_STACK:
        return false;
    default:
        return node->op < FLOW_FORK;
    }
}

/* Whether all the records of one key agree on these fields. */
static bool is_within_key(const flow_plan_t *plan, flow_node_key_t key, flow_fields_t uses,
                          bool by_value)
{
    for (size_t i = 0; i < uses.count; i++) {
        const dfile_type_t type = plan->fields[uses.ids[i]].type;
        const ssize_t part = flow_find_id(flow_key_ids(key), uses.ids[i]);
        if (part < 0 || !(key.parts[part].method == DFILE_BY_BYTES ||
                          (key.parts[part].method == DFILE_BY_NUMBER &&
                           (by_value ? type.kind == DFILE_NUMBER : dfile_has_one_spelling(type)))))
            return false;
    }
    return true;
}

/* A side's record may go if each pair stands alone. Where one match is chosen, another would take
 * its place. */
static flow_node_t **slot_below_join(flow_node_t *node, flow_fields_t uses)
{
    const flow_join_t *join = &node->join;
    if (join->mode != FLOW_FULL && flow_has_ids(node->inputs[FLOW_INPUT]->fields, uses))
        return &node->inputs[FLOW_INPUT];
    const bool pairs_all =
        join->mode == FLOW_INNER && join->choice == FLOW_EVERY_MATCH && node->has_sound_keys;
    return pairs_all && flow_has_ids(node->inputs[FLOW_SIDE]->fields, uses)
               ? &node->inputs[FLOW_SIDE]
               : NULL;
}

static flow_node_t **slot_below(const flow_plan_t *plan, flow_node_t *node, flow_fields_t uses,
                                bool by_value)
{
    if (node->is_barrier)
        return NULL;
    switch (node->op) {
    case FLOW_FILTER:
    case FLOW_COMPUTE:
    case FLOW_COPIES:
    case FLOW_PROJECT:
    case FLOW_SORT:
    case FLOW_SIFT:
        return flow_has_ids(node->inputs[0]->fields, uses) ? node->inputs : NULL;
    case FLOW_TOP:
    case FLOW_UNIQUE:
    case FLOW_GROUP:
    case FLOW_WINDOW:
        return is_within_key(plan, node->by, uses, by_value) ? node->inputs : NULL;
    case FLOW_JOIN:
        return slot_below_join(node, uses);
    default:
        return NULL;
    }
}

flow_node_t **flow_lowest_slot(const flow_plan_t *plan, flow_node_t **slot, flow_fields_t uses,
                               bool by_value, const flow_node_t **passed)
{
    enum { MOST_PASSED = 200 }; /* or else a long flow takes cubic time */
    flow_node_t **lowest = slot, **below;
    *passed = NULL;
    for (int i = 0;
         i < MOST_PASSED && uses.count > 0 && (below = slot_below(plan, *slot, uses, by_value));
         i++, slot = below) {
        const flow_operator_t op = (*slot)->op;
        if (op != FLOW_FILTER && op != FLOW_PROJECT && op != FLOW_SIFT) {
            *passed = *slot;
            lowest = below;
        }
    }
    return lowest;
}
