/* From a round of matches to the step's frames, however the matches were found. */
#ifndef FLOW_JOIN_COMBINE_H
#define FLOW_JOIN_COMBINE_H

#include "binding.h"
#include "matches.h"

/* How far a batch has come. A zeroed one is ready. */
typedef struct {
    size_t position;
    const char *const *next; /* the rest of that position's matches, if it is under way */

    /* Of an input record whose pairs began in an earlier call. */
    tbox_buffer_t chosen; /* its match so far; or empty */
    bool is_refused;      /* one of them was refused */
} combiner_t;

/* A stage: it gives one bounded frame, and returns TBOX_AGAIN if the round has more. For a full
 * join, `marks` has a bit for each join record, and gets those that have matched. */
int flow_join_combine(const join_t *join, const round_t *round, uint64_t marks[],
                      combiner_t *combiner, flow_work_t *work);

void flow_combiner_free(combiner_t *combiner);

#endif
