/* What a command line or a control file says about a dfile. */
#include "../execution/state.h"

flow_dfile_t flow_dfile(const flow_run_t *run, const char *name, const char *filter)
{
    return (flow_dfile_t){
        .name = name, .tags = run->settings.tags, .filter = filter, .stale = run->settings.stale};
}

int flow_read_tags(const sexpr_t *clause, dfile_tags_t *tags)
{
    for (const sexpr_t *pair = clause->items + 1; pair < clause->items + clause->count; pair++) {
        if (pair->count != 2 || pair->items[0].text == NULL || pair->items[1].text == NULL)
            return sexpr_fail(pair, "expected ( %%x VALUE )");
        if (dfile_tags_set(tags, pair->items[0].text, pair->items[1].text) < 0)
            return sexpr_fail_within(pair);
    }
    return 0;
}

int flow_dfile_clause(flow_dfile_t *dfile, const sexpr_t *clause, const sexpr_rule_t rules[])
{
    enum { TRUNCATE, APPEND };
    static const sexpr_rule_t dfile_rule[] = {{"dfile", "NAME CLAUSE...", 1, SEXPR_MANY, 0}, {0}};
    static const char *const open_modes[] = {"truncate", "append", NULL};
    if (sexpr_check_clause(clause, dfile_rule) < 0 ||
        (dfile->name = sexpr_atom(&clause->items[1], "a dfile's name")) == NULL ||
        sexpr_check_clauses(clause, 2, rules) < 0)
        return -1;

    dfile->clause = clause;
    const sexpr_t *tags = sexpr_clause(clause, "tag"), *mode = sexpr_clause(clause, "open-mode");
    if (tags != NULL && flow_read_tags(tags, &dfile->tags) < 0)
        return -1;
    int chosen = mode != NULL ? sexpr_choose(&mode->items[1], "open mode", open_modes) : TRUNCATE;
    dfile->append |= chosen == APPEND;
    return chosen < 0 ? -1 : 0;
}
