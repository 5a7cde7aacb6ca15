/* Reading dfile_sort's control file, and making the key for each input. */
#include "request.h"

void request_add_input(request_t *request, flow_dfile_t dfile, bool in_order)
{
    tool_check(TBOX_RESERVE(request->inputs, request->input_capacity, request->input_count + 1));
    request->inputs[request->input_count++] = (request_input_t){dfile, in_order};
}

static tbox_algorithm_t read_algorithm(const sexpr_t *name)
{
    static const char *const names[] = {"insertion-sort", "shell-sort", "merge-sort",
                                        "quick-sort",     "heap-sort",  NULL};
    if (sexpr_is(name, "hash-sort")) /* an old misspelling */
        return TBOX_HEAP_SORT;
    return TBOX_INSERTION_SORT + tool_check(sexpr_choose(name, "algorithm", names));
}

static void read_inputs(request_t *request, const sexpr_t *section, bool in_order)
{
    static const sexpr_rule_t sort_rules[] = {
        {"algorithm", "NAME", 1, 1, SEXPR_ATOMS},
        {"dfile", "NAME CLAUSE...", 1, SEXPR_MANY, SEXPR_REQUIRED | SEXPR_REPEATS},
        {0},
    };
    static const sexpr_rule_t *const merge_rules = sort_rules + 1;
    static const sexpr_rule_t dfile_rules[] = {FLOW_TAG_RULE, FLOW_WHERE_RULE, {0}};

    tool_check(sexpr_check_clauses(section, 1, in_order ? merge_rules : sort_rules));
    for (const sexpr_t *clause = section->items + 1; clause < section->items + section->count;
         clause++) {
        if (sexpr_is(clause->items, "algorithm"))
            request->algorithm = read_algorithm(&clause->items[1]);
        else
            request_add_input(request,
                              front_dfile_clause(clause, dfile_rules, tool_settings.input_filter),
                              in_order);
    }
}

void request_read_control(request_t *request, const char *path)
{
    static const sexpr_rule_t rules[] = {
        {"order-by", "( FIELD )...", 1, SEXPR_MANY, SEXPR_REQUIRED},
        {"sort", "( dfile NAME )...", 1, SEXPR_MANY, 0},
        {"merge", "( dfile NAME )...", 1, SEXPR_MANY, 0},
        {"output", "( dfile NAME )", 1, 1, SEXPR_REQUIRED},
        {0},
    };
    static const sexpr_rule_t output_rules[] = {
        FLOW_TAG_RULE, FLOW_WHERE_RULE, FLOW_OPEN_MODE_RULE, {0}};

    const sexpr_t *control = front_load_control(path);
    tool_check(sexpr_check_clauses(control, 0, rules));
    request->order_by = sexpr_clause(control, "order-by");
    for (const sexpr_t *section = control->items; section < control->items + control->count;
         section++)
        if (sexpr_is(section->items, "sort") || sexpr_is(section->items, "merge"))
            read_inputs(request, section, sexpr_is(section->items, "merge"));
    if (request->input_count == 0)
        tool_check(sexpr_fail(control, "there is no input; add ( sort ... ) or ( merge ... )"));
    request->output = front_dfile_clause(&sexpr_clause(control, "output")->items[1], output_rules,
                                         tool_settings.output_filter);
}

static int read_attributes(const sexpr_t *field, dfile_key_part_t *part)
{
    enum { ASCENDING, DESCENDING, FIRST_METHOD };
    static const dfile_method_t methods[] = {DFILE_BY_BYTES, DFILE_BY_NUMBER, DFILE_BY_TIME,
                                             DFILE_BY_HIGH_EMPTY};
    static const sexpr_rule_t rules[] = {
        {"ascending", "", 0, 0, 0},
        {"descending", "", 0, 0, 0},
        {"ascii", "", 0, 0, 0},
        {"numeric", "", 0, 0, 0},
        {"time", "", 0, 0, 0},
        {"high-value-null", "", 0, 0, 0},
        {0},
    };
    bool has_direction = false, has_method = false;
    for (const sexpr_t *clause = field->items + 1; clause < field->items + field->count; clause++) {
        int choice = sexpr_check_clause(clause, rules);
        if (choice < 0)
            return -1;
        bool is_method = choice >= FIRST_METHOD;
        if (is_method ? has_method : has_direction)
            return sexpr_fail(clause, "the field has a %s already",
                              is_method ? "method" : "direction");
        part->stated = has_method |= is_method;
        has_direction |= !is_method;
        part->descending |= choice == DESCENDING;
        if (is_method)
            part->method = methods[choice - FIRST_METHOD];
    }
    return 0;
}

static int read_key_part(const sexpr_t *field, dfile_key_t *key)
{
    if (field->count == 0 || field->items[0].text == NULL)
        return sexpr_fail(field, "expected ( FIELD ), or such as ( FIELD ( descending ) )");
    ssize_t index = dfile_layout_require(key->layout, tbox_slice_of(field->items[0].text));
    if (index < 0)
        return sexpr_fail_within(field);
    dfile_key_part_t part = {.field = (size_t)index};
    return read_attributes(field, &part) < 0 ? -1 : dfile_key_add(key, part);
}

dfile_key_t *request_key(const request_t *request, const dfile_layout_t *layout)
{
    if (request->order_by == NULL)
        return front_key(layout, request->key);
    dfile_key_t *key = tool_need(flow_new_key(request->run, layout));
    for (size_t i = 1; i < request->order_by->count; i++)
        tool_check(read_key_part(&request->order_by->items[i], key));
    return key;
}
