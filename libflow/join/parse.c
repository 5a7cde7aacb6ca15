/* The clauses of ( join SOURCE CLAUSE... ). */
#include "../language/syntax.h"
#include "binding.h"

enum { FIRST_CLAUSE = 2 };

static const sexpr_rule_t rules[] = {
    {"on", "KEY...", 0, SEXPR_MANY, 0},
    {"fields", "FIELD...", 0, SEXPR_MANY, 0},
    {"inner", "", 0, 0, 0},
    {"outer", "", 0, 0, 0},
    {"anti", "", 0, 0, 0},
    {"full", "", 0, 0, 0},
    {"semi", "", 0, 0, 0},
    {"where", "CONDITION", 1, 1, 0},
    {"match", "CONDITION", 1, 1, 0},
    {"first", "", 0, 0, 0},
    {"last", "", 0, 0, 0},
    {"unique", "", 0, 0, 0},
    {"required", "", 0, 0, 0},
    {"empty-keys", "match|skip", 1, 1, SEXPR_ATOMS},
    {"unmatched", "DFILE", 1, 1, SEXPR_ATOMS},
    {"as-of", "FIELD SINCE", 2, 2, SEXPR_ATOMS},
    {"longest-prefix", "FIELD PREFIX", 2, 2, SEXPR_ATOMS},
    {"between", "FIELD LOW HIGH", 3, 3, SEXPR_ATOMS},
    {"during", "FIELD FROM UNTIL", 3, 3, SEXPR_ATOMS},
    {"overlaps", "FROM UNTIL LOW HIGH", 4, 4, SEXPR_ATOMS},
    {0},
};

/* Each list is of clauses that rule one another out, in the order of their enumeration. */
static const char *const modes[] = {"inner", "outer", "anti", "full", "semi", NULL};
static const char *const choices[] = {"first", "last", "unique", NULL};
static const char *const searches[] = {"as-of",  "longest-prefix", "between",
                                       "during", "overlaps",       NULL};

/* Returns one more than the index of the clause that is given, 0 if none is, or -1. */
static int find_one_of(const sexpr_t *join, const char *const keywords[])
{
    int found = 0;
    for (int i = 0; keywords[i] != NULL; i++) {
        const sexpr_t *clause = sexpr_clause(join, keywords[i]);
        if (clause != NULL && found > 0)
            return sexpr_fail(clause, "( %s ) and ( %s ) cannot both be given", keywords[found - 1],
                              keywords[i]);
        found = clause != NULL ? i + 1 : found;
    }
    return found;
}

/* An input record with no match can have only one fate. */
static int check_fates(const sexpr_t *join)
{
    static const char *const diverted[] = {"outer", "anti", "full", "unmatched", NULL};
    static const char *const refused[] = {"anti", "required", "unmatched", NULL};
    return find_one_of(join, diverted) < 0 || find_one_of(join, refused) < 0 ? -1 : 0;
}

/* The last parts of the keys are to be compared, so a suffix on one holds for all. */
static int agree(const sexpr_t *node, dfile_key_t *const keys[], size_t count)
{
    dfile_key_part_t common = {0};
    for (size_t i = 0; i < count; i++) {
        const dfile_key_part_t part = keys[i]->parts[keys[i]->count - 1];
        if (part.stated && common.stated && part.method != common.method)
            return sexpr_fail(node, "these fields are compared, so their suffixes must agree");
        if (part.stated || (!common.stated && part.method == DFILE_BY_NUMBER))
            common = part;
    }
    for (size_t i = 0; i < count; i++) {
        dfile_key_part_t *part = &keys[i]->parts[keys[i]->count - 1];
        part->method = common.method == DFILE_BY_HIGH_EMPTY ? DFILE_BY_BYTES : common.method;
        part->stated = common.stated;
        part->descending = false;
    }
    return 0;
}

static int parse_keys(flow_run_t *run, const sexpr_t *on, const dfile_layout_t *input,
                      const dfile_layout_t *side, flow_join_t *plan)
{
    dfile_key_t *const keys[] = {flow_new_key(run, input), flow_new_key(run, side)};
    if ((plan->input_key = keys[0]) == NULL || (plan->side_key = keys[1]) == NULL)
        return -1;
    for (size_t i = 1; on != NULL && i < on->count; i++) {
        const sexpr_t *key = &on->items[i];
        if (key->text == NULL && key->count != 2)
            return sexpr_fail(key, "expected a key, or ( INPUT-FIELD JOIN-FIELD )");
        if (flow_parse_key_part(keys[0], key->text != NULL ? key : &key->items[0]) < 0 ||
            flow_parse_key_part(keys[1], key->text != NULL ? key : &key->items[1]) < 0 ||
            agree(key, keys, 2) < 0)
            return -1;
        keys[1]->parts[i - 1].is_bound = true;
        if (keys[0]->parts[i - 1].stated && dfile_key_order_by_value(keys, 2) < 0)
            return -1;
    }
    return 0;
}

static int parse_search(flow_run_t *run, const sexpr_t *clause, flow_join_t *plan)
{
    dfile_key_t *keys[4] = {0};
    const size_t count = clause->count - 1, first_bound = plan->search == FLOW_OVERLAPS ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        const sexpr_t *word = &clause->items[i + 1];
        keys[i] = flow_new_key(run, (i < first_bound ? plan->input_key : plan->side_key)->layout);
        if (keys[i] == NULL || flow_parse_key_part(keys[i], word) < 0)
            return -1;
        dfile_key_part_t *part = keys[i]->parts;
        if (part->descending || part->method == DFILE_BY_HIGH_EMPTY)
            return sexpr_fail(word,
                              "( %s ) compares by value, or as .n, .t or .a.a says; leave out %s",
                              searches[plan->search - 1], part->descending ? ".d" : ".h");
        if (plan->search == FLOW_LONGEST_PREFIX && part->stated && part->method != DFILE_BY_BYTES)
            return sexpr_fail(word, "a prefix is text, even if it is all digits; leave out %s",
                              part->method == DFILE_BY_NUMBER ? ".n" : ".t");
        part->ranks = true;
        part->is_bound = i >= first_bound;
        part->ends_range = plan->search == FLOW_BETWEEN && i == 2;
        if (plan->search == FLOW_LONGEST_PREFIX)
            part->method = DFILE_BY_BYTES;
    }
    plan->sought = keys[0];
    plan->until = first_bound > 1 ? keys[1] : NULL;
    plan->bounds[0] = keys[first_bound];
    plan->bounds[1] = keys[first_bound + 1];
    if (seeks_nearest(plan) && plan->choice == FLOW_EVERY_MATCH)
        plan->choice = FLOW_ONLY_MATCH;
    if (agree(clause, keys, count) < 0)
        return -1;
    return plan->search == FLOW_LONGEST_PREFIX ? 0 : dfile_key_order_by_value(keys, count);
}

static int fail_for_clash(const sexpr_t *node, const char *name, const char *old_name)
{
    return sexpr_fail(node,
                      "the input has a field %s already; say what to copy, and under what names, "
                      "as in ( fields ( other_%s %s ) )",
                      tbox_show(tbox_slice_of(name)).text, name, old_name);
}

/* A name that is taken does no harm if nothing will look at the copies. */
static int copy_all(const sexpr_t *join, flow_choice_t copies[], flow_join_t *plan)
{
    const dfile_key_t *key = plan->side_key;
    plan->copies_rest = !plan->adds_nothing;
    for (size_t i = 0; i < key->count; i++)
        copies[key->parts[i].field].field = SIZE_MAX;
    for (size_t field = 0; field < key->layout->count; field++) {
        const char *name = key->layout->names[field];
        if (copies[field].field == SIZE_MAX)
            continue;
        if (dfile_layout_find(plan->input_key->layout, tbox_slice_of(name)) < 0)
            copies[plan->copy_count++].field = field;
        else if (!plan->adds_nothing || plan->match != NULL)
            return fail_for_clash(join, name, name);
    }
    return 0;
}

static int parse_copy(const sexpr_t *item, dfile_layout_t *named, flow_choice_t *copy,
                      const flow_join_t *plan)
{
    const dfile_layout_t *side = plan->side_key->layout;
    if (item->text == NULL && item->count != 2)
        return sexpr_fail(item, "expected a field, or ( NEW OLD )");
    const ssize_t field = flow_parse_field(side, item->text != NULL ? item : &item->items[1]);
    if (field < 0 || (item->text == NULL && !(copy->name = flow_parse_name(&item->items[0]))))
        return -1;
    copy->field = (size_t)field;
    const char *name = copy->name != NULL ? copy->name : side->names[field];
    if (dfile_layout_find(plan->input_key->layout, tbox_slice_of(name)) >= 0)
        return fail_for_clash(item, name, side->names[field]);
    return dfile_layout_add(named, tbox_slice_of(name)) < 0 ? sexpr_fail_within(item) : 0;
}

static int parse_copies(flow_run_t *run, const sexpr_t *join, flow_join_t *plan)
{
    const dfile_layout_t *side = plan->side_key->layout;
    const sexpr_t *fields = sexpr_clause(join, "fields");
    flow_choice_t *copies =
        flow_allocate(run, fields != NULL ? fields->count : side->count, sizeof *copies);
    dfile_layout_t *named = flow_new_layout(run, side);
    if ((plan->copies = copies) == NULL || named == NULL)
        return -1;
    if (fields == NULL)
        return copy_all(join, copies, plan);
    for (size_t i = 1; i < fields->count; i++)
        if (parse_copy(&fields->items[i], named, &copies[plan->copy_count++], plan) < 0)
            return -1;
    return 0;
}

static int parse_empty_keys(const sexpr_t *clause, flow_join_t *plan)
{
    static const char *const rules_for_empty[] = {"match", "skip", NULL};
    const int rule = clause != NULL ? sexpr_choose(&clause->items[1], "rule", rules_for_empty)
                                    : FLOW_REFUSE_EMPTY;
    plan->empty_keys = (flow_join_empty_t)rule;
    return rule < 0 ? -1 : 0;
}

static int parse_manner(const sexpr_t *join, flow_join_t *plan)
{
    const sexpr_t *left = sexpr_clause(join, "left");
    if (left != NULL)
        return sexpr_fail(left, "a join that keeps every input record is written ( outer )");
    int mode, choice, search;
    if (sexpr_check_clauses(join, FIRST_CLAUSE, rules) < 0 ||
        (mode = find_one_of(join, modes)) < 0 || (choice = find_one_of(join, choices)) < 0 ||
        (search = find_one_of(join, searches)) < 0 || check_fates(join) < 0)
        return -1;
    if (search == 0 && sexpr_clause(join, "on") == NULL)
        return sexpr_fail(join, "say how records match, as with ( on KEY... ); "
                                "( on ) alone pairs every record with every other");
    const sexpr_t *match = sexpr_clause(join, "match");
    *plan = (flow_join_t){.mode = mode > 0 ? (flow_join_mode_t)(mode - 1) : FLOW_INNER,
                          .choice = (flow_join_choice_t)choice,
                          .search = (flow_join_search_t)search,
                          .match = match != NULL ? &match->items[1] : NULL,
                          .required = sexpr_clause(join, "required") != NULL,
                          .diverts = sexpr_clause(join, "unmatched") != NULL};
    plan->adds_nothing = plan->mode == FLOW_SEMI || plan->mode == FLOW_ANTI;
    plan->refuses_near_matches = true;
    return parse_empty_keys(sexpr_clause(join, "empty-keys"), plan);
}

flow_stream_t *flow_parse_join(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    flow_run_t *run = input->step->run;
    flow_join_t plan;
    if (sexpr_atom(&clause->items[1], "the name of a dfile or a stream") == NULL ||
        parse_manner(clause, &plan) < 0)
        return NULL;
    flow_stream_t *side = flow_parse_source(parser, &clause->items[1]);
    const sexpr_t *where = sexpr_clause(clause, "where");
    if (side == NULL || (where != NULL && (side = flow_where(side, &where->items[1])) == NULL) ||
        parse_keys(run, sexpr_clause(clause, "on"), input->layout, side->layout, &plan) < 0 ||
        (plan.search != FLOW_NO_SEARCH &&
         parse_search(run, sexpr_clause(clause, searches[plan.search - 1]), &plan) < 0) ||
        parse_copies(run, clause, &plan) < 0)
        return NULL;

    flow_stream_t *output = flow_join(input, side, &plan);
    if (output == NULL)
        return NULL;
    output->step->label = clause->items[1].text;
    if (plan.diverts && !flow_parse_target(parser, &sexpr_clause(clause, "unmatched")->items[1],
                                           &output->step->diverted))
        return NULL;
    return output;
}
