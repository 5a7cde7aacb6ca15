/* The matches of a group: the join records of one key or, in a search for the nearest, of one
 * bound. Only those that can matter are kept. */
#ifndef FLOW_JOIN_GROUPS_H
#define FLOW_JOIN_GROUPS_H

#include "matches.h"
#include "tbox/table.h"

/* For `count` records in the join side's order, at least one. It may change the array, and does
 * not keep it. */
int flow_group_matches(const join_t *join, const char *records[], size_t count, tbox_arena_t *arena,
                       matches_t *matches);

/* Two join records that differ in nothing that `match` looks at fare alike, so where only the first
 * match is needed the second is of no use. This remembers a few thousand. A zeroed one is ready. */
typedef struct {
    tbox_table_t table;
    tbox_buffer_t key;
    bool is_started;
} seen_t;

static inline bool may_be_redundant(const join_t *join)
{
    return join->needed != FLOW_EVERY_MATCH && !join->marks_all && !seeks_ranges(&join->plan);
}

/* For records in the order that the join prefers. They need not be aligned. Returns 1 if this one
 * is of no use, 0, or -1. */
int flow_is_redundant(const join_t *join, seen_t *seen, tbox_slice_t key, const char *record);
void flow_seen_free(seen_t *seen);

#endif
