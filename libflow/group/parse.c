/* A group step from a flow's text, or from a list of totals. */
#include <stdio.h>

#include "../language/keys.h"
#include "../language/syntax.h"
#include "flow/group.h"
#include "group.h"
#include "where/advice.h"

static int supply(void *context, const sexpr_t *call, size_t name, where_supplied_t *supplied)
{
    flow_aggregation_t *aggregation = context;
    const flow_function_t *function = flow_aggregate_function(name);
    const where_scope_t scope = {.layout = aggregation->key->layout};
    const where_expression_t *arguments[FLOW_MOST_ARGUMENTS];
    const flow_aggregate_t *aggregate;
    if (flow_compile_arguments(aggregation->run, &function->rule, function->takes, call, scope,
                               arguments) < 0 ||
        !(aggregate = flow_aggregate_call(aggregation, function, call, scope.layout, arguments)))
        return -1;
    supplied->field = aggregate->field;
    supplied->divisor = aggregate->is_quotient ? (ssize_t)aggregate->field + 1 : -1;
    return 0;
}

static bool is_among(const sexpr_t *node, const char *const names[])
{
    while (*names != NULL && !tbox_sexpr_is(node, *names))
        names++;
    return *names != NULL;
}

/* Whether the current reason starts with the node's place. */
static bool is_blamed(const sexpr_t *node)
{
    char place[TBOX_ERROR_SIZE];
    snprintf(place, sizeof place, "%s:%u:%u:", node->source, node->line, node->column);
    return tbox_slice_starts(tbox_slice_of(tbox_error()), place);
}

/* Gives a better reason for the two mistakes that the compiler can only call unknown names. */
static void explain(const flow_aggregation_t *aggregation, const sexpr_t *node,
                    const char *const names[], bool is_inside)
{
    const bool is_aggregate = node->count > 0 && is_among(node->items, names);
    if (is_aggregate && is_inside && is_blamed(node->items)) {
        sexpr_fail(node, "one aggregate cannot be inside another; use a window, or a second group");
        return;
    }
    for (size_t i = 0; i < node->count; i++)
        explain(aggregation, &node->items[i], names, is_inside || is_aggregate);
    if (is_inside || node->bare == 0 || node->text[0] != '$' || !is_blamed(node))
        return;

    const tbox_slice_t name = tbox_slice_of(node->text + 1);
    const dfile_layout_t *shown = aggregation->formulas->output, *input = aggregation->key->layout;
    if (dfile_layout_find(shown, name) >= 0)
        return;
    if (dfile_layout_find(input, name) >= 0)
        tbox_set_error("%s is not a key; add it to ( by ), or put it in an aggregate such as "
                       "( first %s )",
                       tbox_show(name).text, node->text);
    else
        dfile_layout_require(shown->count > 0 ? shown : input, name);
    sexpr_prefix_error(node);
}

int flow_group_formula(flow_aggregation_t *aggregation, const char *name, const sexpr_t *node)
{
    const char *names[FLOW_AGGREGATE_COUNT + 1];
    flow_aggregate_names(names);
    const where_scope_t scope = {.supplied_names = names, .supply = supply, .context = aggregation};
    if (flow_formulas_add(aggregation->formulas, name, node, scope) == 0)
        return 0;
    explain(aggregation, node, names, false);
    return -1;
}

static int add_result(flow_aggregation_t *aggregation, const sexpr_t *pair)
{
    flow_assignment_t result;
    if (pair->count > 0 && tbox_sexpr_is(pair->items, "by"))
        return sexpr_fail(pair, "there is only one ( by ), and it comes first");
    if (pair->text != NULL)
        return sexpr_fail(pair, "a group's keys come first, as in ( group ( by %s ) ( count ) )",
                          pair->text);
    if (pair->count != 2 || (pair->items[1].text != NULL && pair->items[1].text[0] == '$' &&
                             dfile_layout_find(aggregation->formulas->output,
                                               tbox_slice_of(pair->items[1].text + 1)) < 0))
        return pair->count > 0 && where_advise("aggregate", pair->items) < 0
                   ? -1
                   : sexpr_fail(pair,
                                "expected a name and an aggregate, such as ( n ( count ) ) or "
                                "( total ( sum $charge ) )");
    if (flow_parse_assignment(pair, &result) < 0)
        return -1;
    if (dfile_layout_find(aggregation->formulas->output, tbox_slice_of(result.name)) >= 0)
        return sexpr_fail(pair->items,
                          "the field %s is named twice; each key and result needs a "
                          "name of its own",
                          tbox_show(tbox_slice_of(result.name)).text);
    return flow_group_formula(aggregation, result.name, result.expression);
}

flow_stream_t *flow_parse_group(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    flow_computed_keys_t keys = {input, .is_shown = true};
    if ((clause = flow_name_aggregates(input, clause)) == NULL ||
        (clause = flow_compute_key_clauses(&keys, clause)) == NULL)
        return NULL;
    input = keys.stream;
    const sexpr_t *item = clause->items + 1, *const end = clause->items + clause->count;
    const sexpr_t *by = item->count > 0 && tbox_sexpr_is(item->items, "by") ? item++ : NULL;
    const dfile_key_t *key = flow_parse_key(input, by, 1);
    flow_aggregation_t *aggregation =
        key ? flow_aggregation_named(input->step->run, key, flow_shown_names(&keys)) : NULL;
    if (aggregation == NULL)
        return NULL;
    if (key->count == 0 && item == end) {
        tbox_set_error("a group needs a key or a result, such as ( n ( count ) )");
        return NULL;
    }
    for (; item < end; item++)
        if (add_result(aggregation, item) < 0)
            return NULL;
    return flow_group(input, aggregation, false);
}

flow_stream_t *flow_group_totals(flow_stream_t *input, const dfile_key_t *key,
                                 const flow_total_t totals[], size_t count, char point)
{
    static const flow_function_t *const functions[] = {
        [FLOW_COUNT] = &flow_count,
        [FLOW_SUM] = &flow_sum,
        [FLOW_AVERAGE] = &flow_average,
        [FLOW_MIN] = &flow_min_by_bytes,
        [FLOW_MAX] = &flow_max_by_bytes,
        [FLOW_NUMERIC_MIN] = &flow_min_by_number,
        [FLOW_NUMERIC_MAX] = &flow_max_by_number,
        [FLOW_EARLIEST] = &flow_min_by_time,
        [FLOW_LATEST] = &flow_max_by_time,
    };
    flow_aggregation_t *aggregation =
        input != NULL ? flow_aggregation_new(input->step->run, key, true) : NULL;
    if (aggregation == NULL)
        return NULL;
    for (const flow_total_t *total = totals; total < totals + count; total++) {
        const flow_aggregate_t aggregate = {functions[total->kind], .style = total->style,
                                            .point = point};
        if (flow_aggregate_field(aggregation, aggregate, total->field, total->name) < 0)
            return NULL;
    }
    return flow_group(input, aggregation, false);
}
