/* A recurrence's program: instructions that each set the register of their own number, once for a
 * record. There are no jumps. Both sides of a choice are worked out, and a value that words cannot
 * hold, or that is an error, is only marked as unknown; so it matters only if it is chosen. With
 * the input $credit,
 *
 *     ( - $credit ( least ( * $qty $price ) $credit ) )
 *
 * is   0: input   1: load ( * $qty $price )   2: least 1 0   3: subtract 0 2
 *
 * where a load takes a record's value from a column, which was worked out for the whole frame. */
#ifndef WHERE_PROGRAM_H
#define WHERE_PROGRAM_H

#include "numbers.h"
#include "where/recurrence.h"

typedef enum {
    WHERE_INPUT,
    WHERE_LOAD,
    WHERE_CONSTANT, /* its register never changes */
    WHERE_ADD,
    WHERE_SUBTRACT,
    WHERE_MULTIPLY,
    WHERE_OVER,
    WHERE_LEAST,
    WHERE_GREATEST,
    WHERE_COMPARE, /* by the outcomes in `variant` */
    WHERE_ROUND,   /* to `places`, in the mode `variant` */
    WHERE_ABSOLUTE,
    WHERE_IS_EMPTY,
    WHERE_CHOOSE, /* `b` if `a` is not 0, or else `c` */
} where_opcode_t;

/* units / 10^scale / divisor; a condition is 0 or 1. A divisor of 0 makes it unknown. */
typedef struct {
    int64_t units, divisor;
    int scale;
} where_register_t;

typedef struct {
    where_opcode_t opcode;
    int a, b, c;
    int variant, places;
    const where_expression_t *expression; /* these two are a load's */
    const where_node_t *node;
    where_register_t value;
} where_instruction_t;

struct where_recurrence {
    where_instruction_t *program; /* the inputs come first */
    size_t count, capacity;
    size_t input_count, output_count;
    int *outputs;
};

#endif
