/* Tells a read the conditions that its records will have to pass, so that it need not read a file
 * whose folders rule it out, or a row group whose statistics do.
 *
 *     read usage.parquet                  read usage.parquet, where it may be that day = 2026-01-05
 *     where day = 2026-01-05              where day = 2026-01-05
 *
 * A sift gives its read the range of its keys likewise. The filters and sifts stay, to judge the
 * records that are read. */
#include "../execution/state.h"
#include "plan.h"
#include "where/filter.h"

static bool has_ranges(const flow_input_t *input)
{
    return !input->must_end && dfile_may_have_ranges(((const flow_opened_t *)input)->entry,
                                                     input->paths.items, input->paths.count);
}

static int add_condition(flow_plan_t *plan, flow_node_t *read, flow_condition_t condition)
{
    flow_condition_t *link = flow_allocate(plan->run, 1, sizeof *link);
    if (link == NULL || (read->conditions == NULL &&
                         flow_node_note(plan, read, "less what its filters rule out") < 0))
        return -1;
    *link = condition;
    link->next = read->conditions;
    read->conditions = link;
    return 0;
}

static int add_test(flow_plan_t *plan, flow_node_t *read, const where_expression_t *test)
{
    return test != NULL ? add_condition(plan, read, (flow_condition_t){.expression = test}) : -1;
}

/* Records that are not read cannot be seen to nearly match, so the keys must be sound. */
static int add_keys(flow_plan_t *plan, const flow_node_t *sift, flow_node_t *read)
{
    const flow_node_key_t key = sift->keys[FLOW_INPUT];
    for (size_t part = 0; part < key.count && sift->has_sound_keys; part++) {
        const ssize_t field = flow_find_id(read->fields, key.ids[part]);
        if (field >= 0 &&
            add_condition(plan, read,
                          (flow_condition_t){.sift = sift, .part = part, .field = (size_t)field}) <
                0)
            return -1;
    }
    return 0;
}

/* A term that could pass a join has been sent past it already. */
flow_node_t *flow_ranged_read_below(flow_node_t *node)
{
    while (!node->is_barrier && (node->op == FLOW_FILTER || node->op == FLOW_COMPUTE ||
                                 node->op == FLOW_PROJECT || node->op == FLOW_SIFT))
        node = flow_last_input(node);
    return node->op == FLOW_READ && has_ranges(node->input) ? node : NULL;
}

static int add_terms(flow_plan_t *plan, flow_node_t *node, flow_node_t *read)
{
    for (size_t i = 0; i < node->filter.count; i++) {
        flow_filter_t alone = node->filter;
        const flow_term_t *term = alone.terms += i;
        const flow_node_t *passed;
        alone.count = 1;
        if (!term->is_copied &&
            *flow_lowest_slot(plan, node->inputs, term->uses, false, &passed) == read &&
            flow_has_ids(read->fields, term->uses) &&
            add_test(plan, read,
                     flow_filter_compile(plan->run, &alone, term->text, read->fields, true)) < 0)
            return -1;
    }
    return 0;
}

static int add_own_filters(flow_plan_t *plan, flow_node_t *read)
{
    const flow_opened_t *opened = (const flow_opened_t *)read->input;
    for (size_t i = 0; i < TBOX_COUNT(opened->filters); i++)
        if (opened->filters[i] != NULL &&
            add_test(plan, read, where_condition(opened->filters[i])) < 0)
            return -1;
    return 0;
}

int flow_skip_ranges(flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        flow_node_t *read = flow_ranged_read_below(node);
        if (read != NULL && (node->op == FLOW_FILTER ? add_terms(plan, node, read)
                             : node->op == FLOW_SIFT ? add_keys(plan, node, read)
                             : node == read          ? add_own_filters(plan, read)
                                                     : 0) < 0)
            return -1;
    }
    return 0;
}
