/* Making a flow's text, for the clauses that stand for plainer ones. What is made has the place of
 * the text that it stands for, and lasts as long as the run. */
#ifndef FLOW_TREES_H
#define FLOW_TREES_H

#include "flow/run.h"

/* A word that is not bare is only ever a name, or text. */
sexpr_t flow_word_at(const sexpr_t *place, const char *text, bool is_bare);

/* $NAME. Its text is NULL on failure. */
sexpr_t flow_field_at(flow_run_t *run, const sexpr_t *place, const char *name);

/* A list of `count` items, to be filled in through *items; or of copies of these. NULL on failure.
 */
sexpr_t *flow_new_list(flow_run_t *run, const sexpr_t *place, size_t count, sexpr_t **items);
sexpr_t *flow_list_at(flow_run_t *run, const sexpr_t *place, const sexpr_t items[], size_t count);

static inline bool flow_is_field(const sexpr_t *node)
{
    return node->bare > 0 && node->text[0] == '$' && node->text[1] != '\0';
}

static inline bool flow_is_clause(const sexpr_t *node, const char *keyword)
{
    return node->count > 0 && tbox_sexpr_is(node->items, keyword);
}

#endif
