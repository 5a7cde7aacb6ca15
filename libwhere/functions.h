/* The functions, by group. Each table is at the end of the file of its name. */
#ifndef WHERE_FUNCTIONS_H
#define WHERE_FUNCTIONS_H

#include "node.h"

extern const where_function_t where_arithmetic[], where_rounding[], where_choices[], where_logic[],
    where_comparisons[], where_sets[], where_patterns[], where_text[], where_time[], where_places[];

/* The rows that other code builds calls of. */
#define WHERE_NUMBER (&where_arithmetic[0])
#define WHERE_DIVIDE (&where_arithmetic[1])

/* A comparison's variant is the set of outcomes that pass it. */
enum { WHERE_BELOW = 1, WHERE_EQUAL = 2, WHERE_ABOVE = 4, WHERE_UNEQUAL = 5 };

/* If the node compares a field with a constant, returns the field's node and says whether they are
 * compared as numbers. The constant is its second argument. */
const where_node_t *where_compared_field(const where_node_t *node, bool *numeric);

/* Among the terms of an `or`, makes one set of the equalities of each field; or of an `and`, of its
 * inequalities. `outcomes` says which. */
int where_gather_sets(where_expression_t *expression, where_node_t *node, int outcomes);

/* The row for a function of the program's own. */
const where_function_t *where_adopt(where_expression_t *expression,
                                    const where_extension_t *extension);

#endif
