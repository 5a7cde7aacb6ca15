/* Making words and lists. */
#include "trees.h"

sexpr_t flow_word_at(const sexpr_t *place, const char *text, bool is_bare)
{
    return (sexpr_t){text,
                     .bare = is_bare ? strlen(text) : 0,
                     .quoted = !is_bare,
                     .source = place->source,
                     .line = place->line,
                     .column = place->column};
}

sexpr_t flow_field_at(flow_run_t *run, const sexpr_t *place, const char *name)
{
    const char *text = flow_format(run, "$%s", name);
    return flow_word_at(place, text, text != NULL);
}

sexpr_t *flow_new_list(flow_run_t *run, const sexpr_t *place, size_t count, sexpr_t **items)
{
    sexpr_t *list = flow_allocate(run, count + 1, sizeof *list);
    if (list != NULL)
        *list = (sexpr_t){.items = *items = list + 1,
                          .count = count,
                          .source = place->source,
                          .line = place->line,
                          .column = place->column};
    return list;
}

sexpr_t *flow_list_at(flow_run_t *run, const sexpr_t *place, const sexpr_t items[], size_t count)
{
    sexpr_t *copies, *list = flow_new_list(run, place, count, &copies);
    if (list != NULL)
        memcpy(copies, items, count * sizeof *items);
    return list;
}
