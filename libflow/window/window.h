/* A window is planned as a sort, and then a few plain steps on the sorted stream.
 *
 * Each call of a window function has a hidden field (group/formulas.h) and a level: 1 if its
 * arguments use only the input's fields, or else one more than the highest level that they use. A
 * formula has the highest level that it uses. Each level is a step for each class of operation that
 * it has, in their order; running functions share one with formulas, and so do carried values. So
 *
 *     ( window ( by account ) ( share ( allocate ( round ( / ( sum $net ) 10 ) 2 ) $net 2 ) ) )
 *
 * sorts, gives each record its account's sum on level 1, and shares a tenth of that on level 2. */
#ifndef FLOW_WINDOW_H
#define FLOW_WINDOW_H

#include "../group/aggregation.h"
#include "../group/boundaries.h"
#include "tbox/periods.h"

typedef enum {
    FLOW_TOTAL,     /* it needs all of the key's records */
    FLOW_NEIGHBOUR, /* the record before or after */
    FLOW_AHEAD,     /* these two are scans (scan.h) */
    FLOW_BEHIND,
    FLOW_RUNNING, /* a number that comes of the records so far */
    FLOW_FORMULA,
    FLOW_CARRIED,   /* a formula's value in the record before */
    FLOW_DEPENDENT, /* a formula that uses one of those, of its own level */
} flow_class_t;

typedef enum {
    FLOW_ROW_NUMBER,
    FLOW_RANK,
    FLOW_DENSE_RANK,
    FLOW_RUNNING_SUM,
    FLOW_PREVIOUS,
    FLOW_NEXT,
    FLOW_SO_FAR,
    FLOW_ROLLING,
    FLOW_FILL_DOWN,
    FLOW_INTERPOLATE,
    FLOW_CARRY,
    FLOW_SHARE,
} flow_window_function_t;

typedef struct flow_scanner flow_scanner_t;

/* What sets one working field. */
typedef struct {
    flow_class_t class;
    size_t level, field;
    bool stands_alone;               /* its arguments use only the input's fields */
    flow_window_function_t function; /* of a neighbour or a running one */
    const where_expression_t *arguments[FLOW_MOST_ARGUMENTS];
    size_t source; /* a total's field in its level's totals; or the working field that it is from */
    bool sets_next_field; /* a scan's divisor; a carried value's mark for a key's first record */

    /* A scan's. */
    const flow_scanner_t *scanner;
    const flow_function_t *aggregate;
    uint64_t reach; /* in records, unless it has a unit; 0 for all of them */
    bool has_unit;
    tbox_unit_t unit;
} flow_operation_t;

static inline bool flow_ranks(const flow_operation_t *operation)
{
    return operation->function == FLOW_RANK || operation->function == FLOW_DENSE_RANK;
}

typedef struct {
    flow_run_t *run;
    const dfile_key_t *by, *order;
    flow_formulas_t *formulas;
    flow_operation_t *operations; /* each after those that it uses */
    size_t count, capacity;
    flow_aggregation_t **totals; /* by level, or NULL */
    size_t level_count, totals_capacity;
} flow_window_t;

/* The start of each of the steps' structs. */
typedef struct {
    flow_step_t step;
    const flow_window_t *window;
    const flow_operation_t **operations; /* its own */
    size_t count;
    bool is_last; /* it gives the fields that are shown */
} flow_window_step_t;

/* Adds a step for the operations of one level whose classes are from `first` to `last`. Its output
 * has the working fields, and it rejects no record. */
void *flow_add_window_step(const flow_window_t *window, const flow_kind_t *kind,
                           flow_stream_t *const inputs[], size_t input_count, size_t level,
                           flow_class_t first, flow_class_t last);

/* Marks in `used` the fields that the operation reads. */
void flow_use_operation(flow_stream_t *input, const flow_window_t *window,
                        const flow_operation_t *operation, bool used[]);

/* For their kinds. */
int flow_window_outline(const flow_step_t *step, flow_node_t *node);
int flow_window_use(flow_step_t *step);
int flow_window_describe(const flow_step_t *step, tbox_buffer_t *text);

/* Each passes a NULL stream on. */
flow_stream_t *flow_window_check(flow_stream_t *input, const flow_window_t *window);
flow_stream_t *flow_window_totals(flow_stream_t *input, const flow_window_t *window, size_t level);
flow_stream_t *flow_window_neighbours(flow_stream_t *input, const flow_window_t *window,
                                      size_t level);
flow_stream_t *flow_window_running(flow_stream_t *input, const flow_window_t *window, size_t level);
flow_stream_t *flow_window_scans(flow_stream_t *input, const flow_window_t *window, size_t level,
                                 flow_class_t class);
flow_stream_t *flow_window_carrying(flow_stream_t *input, const flow_window_t *window,
                                    size_t level);

#endif
