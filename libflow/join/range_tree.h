/* Among ranges that overlap heavily, finding the first few that a value lies in, or those that have
 * not been matched yet, without going through the rest. Many threads may search at once. */
#ifndef FLOW_JOIN_RANGE_TREE_H
#define FLOW_JOIN_RANGE_TREE_H

#include "matches.h"

typedef struct range_tree range_tree_t;

/* About the most that it takes for each range, while it is being made. */
enum { RANGE_TREE_BYTES = 104 };

typedef struct {
    const char *record;
    tbox_slice_t end; /* as an interval_t has it */
} range_t;

/* For `count` ranges, in the order of their starts, each `stride` bytes after the one before. */
const range_tree_t *flow_range_tree_new(const join_t *join, const range_t *ranges, size_t stride,
                                        size_t count, tbox_arena_t *arena);

/* Both look among the first `reached` ranges, for those that end late enough for `start`. The first
 * lists the `most` that the join prefers, in that order. The second lists all that lack a mark. */
int flow_range_tree_best(const range_tree_t *tree, size_t reached, tbox_slice_t start, size_t most,
                         workspace_t *workspace);
int flow_range_tree_unmarked(const range_tree_t *tree, size_t reached, tbox_slice_t start,
                             const uint64_t marks[], records_t *records);

#endif
