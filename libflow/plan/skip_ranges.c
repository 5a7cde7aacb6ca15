/* Tells a read the conditions that its records will have to pass, so that it need not read a file
 * whose folders rule it out, or a row group whose statistics do.
 *
 *     read usage.parquet                  read usage.parquet, where it may be that day = 2026-01-05
 *     where day = 2026-01-05              where day = 2026-01-05
 *
 * The filters stay, to judge the records that are read. */
#include "../execution/state.h"
#include "plan.h"
#include "where/filter.h"

static bool has_ranges(const flow_input_t *input)
{
    return !input->must_end && dfile_may_have_ranges(((const flow_opened_t *)input)->entry,
                                                     input->paths.items, input->paths.count);
}

static int add_condition(flow_plan_t *plan, flow_node_t *read, const where_expression_t *condition)
{
    flow_condition_t *link = condition != NULL ? flow_allocate(plan->run, 1, sizeof *link) : NULL;
    if (link == NULL ||
        (read->note == NULL && flow_node_note(plan, read, "less what its filters rule out") < 0))
        return -1;
    *link = (flow_condition_t){condition, read->conditions};
    read->conditions = link;
    return 0;
}

/* A term that could pass a join has been sent past it already. */
static flow_node_t *read_below(flow_node_t *node)
{
    while (node->op == FLOW_FILTER || node->op == FLOW_COMPUTE || node->op == FLOW_PROJECT ||
           node->op == FLOW_SIFT)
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
            add_condition(plan, read,
                          flow_filter_compile(plan->run, &alone, term->text, read->fields, true)) <
                0)
            return -1;
    }
    return 0;
}

static int add_own_filters(flow_plan_t *plan, flow_node_t *read)
{
    const flow_opened_t *opened = (const flow_opened_t *)read->input;
    for (size_t i = 0; i < TBOX_COUNT(opened->filters); i++)
        if (opened->filters[i] != NULL &&
            add_condition(plan, read, where_condition(opened->filters[i])) < 0)
            return -1;
    return 0;
}

int flow_skip_ranges(flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count; i++) {
        flow_node_t *node = plan->nodes[i];
        const bool has_terms = node->op == FLOW_FILTER && !node->is_barrier;
        flow_node_t *read = has_terms || node->op == FLOW_READ ? read_below(node) : NULL;
        if (read != NULL &&
            (has_terms ? add_terms(plan, node, read) : add_own_filters(plan, read)) < 0)
            return -1;
    }
    return 0;
}
