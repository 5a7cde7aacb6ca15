/* From an S-expression to a tree of nodes. */
#ifndef WHERE_COMPILE_H
#define WHERE_COMPILE_H

#include "node.h"

/* Sets the root, and checks that it suits the expression's use. */
int where_compile_root(where_expression_t *expression, const sexpr_t *source,
                       const where_scope_t *scope);

void where_compile_field(const where_expression_t *expression, size_t field, where_node_t *node);

#endif
