/* The table of the language's steps. */
#include "syntax.h"

#include "where/advice.h"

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
    {{"sort", "KEY...", 1, MANY, 0}, flow_parse_sort, false},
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
    {{"series", "NAME FROM TO [STEP [UNIT]]", 3, 5, 0}, flow_parse_series, false},
    {{"explode", "FIELD [SEPARATOR]", 1, 2, 0}, flow_parse_explode, false},
    {{"check", "CONDITION [MESSAGE]", 1, 2, 0}, flow_parse_check, false},
    {{"divert", "CONDITION DFILE", 2, 2, 0}, flow_parse_divert, false},
    {{"write", "DFILE CLAUSE...", 1, MANY, 0}, flow_parse_write, false},
};

/* The names that SQL and Miller have for them. */
static const where_advice_t advice[] = {
    {"select cut", "write ( keep FIELD... ), or ( where CONDITION ) to choose records"},
    {"filter having", "write ( where CONDITION )"},
    {"order order-by sort-by", "write ( sort KEY... ), where charge.d is descending"},
    {"group-by count-by stats1 summarize aggregate count count-distinct sum avg mean min max",
     "write ( group [( by KEY... )] AGGREGATE... ), as in ( group ( by plan ) ( count ) ( sum "
     "$charge ) )"},
    {"put mutate set", "write ( compute ( NAME EXPRESSION )... )"},
    {"head", "write ( limit N )"},
    {"tail", "write ( last N )"},
    {"distinct uniq", "write ( unique [KEY...] ), or ( group ( by KEY... ) ) for the keys alone"},
    {"unnest nest", "write ( explode FIELD [SEPARATOR] )"},
    {"fill-down step", "write a window, as in ( window ( price ( fill-down $price ) ) )"},
    {0},
};

/* ( where $qty > 5 ) */
static int refuse_infix(const sexpr_t *clause)
{
    if (!sexpr_is(clause->items, "where") || clause->count <= 2)
        return 0;
    return sexpr_fail(clause,
                      "expected ( where CONDITION ), with one condition whose operator comes "
                      "first, as in ( where ( and ( > $qty 5 ) ( = $kind SMS ) ) )");
}

const flow_syntax_t *flow_find_syntax(const sexpr_t *clause)
{
    if (clause->count == 0) {
        sexpr_fail(clause, "expected a step in parentheses, such as ( where CONDITION )");
        return NULL;
    }
    if (tbox_sexpr_refuse_data(&clause->items[0], "step") < 0 ||
        where_advise_from(advice, "step", clause->items) < 0 || refuse_infix(clause) < 0)
        return NULL;
    const char *names[TBOX_COUNT(steps) + 1] = {0};
    for (size_t i = 0; i < TBOX_COUNT(steps); i++)
        names[i] = steps[i].rule.keyword;
    const int index = sexpr_choose(&clause->items[0], "step", names);
    if (index < 0 || sexpr_check_clause(clause, (sexpr_rule_t[]){steps[index].rule, {0}}) < 0)
        return NULL;
    return &steps[index];
}
