/* From a window's text to its operations, and from those to its steps. */
#include "../language/keys.h"
#include "../language/syntax.h"
#include "../language/trees.h"
#include "allocation.h"
#include "planner.h"
#include "tbox/text.h"
#include "tbox/value.h"
#include "where/advice.h"

/* Each level with totals is one more pass over all the records. */
enum { MOST_LEVELS = 100 };

static const struct {
    sexpr_rule_t rule;
    const char *takes; /* as for an aggregate */
    flow_class_t class;
} functions[] = {
    [FLOW_ROW_NUMBER] = {{"row-number", "", 0, 0, 0}, "", FLOW_RUNNING},
    [FLOW_RANK] = {{"rank", "", 0, 0, 0}, "", FLOW_RUNNING},
    [FLOW_DENSE_RANK] = {{"dense-rank", "", 0, 0, 0}, "", FLOW_RUNNING},
    [FLOW_RUNNING_SUM] = {{"running-sum", "X", 1, 1, 0}, "n", FLOW_RUNNING},
    [FLOW_PREVIOUS] = {{"previous", "X [N]", 1, 2, 0}, "v", FLOW_NEIGHBOUR},
    [FLOW_NEXT] = {{"next", "X [N]", 1, 2, 0}, "v", FLOW_NEIGHBOUR},
    [FLOW_SO_FAR] = {{"running", "AGGREGATE", 1, 1, 0}, "", FLOW_BEHIND},
    [FLOW_ROLLING] = {{"rolling", "N [UNIT] AGGREGATE", 2, 3, 0}, "", FLOW_BEHIND},
    [FLOW_FILL_DOWN] = {{"fill-down", "X", 1, 1, 0}, "v", FLOW_BEHIND},
    [FLOW_INTERPOLATE] = {{"interpolate", "X", 1, 1, 0}, "n", FLOW_AHEAD},
    [FLOW_CARRY] = {{"carried", "NAME START", 2, 2, 0}, "", FLOW_CARRIED},
};

static const dfile_type_t number_type = {.kind = DFILE_NUMBER, .point = '.'};

static int supply(void *context, const sexpr_t *call, size_t name, where_supplied_t *supplied);

where_scope_t flow_window_scope(flow_planner_t *planner)
{
    return (where_scope_t){planner->window->formulas->working, .supplied_names = planner->names,
                           .supply = supply, .context = planner};
}

int flow_find_level(flow_window_t *window, flow_operation_t *operation)
{
    bool *used = tbox_new(window->formulas->working->count, sizeof *used);
    if (used == NULL)
        return -1;
    for (size_t i = 0; i < FLOW_MOST_ARGUMENTS && operation->arguments[i] != NULL; i++)
        where_expression_uses(operation->arguments[i], used);
    size_t level = 0, carried_level = 0;
    for (size_t i = 0; i < window->count; i++) {
        const flow_operation_t *each = &window->operations[i];
        if (!used[each->field] && !used[each->field + each->sets_next_field])
            continue;
        level = tbox_max(level, each->level);
        carried_level = tbox_max(carried_level, each->class >= FLOW_CARRIED ? each->level : 0);
    }
    free(used);

    operation->stands_alone = level == 0;
    operation->level = tbox_max(operation->level,
                                operation->class == FLOW_FORMULA ? tbox_max(level, 1) : level + 1);
    if (operation->class == FLOW_FORMULA && carried_level == operation->level)
        operation->class = FLOW_DEPENDENT;
    if (operation->level > MOST_LEVELS)
        return tbox_fail("a window's functions may build on one another only %d deep", MOST_LEVELS);
    if (TBOX_RESERVE(window->totals, window->totals_capacity, operation->level + 1) < 0)
        return -1;
    while (window->level_count <= operation->level)
        window->totals[window->level_count++] = NULL;
    return 0;
}

static int append(flow_window_t *window, flow_operation_t operation, ssize_t field)
{
    if (field < 0 || TBOX_RESERVE(window->operations, window->capacity, window->count + 1) < 0)
        return -1;
    operation.field = (size_t)field;
    window->operations[window->count++] = operation;
    return 0;
}

int flow_add_operation(flow_window_t *window, flow_operation_t operation, const char *name,
                       dfile_type_t type)
{
    if (append(window, operation,
               flow_formulas_hide(window->formulas, name, dfile_nullable(type))) < 0)
        return -1;
    return operation.sets_next_field && flow_formulas_hide(window->formulas, name, number_type) < 0
               ? -1
               : 0;
}

/* Returns what it has added to its level's totals, or NULL. */
static const flow_aggregate_t *add_total(flow_planner_t *planner, const flow_function_t *function,
                                         const sexpr_t *call)
{
    flow_window_t *window = planner->window;
    flow_operation_t operation = {.class = FLOW_TOTAL};
    if (flow_compile_arguments(window->run, &function->rule, function->takes, call,
                               flow_window_scope(planner), operation.arguments) < 0 ||
        flow_find_level(planner->window, &operation) < 0)
        return NULL;
    flow_aggregation_t **totals = &window->totals[operation.level];
    if (*totals == NULL && (*totals = flow_aggregation_new(window->run, window->by, false)) == NULL)
        return NULL;
    const flow_aggregate_t *aggregate = flow_aggregate_call(
        *totals, function, call, window->formulas->working, operation.arguments);
    if (aggregate == NULL)
        return NULL;
    operation.source = aggregate->field;
    if (flow_add_operation(window, operation, function->rule.keyword, aggregate->type) < 0)
        return NULL;
    const flow_operation_t divisor = {FLOW_TOTAL, operation.level, .source = aggregate->field + 1};
    if (aggregate->is_quotient && flow_add_operation(window, divisor, "count", number_type) < 0)
        return NULL;
    return aggregate;
}

static int add_share(flow_planner_t *planner, const sexpr_t *call)
{
    flow_window_t *window = planner->window;
    const flow_aggregate_t *aggregate = add_total(planner, &flow_allocation, call);
    if (aggregate == NULL)
        return -1;
    const flow_operation_t *allocation = &window->operations[window->count - 1];
    const flow_operation_t share = {FLOW_RUNNING, allocation->level, .function = FLOW_SHARE,
                                    .arguments = {allocation->arguments[1]},
                                    .source = allocation->field};
    dfile_type_t type = number_type;
    type.has_places = true;
    type.places = (unsigned char)aggregate->constant.scale;
    return flow_add_operation(window, share, "share", type);
}

static int add_call(flow_planner_t *planner, flow_window_function_t function, const sexpr_t *call)
{
    flow_window_t *window = planner->window;
    flow_operation_t operation = {functions[function].class, .function = function};
    if (flow_compile_arguments(window->run, &functions[function].rule, functions[function].takes,
                               call, flow_window_scope(planner), operation.arguments) < 0)
        return -1;
    if (operation.class == FLOW_AHEAD || operation.class == FLOW_BEHIND ||
        (call->count > 2 && !sexpr_is(&call->items[2], "1")))
        return flow_add_scan(planner, operation, call);
    if (flow_ranks(&operation) && window->order->count == 0)
        return sexpr_fail(call, "( %s ) needs an ( order KEY... ) to rank by",
                          functions[function].rule.keyword);
    if (flow_find_level(window, &operation) < 0)
        return -1;
    return flow_add_operation(window, operation, functions[function].rule.keyword,
                              operation.class == FLOW_NEIGHBOUR
                                  ? where_expression_type(operation.arguments[0])
                                  : number_type);
}

static int supply(void *context, const sexpr_t *call, size_t name, where_supplied_t *supplied)
{
    flow_planner_t *planner = context;
    const flow_window_t *window = planner->window;
    const flow_aggregate_t *total = NULL;
    if (name == FLOW_CARRY) {
        const ssize_t field =
            sexpr_check_clause(call, (sexpr_rule_t[]){functions[name].rule, {0}}) < 0
                ? -1
                : flow_add_carried(planner, call);
        *supplied = (where_supplied_t){(size_t)field, -1};
        return field < 0 ? -1 : 0;
    }
    if (name < FLOW_SHARE ? add_call(planner, (flow_window_function_t)name, call) < 0
        : name == FLOW_SHARE
            ? add_share(planner, call) < 0
            : !(total = add_total(planner, flow_aggregate_function(name - FLOW_SHARE - 1), call)))
        return -1;
    const size_t last = window->formulas->working->count - 1;
    const bool is_quotient =
        total != NULL ? total->is_quotient : window->operations[window->count - 1].sets_next_field;
    *supplied =
        is_quotient ? (where_supplied_t){last - 1, (ssize_t)last} : (where_supplied_t){last, -1};
    return 0;
}

/* The first mention of the field within a ( previous ), or NULL. */
static const sexpr_t *find_previous(const sexpr_t *node, const char *name, bool is_inside)
{
    if (is_inside && node->bare > 0 && node->text[0] == '$' &&
        tbox_equal_ignoring_case(tbox_slice_of(node->text + 1), tbox_slice_of(name)))
        return node;
    const sexpr_t *found = NULL;
    for (size_t i = 1; i < node->count && found == NULL; i++)
        found = find_previous(&node->items[i], name, is_inside || flow_is_clause(node, "previous"));
    return found;
}

/* A field that is defined by its own last value. */
static int refuse_carried(const flow_formulas_t *formulas, flow_assignment_t assignment)
{
    const sexpr_t *own = find_previous(assignment.expression, assignment.name, false);
    if (own == NULL || dfile_layout_find(formulas->working, tbox_slice_of(assignment.name)) >= 0)
        return 0;
    return sexpr_fail(own,
                      "%s is the field that is being made, and previous sees only those made "
                      "before it; write ( carried %s START )",
                      own->text, assignment.name);
}

/* SQL's ROWS 2 would only add a field named rows, and leave the totals over the whole key. */
static bool is_rolling_frame(const sexpr_t *pair)
{
    return flow_is_clause(pair, "rows") && pair->count > 1 && pair->items[1].bare > 0 &&
           tbox_classify(tbox_slice_of(pair->items[1].text)) == TBOX_IS_NUMBER;
}

/* ( running-sum $x ) would only copy the field, and ( partition-by k ) is no field. */
static int refuse_unnamed(const flow_planner_t *planner, const sexpr_t *pair)
{
    static const where_advice_t advice[] = {
        {"partition-by", "write ( by KEY... )"}, {"order-by", "write ( order KEY... )"}, {0}};
    if (pair->count > 0 && where_advise_from(advice, "clause", pair->items) < 0)
        return -1;
    for (const char *const *name = planner->names; *name != NULL && pair->count == 2; name++)
        if (flow_is_clause(pair, *name) && flow_is_field(&pair->items[1]) &&
            dfile_layout_find(planner->window->by->layout,
                              tbox_slice_of(pair->items[1].text + 1)) >= 0)
            return sexpr_fail(pair,
                              "expected a name and an expression, such as ( result ( %s %s ) ); "
                              "to copy the field, use ( compute )",
                              *name, pair->items[1].text);
    return 0;
}

static int add_formula(flow_planner_t *planner, const sexpr_t *pair)
{
    flow_formulas_t *formulas = planner->window->formulas;
    flow_assignment_t assignment;
    if (flow_is_clause(pair, "by") || flow_is_clause(pair, "order"))
        return sexpr_fail(pair, "( by ) and ( order ) come first, once each");
    if (is_rolling_frame(pair))
        return sexpr_fail(
            pair, "a window's aggregates take all of a key's records; for the last few, "
                  "write ( rolling N AGGREGATE ), or make a field named rows with ( compute )");
    if (refuse_unnamed(planner, pair) < 0)
        return -1;
    if (pair->count != 2)
        return sexpr_fail(pair, "expected a name and an expression, such as ( n ( row-number ) )");
    if (flow_parse_assignment(pair, &assignment) < 0 || refuse_carried(formulas, assignment) < 0 ||
        flow_formulas_add(formulas, assignment.name, assignment.expression,
                          flow_window_scope(planner)) < 0)
        return -1;
    const flow_formula_t *formula = &formulas->items[formulas->count - 1];
    flow_operation_t operation = {FLOW_FORMULA, .arguments = {formula->expression}};
    if (flow_find_level(planner->window, &operation) < 0)
        return -1;
    return append(planner->window, operation, (ssize_t)formula->field);
}

static bool has_operation(const flow_window_t *window, size_t level, flow_class_t class)
{
    for (size_t i = 0; i < window->count; i++)
        if (window->operations[i].level == level && window->operations[i].class == class)
            return true;
    return false;
}

static flow_stream_t *add_steps(flow_stream_t *stream, const flow_window_t *window)
{
    dfile_key_t *key = flow_new_key(window->run, stream->layout);
    const size_t by_count = window->by->count, count = by_count + window->order->count;
    for (size_t i = 0; i < count; i++)
        if (key == NULL ||
            dfile_key_add(key, i < by_count ? window->by->parts[i]
                                            : window->order->parts[i - by_count]) < 0)
            return NULL;
    stream = flow_window_check(stream, window);
    if (count > 0)
        stream = flow_sort(stream, key);
    for (size_t level = 1; level < window->level_count; level++) {
        if (window->totals[level] != NULL)
            stream = flow_window_totals(stream, window, level);
        if (has_operation(window, level, FLOW_NEIGHBOUR))
            stream = flow_window_neighbours(stream, window, level);
        for (flow_class_t class = FLOW_AHEAD; class <= FLOW_BEHIND; class ++)
            if (has_operation(window, level, class))
                stream = flow_window_scans(stream, window, level, class);
        const bool carries = has_operation(window, level, FLOW_CARRIED);
        if (!carries || has_operation(window, level, FLOW_RUNNING) ||
            has_operation(window, level, FLOW_FORMULA))
            stream = flow_window_running(stream, window, level);
        if (carries)
            stream = flow_window_carrying(stream, window, level);
    }
    if (stream != NULL) {
        ((flow_window_step_t *)stream->step)->is_last = true;
        stream->layout = window->formulas->output;
    }
    return stream;
}

static void release(void *context)
{
    flow_window_t *window = context;
    free(window->operations);
    free(window->totals);
}

static flow_window_t *new_window(const flow_stream_t *input, const sexpr_t *by,
                                 const sexpr_t *order)
{
    flow_run_t *run = input->step->run;
    const dfile_layout_t *layout = input->layout;
    flow_window_t *window = flow_own(run, flow_allocate(run, 1, sizeof *window), release);
    if (window == NULL || (window->by = flow_parse_key(input, by, 1)) == NULL ||
        (window->order = flow_parse_order(input, order, true)) == NULL ||
        (window->formulas = flow_formulas_new(run, layout)) == NULL)
        return NULL;
    window->run = run;
    for (size_t field = 0; field < layout->count; field++)
        if (flow_formulas_show(window->formulas, layout->names[field], layout->types[field]) < 0)
            return NULL;
    return window;
}

flow_stream_t *flow_parse_window(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    flow_computed_keys_t keys = {.stream = input};
    if ((clause = flow_compute_key_clauses(&keys, clause)) == NULL)
        return NULL;
    const sexpr_t *item = clause->items + 1, *const end = clause->items + clause->count;
    const sexpr_t *by = NULL, *order = NULL;
    for (; item < end; item++) {
        const sexpr_t **key = flow_is_clause(item, "by")      ? &by
                              : flow_is_clause(item, "order") ? &order
                                                              : NULL;
        if (key == NULL || *key != NULL)
            break;
        *key = item;
    }
    if (item == end) {
        tbox_set_error("a window needs a field to add, such as ( n ( row-number ) )");
        return NULL;
    }
    flow_planner_t planner = {0};
    for (size_t i = 0; i < TBOX_COUNT(functions); i++)
        planner.names[i] = functions[i].rule.keyword;
    planner.names[FLOW_SHARE] = flow_allocation.rule.keyword;
    flow_aggregate_names(planner.names + FLOW_SHARE + 1);
    int status = 1;
    for (size_t round = 1; status > 0; round++) {
        if ((planner.window = new_window(keys.stream, by, order)) == NULL)
            return NULL;
        for (const sexpr_t *pair = item; pair < end; pair++)
            if (add_formula(&planner, pair) < 0)
                return NULL;
        status = flow_settle_carried(&planner, round);
    }
    return status == 0 ? flow_drop_keys(&keys, add_steps(keys.stream, planner.window)) : NULL;
}
