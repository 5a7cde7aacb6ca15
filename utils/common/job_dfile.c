/* What the command line and control files say about a dfile. */
#include "job.h"

job_dfile_t job_dfile(const char *name, const char *filter)
{
    job_dfile_t dfile = {.name = name, .filter = filter};
    for (size_t i = 0; i < tool_settings.tags.count; i++) {
        const char *tag = tool_settings.tags.items[i];
        dfile.tags.of[(int)tag[1]] = tag + strlen("%x=");
    }
    return dfile;
}

void job_fail_at(const sexpr_t *clause)
{
    if (clause != NULL)
        sexpr_prefix_error(clause);
    tool_die();
}

static int read_tags(const sexpr_t *clause, dfile_tags_t *tags)
{
    for (const sexpr_t *pair = clause->items + 1; pair < clause->items + clause->count; pair++) {
        if (pair->count != 2 || pair->items[0].text == NULL || pair->items[1].text == NULL)
            return sexpr_fail(pair, "expected ( %%x VALUE )");
        if (dfile_tags_set(tags, pair->items[0].text, pair->items[1].text) < 0)
            return sexpr_fail_within(pair);
    }
    return 0;
}

job_dfile_t job_dfile_clause(const sexpr_t *clause, const sexpr_rule_t rules[], const char *filter)
{
    static const sexpr_rule_t dfile_rule[] = {{"dfile", "NAME CLAUSE...", 1, SEXPR_MANY, 0}, {0}};
    static const char *const open_modes[] = {"truncate", "append", NULL};
    tool_check(sexpr_check_clause(clause, dfile_rule));
    const char *name = tool_need(sexpr_atom(&clause->items[1], "a dfile's name"));
    tool_check(sexpr_check_clauses(clause, 2, rules));

    job_dfile_t dfile = job_dfile(name, filter);
    dfile.clause = clause;
    const sexpr_t *tags = sexpr_clause(clause, "tag"), *mode = sexpr_clause(clause, "open-mode");
    if (tags != NULL)
        tool_check(read_tags(tags, &dfile.tags));
    if (mode != NULL)
        dfile.append = tool_check(sexpr_choose(&mode->items[1], "open mode", open_modes)) == 1;
    return dfile;
}
