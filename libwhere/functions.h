/* The functions, by group. Each table is at the end of the file of its name. */
#ifndef WHERE_FUNCTIONS_H
#define WHERE_FUNCTIONS_H

#include "node.h"
#include "tbox/fraction.h"

extern const where_function_t where_arithmetic[], where_rounding[], where_choices[], where_logic[],
    where_comparisons[], where_sets[], where_patterns[], where_text[], where_time[], where_places[],
    where_powers[], where_json[];

/* The rows that other code builds calls of. */
#define WHERE_NUMBER (&where_arithmetic[0])
#define WHERE_DIVIDE (&where_arithmetic[1])
#define WHERE_AND (&where_logic[0])
#define WHERE_TEXT (&where_text[0])

/* A comparison's variant is the set of outcomes that pass it. */
enum { WHERE_BELOW = 1, WHERE_EQUAL = 2, WHERE_ABOVE = 4, WHERE_UNEQUAL = 5 };

static inline bool where_orders(int outcomes)
{
    return outcomes != WHERE_EQUAL && outcomes != WHERE_UNEQUAL;
}

/* What is compared: the last two are for a constant date, and a constant time with no offset. */
typedef enum {
    WHERE_BYTES,
    WHERE_NUMBERS,
    WHERE_DAYS,
    WHERE_CLOCKS,
    WHERE_SCALE_COUNT
} where_scale_t;

/* A comparison of a field with a constant. */
typedef struct {
    const where_node_t *field, *constant;
    int outcomes;
    where_scale_t scale;
    size_t odd_size; /* of the digits that may be a time beside this number; or 0 */
} where_bound_t;

/* Returns how many of those the node is: one, between's two, or none if it is anything else. */
size_t where_bounds(const where_node_t *node, where_bound_t bounds[2]);

/* For a comparison that goes by the numbers of its sides alone: the outcomes that pass between the
 * first and this one. For any other node, 0. */
int where_numeric_outcomes(const where_node_t *node, size_t side);

/* Whether the node rounds every record to the same places, which are not negative. */
bool where_rounds_alike(const where_node_t *node, int *places, tbox_rounding_t *mode);

/* Whether the node is a set that passes its members, which are its arguments after the first. */
bool where_is_listing(const where_node_t *node);

/* Among the terms of an `or`, makes one set of the equalities of each field; or of an `and`, of its
 * inequalities. `outcomes` says which. */
int where_gather_sets(where_expression_t *expression, where_node_t *node, int outcomes);

/* Makes one decision table of each long run of an `or`'s terms that are only bounds. */
int where_tabulate(where_expression_t *expression, where_node_t *node);

/* The row for a function of the program's own. */
const where_function_t *where_adopt(where_expression_t *expression,
                                    const where_extension_t *extension);

#endif
