/* What the files share that turn a window's text into its operations. */
#ifndef FLOW_WINDOW_PLANNER_H
#define FLOW_WINDOW_PLANNER_H

#include "window.h"

enum { FLOW_MOST_CARRIED = 100 };

/* A field that is carried. Its type and its level are known only once its formula is compiled,
 * which needs them. So the window is compiled in rounds, each with what the last one found. */
typedef struct {
    const sexpr_t *name;
    dfile_type_t type;
    size_t level;         /* 0 in the first round */
    ssize_t operation;    /* in this round, or -1 */
    const sexpr_t *start; /* of its last call in this round, which `field` holds */
    const dfile_layout_t *layout;
    size_t field;
} flow_carried_t;

/* The names are those of flow_window_function_t, and then the aggregates'. */
typedef struct {
    flow_window_t *window;
    const char *names[FLOW_SHARE + 1 + FLOW_AGGREGATE_COUNT + 1];
    flow_carried_t carried[FLOW_MOST_CARRIED];
    size_t carried_count;
} flow_planner_t;

where_scope_t flow_window_scope(flow_planner_t *planner);

/* Gives the operation its level: at least the one that it has, and what its arguments need. */
int flow_find_level(flow_window_t *window, flow_operation_t *operation);

/* Adds an operation, with a hidden field; and with a second for a number, if it sets that too. */
int flow_add_operation(flow_window_t *window, flow_operation_t operation, const char *name,
                       dfile_type_t type);

/* Returns the field that has the call's value, or -1. */
ssize_t flow_add_carried(flow_planner_t *planner, const sexpr_t *call);

/* Ends a round. Returns 1 if there must be another, 0, or -1. */
int flow_settle_carried(flow_planner_t *planner, size_t round);

/* Adds a call of a function that is a scan, whose number of arguments has been checked. */
int flow_add_scan(flow_planner_t *planner, flow_operation_t operation, const sexpr_t *call);

#endif
