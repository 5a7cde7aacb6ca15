/* Reading dfile_join's control file. */
#include "request.h"

#include "cache.h"

#define MAP_RULE                                                               \
    {                                                                          \
        "map-fields", "( ( SIDE FIELD ) ( SIDE FIELD ) )...", 1, SEXPR_MANY, 0 \
    }

static void read_mapping(const sexpr_t *pair, bool in_join, mapping_t *mapping)
{
    static const sexpr_rule_t rules[] = {
        [INPUT_SIDE] = {"input", "FIELD", 1, 1, SEXPR_ATOMS},
        [JOIN_SIDE] = {"join", "FIELD", 1, 1, SEXPR_ATOMS},
        [OUTPUT_SIDE] = {"output", "FIELD", 1, 1, SEXPR_ATOMS},
        {0},
    };
    if (pair->count != 2)
        tool_check(sexpr_fail(pair, "expected a pair such as ( ( input A ) ( output B ) )"));
    tool_check(sexpr_check_clauses(pair, 0, rules));
    mapping->clause = pair;
    for (const sexpr_t *side = pair->items; side < pair->items + pair->count; side++)
        mapping->names[sexpr_check_clause(side, rules)] = side->items[1].text;
    if (!in_join && mapping->names[JOIN_SIDE] != NULL)
        tool_check(sexpr_fail(pair, "a pair with a join field belongs in that join's clause"));
}

static mappings_t read_mappings(const sexpr_t *dfile, bool in_join)
{
    const sexpr_t *clause = sexpr_clause(dfile, "map-fields");
    size_t count = clause != NULL ? clause->count - 1 : 0;
    mappings_t mappings = {tool_need(tbox_new(count, sizeof(mapping_t))), count};
    for (size_t i = 0; i < count; i++)
        read_mapping(&clause->items[i + 1], in_join, &mappings.items[i]);
    return mappings;
}

/* The names may stand in a list, or by themselves. */
static void read_fields(const sexpr_t *clause, tbox_strings_t *names)
{
    for (size_t i = 1; clause != NULL && i < clause->count; i++) {
        const sexpr_t *item = &clause->items[i];
        const sexpr_t *atoms = item->text != NULL ? item : item->items;
        for (size_t j = 0; j < (item->text != NULL ? 1 : item->count); j++) {
            const char *name = tool_need(sexpr_atom(&atoms[j], "a field's name"));
            tool_check(tbox_strings_add(names, tbox_slice_of(name)));
        }
    }
}

/* The one of these clauses that is there, or NULL; its index goes in *chosen. */
static const sexpr_t *choose_clause(const sexpr_t *dfile, const char *const keywords[], int *chosen)
{
    const sexpr_t *found = NULL;
    for (int i = 0; keywords[i] != NULL; i++) {
        const sexpr_t *clause = sexpr_clause(dfile, keywords[i]);
        if (clause == NULL)
            continue;
        if (found != NULL)
            tool_check(sexpr_fail(clause, "%s and %s cannot both be given", keywords[*chosen],
                                  keywords[i]));
        found = clause;
        *chosen = i;
    }
    return found;
}

static void read_manner(const sexpr_t *dfile, join_request_t *join)
{
    static const char *const kinds[] = {"inner-join", "outer-join", "anti-join", NULL};
    static const char *const methods[] = {"hash-join", "ipc-key", NULL};
    static const char *const choices[] = {"first-record", "last-record", NULL};
    static const sexpr_rule_t kind_rules[] = {{"status-field", "FIELD", 1, 1, SEXPR_ATOMS}, {0}};

    int index = 0;
    const sexpr_t *clause = choose_clause(dfile, kinds, &index);
    join->mode = (flow_join_mode_t)index;
    if (clause != NULL && clause->count > 1) {
        tool_check(sexpr_check_clauses(clause, 1, kind_rules));
        join->status_field = clause->items[1].items[1].text;
    }
    if ((clause = choose_clause(dfile, methods, &index)) != NULL) {
        join->method = (method_t)(BY_HASH + index);
        if (join->method == BY_CACHE && cache_parse_key(clause->items[1].text, &join->ipc_key) < 0)
            tool_check(sexpr_fail_within(clause));
    }
    if ((clause = sexpr_clause(dfile, "unique-join")) != NULL)
        join->choice =
            FLOW_FIRST_MATCH + tool_check(sexpr_choose(&clause->items[1], "choice", choices));
}

static void read_join(const sexpr_t *dfile, const char *filter, join_request_t *join)
{
    static const sexpr_rule_t rules[] = {
        {"key-fields", "( FIELD... )", 1, SEXPR_MANY, SEXPR_REQUIRED},
        {"copy-fields", "( FIELD... )", 1, SEXPR_MANY, 0},
        {"inner-join", "[( status-field FIELD )]", 0, 1, 0},
        {"outer-join", "[( status-field FIELD )]", 0, 1, 0},
        {"anti-join", "[( status-field FIELD )]", 0, 1, 0},
        {"unique-join", "first-record|last-record", 1, 1, SEXPR_ATOMS},
        {"hash-join", "", 0, 0, 0},
        {"ipc-key", "KEY", 1, 1, SEXPR_ATOMS},
        MAP_RULE,
        FLOW_TAG_RULE,
        FLOW_WHERE_RULE,
        {0},
    };
    join->dfile = front_dfile_clause(dfile, rules, filter);
    read_fields(sexpr_clause(dfile, "key-fields"), &join->keys);
    read_fields(sexpr_clause(dfile, "copy-fields"), &join->copies);
    if (join->keys.count == 0)
        tool_check(sexpr_fail(sexpr_clause(dfile, "key-fields"), "there is no key field"));
    join->mappings = read_mappings(dfile, true);
    read_manner(dfile, join);
}

void request_read_control(request_t *request, const char *path, const char *join_filter)
{
    static const sexpr_rule_t rules[] = {
        {"input", "( dfile NAME )", 1, 1, SEXPR_REQUIRED},
        {"join", "( dfile NAME )...", 1, SEXPR_MANY, SEXPR_REQUIRED},
        {"output", "( dfile NAME )", 1, 1, SEXPR_REQUIRED},
        {0},
    };
    static const sexpr_rule_t input_rules[] = {MAP_RULE, FLOW_TAG_RULE, FLOW_WHERE_RULE, {0}};
    static const sexpr_rule_t output_rules[] = {
        FLOW_TAG_RULE, FLOW_WHERE_RULE, FLOW_OPEN_MODE_RULE, {0}};

    const sexpr_t *control = front_load_control(path);
    tool_check(sexpr_check_clauses(control, 0, rules));
    const sexpr_t *input = &sexpr_clause(control, "input")->items[1];
    request->input = front_dfile_clause(input, input_rules, tool_settings.input_filter);
    request->mappings = read_mappings(input, false);

    const sexpr_t *joins = sexpr_clause(control, "join");
    request->joins = tool_need(tbox_new(joins->count - 1, sizeof *request->joins));
    for (size_t i = 1; i < joins->count; i++)
        read_join(&joins->items[i], join_filter, &request->joins[request->join_count++]);
    request->output = front_dfile_clause(&sexpr_clause(control, "output")->items[1], output_rules,
                                         tool_settings.output_filter);
}

void request_free(request_t *request)
{
    for (size_t i = 0; i < request->join_count; i++) {
        tbox_strings_free(&request->joins[i].keys);
        tbox_strings_free(&request->joins[i].copies);
        free(request->joins[i].mappings.items);
    }
    free(request->joins);
    free(request->mappings.items);
    *request = (request_t){0};
}
