/* Finding the outputs that a flow or a control file names, before any of it has been checked. */
#include "../execution/state.h"
#include "dfile/mark.h"

/* The clauses that name a dfile to write, and where. */
static const struct {
    const char *keyword;
    size_t item;
} writers[] = {{"write", 1}, {"divert", 2}, {"duplicates", 1}, {"unmatched", 1}};

/* ( dfile NAME ( tag ( %x VALUE )... )... ) */
static void expect_dfile_clause(const flow_run_t *run, const sexpr_t *clause)
{
    if (clause->count < 2 || clause->items[1].text == NULL)
        return;
    dfile_tags_t tags = run->settings.tags;
    const sexpr_t *given = sexpr_clause(clause, "tag");
    if (given == NULL || flow_read_tags(given, &tags) == 0)
        dfile_expect_output(clause->items[1].text, &tags);
}

int flow_visit_written(const sexpr_t *tree, int (*visit)(void *context, const char *name),
                       void *context)
{
    for (size_t i = 0; i < TBOX_COUNT(writers); i++)
        if (tree->count > writers[i].item && sexpr_is(tree->items, writers[i].keyword) &&
            tree->items[writers[i].item].text != NULL &&
            visit(context, tree->items[writers[i].item].text) < 0)
            return -1;
    for (size_t i = 0; i < tree->count; i++)
        if (flow_visit_written(&tree->items[i], visit, context) < 0)
            return -1;
    return 0;
}

static void expect_output_clauses(const flow_run_t *run, const sexpr_t *tree)
{
    if (tree->count > 1 && sexpr_is(tree->items, "output"))
        expect_dfile_clause(run, &tree->items[1]);
    for (size_t i = 0; i < tree->count; i++)
        expect_output_clauses(run, &tree->items[i]);
}

static int expect_name(void *tags, const char *name)
{
    dfile_expect_output(name, tags);
    return 0;
}

void flow_expect_outputs(const flow_run_t *run, const sexpr_t *tree)
{
    dfile_tags_t tags = run->settings.tags;
    expect_output_clauses(run, tree);
    flow_visit_written(tree, expect_name, &tags);
}
