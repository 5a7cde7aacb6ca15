/* Finding matches when the join side does not fit in memory.
 *
 *     flow_candidates_search -> flow_candidates_find, for each frame of the input in turn -> free
 *
 * The search goes through both sides' partitions, and sorts what it finds by the number of the
 * input record. The input is then replayed, and takes its matches from the front. */
#ifndef FLOW_JOIN_CANDIDATES_H
#define FLOW_JOIN_CANDIDATES_H

#include "matches.h"
#include "partitions.h"

/* Start with the join. */
typedef struct {
    const join_t *join;
    tbox_sorter_t *sorter;
    tbox_slice_t rest; /* of the sorter's present block */
    bool has_ended;
    size_t taken; /* for the present input record */
    records_t records;
} candidates_t;

/* It frees the partitions. `marks` are those of a full join, or NULL. */
int flow_candidates_search(candidates_t *candidates, partitions_t sides[2], uint64_t marks[],
                           size_t memory);

/* Fills the round, which has been started, for a frame of `count` records. `number` is that of its
 * first. */
int flow_candidates_find(candidates_t *candidates, uint64_t number, size_t count, round_t *round);

void flow_candidates_free(candidates_t *candidates);

#endif
