/* The write clause, which leads to a write step or to a partition step. */
#include "../execution/state.h"
#include "flow/partition.h"
#include "syntax.h"

static int parse_stale(const sexpr_t *write, bool partitioned, flow_dfile_t *dfile)
{
    const sexpr_t *replace = sexpr_clause(write, "replace-all"),
                  *keep = sexpr_clause(write, "keep-others");
    const sexpr_t *given = replace != NULL ? replace : keep;
    if (given == NULL)
        return 0;
    if (replace != NULL && keep != NULL)
        return sexpr_fail(keep, "( replace-all ) and ( keep-others ) cannot both be given");
    if (!partitioned || (dfile->append && replace != NULL))
        return sexpr_fail(given, "( %s ) goes with ( partition-by )%s", given->items[0].text,
                          replace != NULL ? ", and not with ( append )" : "");
    dfile->stale = replace != NULL ? DFILE_REMOVE_STALE : DFILE_KEEP_STALE;
    return 0;
}

flow_stream_t *flow_parse_write(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    static const sexpr_rule_t rules[] = {
        {"append", "", 0, 0, 0},
        {"partition-by", "FIELD [N]", 1, 2, SEXPR_ATOMS},
        {"replace-all", "", 0, 0, 0},
        {"keep-others", "", 0, 0, 0},
        {0},
    };
    if (clause->count == 2)
        return flow_parse_target(parser, &clause->items[1], input);
    const char *name = flow_parse_dfile_name(&clause->items[1], "a dfile's name");
    if (name == NULL || sexpr_check_clauses(clause, 2, rules) < 0)
        return NULL;
    const sexpr_t *by = sexpr_clause(clause, "partition-by");
    flow_dfile_t dfile = flow_dfile(input->step->run, name, NULL);
    dfile.append = sexpr_clause(clause, "append") != NULL;
    if (parse_stale(clause, by != NULL, &dfile) < 0)
        return NULL;
    if (by == NULL)
        return flow_write_dfile(input, &dfile);

    dfile_key_t *key = flow_new_key(input->step->run, input->layout);
    flow_partitioning_t how = {.method = by->count > 2 ? FLOW_BY_HASH : FLOW_BY_VALUE};
    if (key == NULL || flow_parse_key_part(key, &by->items[1]) < 0 ||
        (by->count > 2 && flow_parse_count(&by->items[2], 1, FLOW_MOST_PARTITIONS, &how.count) < 0))
        return NULL;
    how.key = key->parts[0];
    const flow_write_hook_t hook = input->step->run->instead_of_write;
    return hook.call != NULL ? hook.call(hook.context, input, &dfile, &how)
                             : flow_partition(input, &dfile, &how);
}
