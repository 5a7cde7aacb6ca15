/* From the calls of the functions that are scans to their operations. */
#include "../language/trees.h"
#include "flow/parse.h"
#include "planner.h"
#include "scan.h"

static const dfile_type_t number_type = {.kind = DFILE_NUMBER, .point = '.'};

static int parse_reach(flow_operation_t *operation, const sexpr_t *word)
{
    return flow_parse_count(word, 1, TBOX_MORE_THAN_ALL_SECONDS - 1, &operation->reach);
}

/* Bytes put only dates in their order. */
static int require_axis(const dfile_key_t *order, const sexpr_t *call, const char *wanted)
{
    const dfile_key_part_t *part = order->parts;
    if (order->count > 0 && (part->method == DFILE_BY_NUMBER || part->method >= DFILE_BY_TIME ||
                             order->layout->types[part->field].kind == DFILE_DATE))
        return 0;
    return sexpr_fail(call, "this needs an ( order KEY... ) whose first key is %s", wanted);
}

static int parse_span(const dfile_key_t *order, flow_operation_t *operation, const sexpr_t *call)
{
    if (parse_reach(operation, &call->items[1]) < 0)
        return -1;
    if (!(operation->has_unit = call->count > 3))
        return 0;
    if (tbox_parse_unit(&call->items[2], &operation->unit) < 0 ||
        require_axis(order, call, "a time") < 0)
        return -1;
    return order->parts->descending
               ? sexpr_fail(call,
                            "this looks back in time, so the first order key must be ascending")
               : 0;
}

static int parse_aggregate(flow_planner_t *planner, flow_operation_t *operation,
                           const sexpr_t *call)
{
    static const flow_function_t *const functions[] = {&flow_count, &flow_sum, &flow_average,
                                                       &flow_min, &flow_max};
    for (size_t i = 0; i < TBOX_COUNT(functions); i++)
        if (flow_is_clause(call, functions[i]->rule.keyword))
            operation->aggregate = functions[i];
    const flow_function_t *function = operation->aggregate;
    if (function == NULL)
        return sexpr_fail(call, "expected a count, sum, avg, min or max, such as ( sum $charge )");
    operation->scanner = function == &flow_min || function == &flow_max ? &flow_rolling_extreme
                                                                        : &flow_rolling_total;
    operation->sets_next_field = function == &flow_average;
    return flow_compile_arguments(planner->window->run, &function->rule, function->takes, call,
                                  flow_window_scope(planner), operation->arguments);
}

static int parse_call(flow_planner_t *planner, flow_operation_t *operation, const sexpr_t *call)
{
    const dfile_key_t *order = planner->window->order;
    switch (operation->function) {
    case FLOW_PREVIOUS:
    case FLOW_NEXT:
        if (parse_reach(operation, &call->items[2]) < 0)
            return -1;
        operation->scanner = operation->function == FLOW_NEXT ? &flow_later : &flow_earlier;
        return 0;
    case FLOW_FILL_DOWN:
        operation->scanner = &flow_fill_down;
        return 0;
    case FLOW_INTERPOLATE:
        operation->scanner = &flow_interpolation;
        operation->sets_next_field = true;
        return require_axis(order, call, "a number or a time");
    default:
        return operation->function == FLOW_ROLLING && parse_span(order, operation, call) < 0
                   ? -1
                   : parse_aggregate(planner, operation, &call->items[call->count - 1]);
    }
}

int flow_add_scan(flow_planner_t *planner, flow_operation_t operation, const sexpr_t *call)
{
    if (parse_call(planner, &operation, call) < 0)
        return -1;
    operation.class = operation.scanner->survey != NULL ? FLOW_AHEAD : FLOW_BEHIND;
    if (flow_find_level(planner->window, &operation) < 0)
        return -1;
    return flow_add_operation(planner->window, operation, call->items->text,
                              operation.scanner->gives_text
                                  ? where_expression_type(operation.arguments[0])
                                  : number_type);
}
