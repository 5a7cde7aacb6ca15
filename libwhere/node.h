/* A compiled expression: a tree of vector operations.
 *
 * Each node is visited once for a batch, and does its work for all the selected rows in one loop.
 * Its parent asks for the form that it needs: numbers, times, texts, or the rows that pass. A
 * function gives the forms that come naturally, and evaluate.c converts. In
 *
 *     ( if ( = $kind SMS ) 0 ( round ( * $qty $price ) 2 ) )
 *
 * `=` lists the rows that pass. `if` narrows the selection to the others, and asks `round` for
 * numbers; so $qty and $price are parsed, and can be refused, only there. Then it merges the two.
 *
 * To add a function, write its loop, or its work for one record, and add a row to the table at the
 * end of its group's file. */
#ifndef WHERE_NODE_H
#define WHERE_NODE_H

#include "dfile/value.h"
#include "tbox/regex.h"
#include "where/expression.h"

typedef struct where_node where_node_t;
typedef struct where_run where_run_t;
typedef struct where_numbers where_numbers_t;
typedef struct where_call where_call_t;

/* A table of functions ends with one that has no name. */
typedef struct {
    const char *name;
    const char *form; /* of its arguments, for messages: "X [PLACES]" */

    /* A letter for each argument. Those after '[' may be missing, and '*' repeats the last.
     *     n  a number       t  text         c  a condition    l  a list of constants
     *     w  a whole number d  a time       k  a constant     b  a branch of `case`
     *     v  any value      e  text that may be empty, though the result is not */
    const char *takes;
    dfile_kind_t kind; /* of its result, unless `prepare` decides */

    /* Optional. The arguments are compiled and checked; it may rewrite the node. */
    int (*prepare)(where_expression_t *expression, where_node_t *node);

    /* A value has `numbers`, `texts` or `times`, or several. A condition has `test`: it lists the
     * selected rows that pass, perhaps over the selection itself, and returns how many. It may
     * leave the run's selection changed. */
    int (*numbers)(where_run_t *run, const where_node_t *node, where_numbers_t *result);
    int (*texts)(where_run_t *run, const where_node_t *node, dfile_texts_t *result);
    ssize_t (*test)(where_run_t *run, const where_node_t *node, uint32_t passed[]);

    int (*apply)(where_call_t *call); /* the work for one record; see call.h */
    int variant;                      /* tells apart the functions that share code */

    int (*times)(where_run_t *run, const where_node_t *node, const tbox_instant_t **result);
    bool is_sure; /* as a node's */
} where_function_t;

typedef struct {
    tbox_slice_t text; /* padded */
    uint32_t starts[2 + DFILE_SPARE_STARTS];
    bool is_bare;    /* it has no quote or tick, and is no variable's value */
    bool is_numeral; /* it is a bare number, though perhaps too long to be read */
    tbox_reading_t reading;
    tbox_decimal_t number;
    int64_t units; /* the number's, if they fit */
    tbox_time_spelling_t spelling;
    dfile_value_t value;
} where_constant_t;

struct where_node {
    const where_function_t *function;
    where_node_t *arguments;
    size_t count;

    dfile_type_t type;
    bool is_quotient; /* it may be a fraction that no decimal holds */
    bool is_spelled;  /* it is a number whose text shows more than its value, as 1.50 does */
    bool is_sure;     /* it cannot fail, unless an argument does */
    bool is_choice;   /* its value is that of one of its arguments */

    ssize_t field;              /* if it is a field; or -1 */
    where_constant_t *constant; /* if it is a constant */
    const char *blamed;         /* the field that its value comes from, if there is only one */
    const sexpr_t *source;      /* only while it is compiled */

    size_t memo;                    /* its number, if the call is repeated; see sharing.c */
    size_t start_memo, start_count; /* that of a call with so many of its first arguments */

    size_t added_size; /* about how much longer its text may be than its arguments' */
    tbox_regex_t *regex;
    void *state; /* what `prepare` made */
};

struct where_expression {
    const dfile_layout_t *layout;
    where_use_t use;
    where_node_t root;
    bool needs_places, calls_out;
    const size_t *places; /* these three are the scope's */
    bool is_tentative;
    tbox_instant_t *now;
    uint64_t sharing; /* the same for those that share their memos */
    size_t memo_count;

    tbox_arena_t arena;
    struct where_resource *resources;
};

static inline bool where_is_condition(const where_node_t *node)
{
    return node->function->test != NULL;
}

static inline bool where_is_numeric(const where_node_t *node)
{
    return node->type.kind == DFILE_NUMBER ||
           (node->constant != NULL && node->constant->is_numeral);
}

static inline bool where_is_time(const where_node_t *node)
{
    return node->type.kind == DFILE_DATE || node->type.kind == DFILE_TIME;
}

/* Zeroed memory that lasts as long as the expression. */
static inline void *where_allocate(where_expression_t *expression, size_t count, size_t size)
{
    return tbox_arena_new(&expression->arena, count, size);
}

/* The letter of `takes` for an argument that the function has. */
char where_wanted(const where_function_t *function, size_t argument);

/* Has the object released with the expression; or at once, if that fails. */
int where_own(where_expression_t *expression, void *object, void (*release)(void *object));
void where_release_all(where_expression_t *expression);

/* Fails if the node can never be a number. The message has the place of `context`. */
int where_require_number(const where_node_t *node, const sexpr_t *context);

/* For a `prepare`: the result is made from the first argument's text, and so has its options. */
int where_keep_options(where_expression_t *expression, where_node_t *node);

/* Makes the node the only argument of a call, which takes its place. */
int where_wrap(where_expression_t *expression, where_node_t *node,
               const where_function_t *function);

#endif
