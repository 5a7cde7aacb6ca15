/* Moves filters toward their readers.
 *
 *     read usage                          read usage
 *     join plan                           where kind = DATA
 *     where kind = DATA and price > 5     join ( read plan, where price > 5 or it cannot be told )
 *                                         where price > 5
 *
 * A term that cannot fail simply moves. One that can would meet records below that it was never
 * meant to see, so a tentative copy goes instead, and the term stays to decide. Where rejects are
 * taken, the terms after that one stay too, as they would drop records that it is to reject. A term
 * over both sides of a join may still imply something of each:
 *
 *     ( or ( and a1 b1 ) ( and a2 b2 ) )     implies     ( or a1 a2 )   and   ( or b1 b2 )
 *
 * A term on a computed field stops at its step, and sends on a copy that has the field's formula.
 */
#include "plan.h"

/* A copy that lets more than this through costs more than it saves. */
#define MOST_PASSING 0.9

/* The terms from one filter that reach one slot share a node, so that they are compiled together.
 * Returns 1, 0 for a copy that is not worth sending, or -1. */
static int send_down(flow_plan_t *plan, const flow_node_t *from, flow_node_t **slot,
                     const flow_node_t *passed, flow_term_t term, bool is_copy)
{
    enum { MOST_TRIED = 64 }; /* each costs a pass over a preview */
    const bool is_tried = is_copy && !plan->is_eager;
    if (is_tried && plan->tried_count++ >= MOST_TRIED)
        return 0;
    const double share = is_tried ? flow_estimate_term(plan, &from->filter, term) : 0;
    if (share < 0 || share > MOST_PASSING)
        return share < 0 ? -1 : 0;
    flow_node_t *node = *slot;
    if (node->op != FLOW_FILTER || node->step != NULL || node->written != from->written ||
        node->filter.layout != from->filter.layout) {
        if ((node = flow_node_insert(plan, FLOW_FILTER, slot, from)) == NULL ||
            flow_node_note(plan, node, "moved ahead of the %s on line %u",
                           passed->written->kind->name, passed->written->line) < 0)
            return -1;
    }
    return flow_filter_take(plan, node, &from->filter, term) < 0 ? -1 : 1;
}

/* Sets *part to what the text implies of these fields alone, or NULL if nothing. */
static int find_implied(flow_plan_t *plan, const flow_filter_t *filter, const sexpr_t *text,
                        flow_fields_t fields, const sexpr_t **part)
{
    const bool is_or = sexpr_is(text->items, "or");
    *part = NULL;
    if (!is_or && !sexpr_is(text->items, "and")) {
        flow_term_t term = {.text = text};
        if (flow_filter_examine(plan->run, filter, &term) < 0)
            return -1;
        *part = term.uses.count > 0 && flow_has_ids(fields, term.uses) ? text : NULL;
        return 0;
    }
    sexpr_t *parts = flow_allocate(plan->run, text->count, sizeof *parts);
    size_t count = 0;
    for (size_t i = 1; i < text->count; i++) {
        const sexpr_t *own;
        if (parts == NULL || find_implied(plan, filter, &text->items[i], fields, &own) < 0)
            return -1;
        if (own != NULL)
            parts[count++] = *own;
        else if (is_or)
            return 0;
    }
    return count == 0 ||
                   (*part = flow_filter_combine(plan->run, is_or ? "or" : "and", parts, count))
               ? 0
               : -1;
}

/* The first node from this one down that does more than drop records or fields. */
static flow_node_t *skip_filters(flow_node_t *node)
{
    while (!node->is_barrier && (node->op == FLOW_FILTER || node->op == FLOW_PROJECT))
        node = node->inputs[0];
    return node;
}

/* `slot` is as far as the term can go. Returns as send_down does. */
static int send_inlined(flow_plan_t *plan, flow_node_t from, flow_node_t **slot, flow_term_t term)
{
    flow_node_t *compute = skip_filters(*slot);
    if (compute->assignment_count == 0 || compute->is_barrier || compute->sees_order)
        return 0;
    int status = flow_inline_term(plan->run, compute, &from.filter, &term);
    if (status <= 0)
        return status;
    const flow_node_t *passed;
    flow_node_t **lowest = flow_lowest_slot(plan, compute->inputs, term.uses, false, &passed);
    if ((status = send_inlined(plan, from, lowest, term)) != 0 || passed == NULL)
        return status;
    return send_down(plan, &from, lowest, passed, term, true);
}

/* `slot` is as far as the whole term can go. Each part goes on from there, and may split again. */
static int send_implied(flow_plan_t *plan, const flow_node_t *from, flow_node_t **slot,
                        const sexpr_t *text)
{
    const flow_node_t *join = skip_filters(*slot);
    for (size_t i = 0;
         join->op == FLOW_JOIN && sexpr_is(text->items, "or") && i < join->input_count; i++) {
        flow_term_t part = {0};
        const flow_node_t *passed;
        if (find_implied(plan, &from->filter, text, join->inputs[i]->fields, &part.text) < 0)
            return -1;
        if (part.text == NULL)
            continue;
        if (flow_filter_examine(plan->run, &from->filter, &part) < 0)
            return -1;
        flow_node_t **lowest = flow_lowest_slot(plan, slot, part.uses, false, &passed);
        if (passed != NULL && (send_implied(plan, from, lowest, part.text) < 0 ||
                               send_down(plan, from, lowest, passed, part, true) < 0))
            return -1;
    }
    return 0;
}

static int push_filter(flow_plan_t *plan, flow_node_t **slot)
{
    flow_node_t *node = *slot;
    flow_filter_t *filter = &node->filter;
    const size_t count = filter->count;
    size_t kept = 0;
    bool may_reject = false;
    for (size_t i = 0; i < count; i++) {
        flow_term_t term = filter->terms[i];
        const flow_node_t *passed = NULL;
        flow_node_t **lowest =
            may_reject ? NULL : flow_lowest_slot(plan, node->inputs, term.uses, false, &passed);
        may_reject |= plan->takes_rejects && term.can_fail;
        const int inlined = may_reject ? 0 : send_inlined(plan, *node, lowest, term);
        term.is_copied = inlined > 0;
        if (inlined < 0 || (!may_reject && send_implied(plan, node, lowest, term.text) < 0) ||
            (passed != NULL && send_down(plan, node, lowest, passed, term, term.can_fail) < 0))
            return -1;
        term.is_copied |= passed != NULL;
        if (passed == NULL || term.can_fail)
            filter->terms[kept++] = term;
    }
    filter->count = kept;
    filter->selectivity = 0;
    if (kept < count)
        node->step = NULL;
    if (kept == 0)
        *slot = node->inputs[0];
    return 0;
}

/* A filter that sees order asks where its records are from, or calls the program. */
int flow_push_filters(flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        for (flow_node_t **slot = node->inputs; slot < node->inputs + node->input_count; slot++)
            if ((*slot)->op == FLOW_FILTER && !(*slot)->sees_order && push_filter(plan, slot) < 0)
                return -1;
    }
    return 0;
}
