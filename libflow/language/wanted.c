/* Which of a flow's streams run: those that are wanted, and those that they take from. */
#include "parser.h"

sexpr_t flow_sources_of(const sexpr_t *step)
{
    if (step->count < 2)
        return (sexpr_t){0};
    const bool starts = sexpr_is(step->items, "read") || sexpr_is(step->items, "from");
    return (sexpr_t){.items = step->items + 1,
                     .count = starts ? step->count - 1 : sexpr_is(step->items, "join")};
}

int flow_want_only(flow_parser_t *parser, const char *name)
{
    const chain_t *wanted = flow_find_chain(parser, parser->chain_count, name);
    const char **names = flow_allocate(parser->run, parser->chain_count, sizeof *names);
    if (names == NULL)
        return -1;
    size_t count = 0;
    for (chain_t *chain = parser->chains; chain < parser->chains + parser->chain_count; chain++) {
        chain->is_wanted = chain == wanted;
        if (chain->name != NULL)
            names[count++] = chain->name;
    }
    if (wanted != NULL)
        return 0;
    return count > 0 ? tbox_fail_unknown("stream", tbox_slice_of(name), names, count)
                     : tbox_fail("the flow's steps are in no named stream");
}

static void want_sources(flow_parser_t *parser, size_t chain, const sexpr_t *step)
{
    const sexpr_t sources = flow_sources_of(step);
    for (size_t i = 0; i < sources.count; i++) {
        const char *name = sources.items[i].text;
        const chain_t *found = name != NULL ? flow_find_chain(parser, chain, name) : NULL;
        if (found != NULL)
            parser->chains[found - parser->chains].is_wanted = true;
    }
}

static int prepare_steps(flow_parser_t *parser, size_t index)
{
    chain_t *chain = &parser->chains[index];
    sexpr_t *steps = flow_allocate(parser->run, chain->count, sizeof *steps);
    for (size_t i = 0; i < chain->count; i++) {
        const sexpr_t *step = &chain->steps[i];
        if (steps == NULL ||
            (chain->is_included && flow_expand_variables(parser->run, (sexpr_t *)step) < 0) ||
            (step = flow_expand_step(&parser->definitions, step)) == NULL)
            return -1;
        steps[i] = *step;
        want_sources(parser, index, step);
    }
    chain->steps = steps;
    return 0;
}

int flow_keep_wanted(flow_parser_t *parser)
{
    for (size_t i = parser->chain_count; i-- > 0;)
        if (parser->chains[i].is_wanted && prepare_steps(parser, i) < 0)
            return -1;
    size_t count = 0;
    for (size_t i = 0; i < parser->chain_count; i++)
        if (parser->chains[i].is_wanted)
            parser->chains[count++] = parser->chains[i];
    parser->chain_count = count;
    return count > 0 ? 0
                     : sexpr_fail(&parser->forms, "expected ( flow ( stream NAME STEP... )... )");
}
