/* A window is planned as a sort, and then a few plain steps on the sorted stream.
 *
 * Each call of a window function has a hidden field (group/formulas.h) and a level: 1 if its
 * arguments use only the input's fields, or else one more than the highest level that they use. A
 * formula has the highest level that it uses. Each level is up to three steps, for its totals, its
 * neighbours, and its running functions and formulas. So
 *
 *     ( window ( by account ) ( share ( allocate ( round ( / ( sum $net ) 10 ) 2 ) $net 2 ) ) )
 *
 * sorts, gives each record its account's sum on level 1, and shares a tenth of that on level 2. */
#ifndef FLOW_WINDOW_H
#define FLOW_WINDOW_H

#include "../group/aggregation.h"
#include "../group/boundaries.h"

typedef enum {
    FLOW_TOTAL,     /* it needs all of the key's records */
    FLOW_NEIGHBOUR, /* the record before or after */
    FLOW_RUNNING,   /* the records so far */
    FLOW_FORMULA,
} flow_class_t;

typedef enum {
    FLOW_ROW_NUMBER,
    FLOW_RANK,
    FLOW_RUNNING_SUM,
    FLOW_PREVIOUS,
    FLOW_NEXT,
    FLOW_SHARE,
} flow_window_function_t;

/* What sets one working field. */
typedef struct {
    flow_class_t class;
    size_t level, field;
    bool stands_alone;               /* its arguments use only the input's fields */
    flow_window_function_t function; /* of a neighbour or a running one */
    const where_expression_t *arguments[FLOW_MOST_ARGUMENTS];
    size_t source; /* a total's field in its level's totals; a share's allocation's working field */
} flow_operation_t;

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
    bool is_last;
} flow_window_step_t;

/* Adds a step for the operations of one level whose classes are from `first` to `last`. Its output
 * has the working fields, and it rejects no record. */
void *flow_add_window_step(const flow_window_t *window, const flow_kind_t *kind,
                           flow_stream_t *const inputs[], size_t input_count, size_t level,
                           flow_class_t first, flow_class_t last);

/* For their kinds. */
int flow_window_outline(const flow_step_t *step, flow_node_t *node);
int flow_window_use(flow_step_t *step);
int flow_window_describe(const flow_step_t *step, tbox_buffer_t *text);

/* Each passes a NULL stream on. The last level's running step gives the fields that are shown. */
flow_stream_t *flow_window_check(flow_stream_t *input, const flow_window_t *window);
flow_stream_t *flow_window_totals(flow_stream_t *input, const flow_window_t *window, size_t level);
flow_stream_t *flow_window_neighbours(flow_stream_t *input, const flow_window_t *window,
                                      size_t level);
flow_stream_t *flow_window_running(flow_stream_t *input, const flow_window_t *window, size_t level);

#endif
