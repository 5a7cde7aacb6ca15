#include "syntax.h"

#define MANY SEXPR_MANY
#define WORDS SEXPR_ATOMS

static const flow_syntax_t steps[] = {
    {{"read", "DFILE...", 1, MANY, WORDS}, flow_parse_read, true},
    {{"from", "STREAM...", 1, MANY, WORDS}, flow_parse_from, true},
    {{"where", "CONDITION", 1, 1, 0}, flow_parse_where, false},
    {{"compute", "( NAME EXPRESSION )...", 1, MANY, 0}, flow_parse_compute, false},
    {{"keep", "FIELD...", 1, MANY, WORDS}, flow_parse_keep, false},
    {{"drop", "FIELD...", 1, MANY, WORDS}, flow_parse_drop, false},
    {{"rename", "( NEW OLD )...", 1, MANY, 0}, flow_parse_rename, false},
    {{"sort", "KEY...", 1, MANY, WORDS}, flow_parse_sort, false},
    {{"group", "[( by KEY... )] ( NAME EXPRESSION )...", 1, MANY, 0}, flow_parse_group, false},
    {{"window", "[( by KEY... )] [( order KEY... )] ( NAME EXPRESSION )...", 1, MANY, 0},
     flow_parse_window,
     false},
    {{"pivot", "[( by KEY... )] ( on FIELD [VALUE...] ) AGGREGATE", 2, 3, 0},
     flow_parse_pivot,
     false},
    {{"unique", "[KEY...] [( duplicates DFILE )]", 0, MANY, 0}, flow_parse_unique, false},
    {{"top", "N [( by KEY... )] ( order KEY... )", 2, 3, 0}, flow_parse_top, false},
    {{"limit", "N", 1, 1, WORDS}, flow_parse_limit, false},
    {{"last", "N", 1, 1, WORDS}, flow_parse_last, false},
    {{"sample", "N [SEED]", 1, 2, WORDS}, flow_parse_sample, false},
    {{"join", "SOURCE CLAUSE...", 1, MANY, 0}, flow_parse_join, false},
    {{"unpivot", "NAME-FIELD VALUE-FIELD FIELD...", 3, MANY, WORDS}, flow_parse_unpivot, false},
    {{"check", "CONDITION [MESSAGE]", 1, 2, 0}, flow_parse_check, false},
    {{"divert", "CONDITION DFILE", 2, 2, 0}, flow_parse_divert, false},
    {{"write", "DFILE CLAUSE...", 1, MANY, 0}, flow_parse_write, false},
};

const flow_syntax_t *flow_find_syntax(const sexpr_t *clause)
{
    if (clause->count == 0) {
        sexpr_fail(clause, "expected a step in parentheses, such as ( where CONDITION )");
        return NULL;
    }
    if (tbox_sexpr_refuse_data(&clause->items[0], "step") < 0)
        return NULL;
    const char *names[TBOX_COUNT(steps) + 1] = {0};
    for (size_t i = 0; i < TBOX_COUNT(steps); i++)
        names[i] = steps[i].rule.keyword;
    const int index = sexpr_choose(&clause->items[0], "step", names);
    if (index < 0 || sexpr_check_clause(clause, (sexpr_rule_t[]){steps[index].rule, {0}}) < 0)
        return NULL;
    return &steps[index];
}
