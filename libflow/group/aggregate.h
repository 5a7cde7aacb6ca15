/* What an aggregate is, for those who write one. To add one, write its three functions, and give it
 * a row in the table of aggregation.c.
 *
 * A group's state is a row of cells, one for each aggregate; a zeroed cell has seen no records.
 * Cells hold no pointers, so that they may move and go through files. What does not fit in a cell
 * lies in a heap that goes with the state.
 *
 * A group's records are added in any order, to any number of states, which are then merged in any
 * order. The result must not depend on either. An aggregate that needs the input's order has each
 * record's sequence number. */
#ifndef FLOW_AGGREGATE_H
#define FLOW_AGGREGATE_H

#include "flow/spill.h"
#include "heap.h"
#include "tbox/style.h"

typedef struct flow_aggregate flow_aggregate_t;
typedef struct flow_workspace flow_workspace_t; /* see bag.h */

enum { FLOW_MOST_ARGUMENTS = 2 };

/* Records on their way into cells. Record i is row rows[i], and its cell is at cells + offsets[i].
 */
typedef struct {
    const dfile_vector_t *arguments;
    const uint32_t *rows;
    size_t count;
    uint64_t sequence; /* of row 0, and above 0 */
    char *cells;
    const size_t *offsets;
    tbox_buffer_t *heap;
} flow_additions_t;

/* A cell that is only read. */
typedef struct {
    const void *data;
    const char *heap;
    flow_spool_t *spilled; /* the earlier part of its bag, if it has one and that was too large */
} flow_cell_t;

/* It starts as no value. Text is appended to the buffer; a number may be over a divisor. */
typedef struct {
    tbox_decimal_t *number;
    uint64_t divisor;
    tbox_buffer_t *text;
    flow_workspace_t *workspace;
} flow_result_t;

typedef struct {
    sexpr_rule_t rule;

    /* A letter for each argument that is an expression: 'n' for one that is read as a number, 't'
     * for one whose text is needed, and 'v' for one in either form. Any after those are constants.
     * With 'o', all the arguments make one JSON object.
     */
    const char *takes;
    size_t cell_size;
    int variant;

    /* Optional. It may change what `aggregate` starts with: a number, and the row's cell size.
     * `call` is NULL unless there is a text. */
    int (*bind)(flow_aggregate_t *aggregate, const sexpr_t *call);
    int (*add)(const flow_aggregate_t *aggregate, flow_additions_t records);
    int (*merge)(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                 flow_cell_t other);
    int (*finish)(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result);
} flow_function_t;

/* One call of a function. */
struct flow_aggregate {
    const flow_function_t *function;
    const where_expression_t *arguments[FLOW_MOST_ARGUMENTS];
    size_t argument_count;
    dfile_type_t argument_type; /* of the first */
    const char *source_name;    /* of the field that the first argument simply is; or NULL */
    size_t source;

    dfile_type_t type; /* of the result: a number, or else text */
    bool gives_text;   /* even though its type may be a number */
    bool is_quotient;  /* its divisor is the next field */
    bool needs_sequence;
    bool has_bag; /* its cell is a flow_bag_t */
    size_t cell_size;
    enum {
        FLOW_UNRANKED,
        FLOW_RANK_NUMBERS,
        FLOW_RANK_TIMES,
        FLOW_RANK_VALUES
    } ranking; /* of its argument */

    tbox_decimal_t constant;
    tbox_slice_t separator;
    const tbox_style_t *style; /* if its number is printed so, or NULL */
    char point;                /* the decimal mark for a text that is a number; or 0 for its own */

    size_t cell;  /* its offset in a state */
    size_t field; /* of the result */
};

extern const flow_function_t flow_count, flow_sum, flow_average;
extern const flow_function_t flow_min, flow_max, flow_first, flow_last;
extern const flow_function_t flow_count_distinct, flow_percentile, flow_median, flow_list;
extern const flow_function_t flow_variance, flow_stddev, flow_correlation, flow_records;

/* These have no names in a flow. The last is the first value, even if that is empty. */
extern const flow_function_t flow_min_by_bytes, flow_max_by_bytes;
extern const flow_function_t flow_min_by_number, flow_max_by_number, flow_spelling;
extern const flow_function_t flow_min_by_time, flow_max_by_time;

/* These are min and max for numbers that have one spelling; and the count of a part of the key that
 * are empty strings, which has no field of its own. */
extern const flow_function_t flow_least_number, flow_greatest_number, flow_empty_strings;

#endif
