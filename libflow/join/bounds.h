/* Searching the join records of one key by their bounds: as-of, longest-prefix and ranges. Values
 * and bounds are encoded as keys, so they compare as bytes. Many threads may search at once. */
#ifndef FLOW_JOIN_BOUNDS_H
#define FLOW_JOIN_BOUNDS_H

#include "intervals.h"
#include "matches.h"

typedef struct bounds bounds_t;

/* About the most that they take for each record, while they are being made. */
size_t flow_bounds_cost(const join_t *join);

/* Each arranges `count` records, at least one: for the nearest bound, or as their intervals. They
 * must stay where they are; the list need not. */
const bounds_t *flow_bounds_of_nearest(const join_t *join, const char *const records[],
                                       size_t count, tbox_arena_t *arena);
const bounds_t *flow_bounds_of_ranges(const join_t *join, const char *const records[], size_t count,
                                      tbox_arena_t *arena);

/* Takes `count` values, each with bounds of its own, or NULL. Finds how many of its low bounds each
 * has reached, which the functions below start from. A value of no bytes reaches them all. */
void flow_bounds_search(const bounds_t *const bounds[], size_t count, const tbox_slice_t values[],
                        size_t reached[]);

/* For as-of and longest-prefix: finds the matches of them all. */
void flow_bounds_nearest(const join_t *join, const bounds_t *const bounds[], size_t count,
                         const tbox_slice_t values[], const size_t reached[], matches_t matches[]);

/* The ranges that overlap an interval: how many its end has reached, and its start. */
typedef struct {
    const bounds_t *bounds;
    size_t reached;
    tbox_slice_t start;
} range_query_t;

/* Each replaces the list. The first gives all, in the order that the join prefers, and returns 1;
 * or returns 0 if they are more than FEW_MATCHES. The second gives the first `most` in that order.
 * The third gives at least those with no mark, in any order. */
int flow_ranges_few(const join_t *join, range_query_t query, records_t *records);
int flow_ranges_list(const join_t *join, range_query_t query, size_t most, workspace_t *workspace);
int flow_ranges_unmarked(const join_t *join, range_query_t query, const uint64_t marks[],
                         records_t *records);

#endif
