/* Calls that read no field are worked out once, as they are compiled. */
#ifndef WHERE_FOLDING_H
#define WHERE_FOLDING_H

#include "node.h"

/* Puts its value in the place of such a call. One that fails is left, to fail for the records that
 * reach it, if any do. */
int where_fold(where_expression_t *expression, where_node_t *node);

/* The call that a node has the value of; or NULL, if it was not folded. */
where_node_t *where_folded_call(const where_node_t *node);

/* For a comparison: makes constants of its folded numbers and times, where that gives the same
 * answer, so that it can take the quick ways. */
int where_make_constants(where_expression_t *expression, where_node_t *comparison);

#endif
