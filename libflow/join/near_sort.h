/* Finding another spelling of a key, among any number of them, by sorting.
 *
 *     flow_near_sort_start -> offer and seek, in any order... -> finish -> free
 */
#ifndef FLOW_JOIN_NEAR_SORT_H
#define FLOW_JOIN_NEAR_SORT_H

#include "spellings.h"
#include "tbox/sorter.h"

/* A zeroed one may be freed. */
typedef struct {
    const speller_t *speller;
    join_side_t
        seeker; /* the side of the keys that are sought; those offered are the join side's */
    tbox_feed_t feed;
    tbox_buffer_t pair;
} near_sort_t;

int flow_near_sort_start(near_sort_t *sort, const speller_t *speller, join_side_t seeker,
                         size_t memory);

int flow_near_sort_offer(near_sort_t *sort, tbox_slice_t key);
int flow_near_sort_seek(near_sort_t *sort, tbox_slice_t key, uint64_t number);

/* Of the keys that were sought, and offered only in another spelling, takes the one with the least
 * number. Returns 1 with that number and a reason; or 0 if there is none; or -1. */
int flow_near_sort_finish(near_sort_t *sort, uint64_t *number);

void flow_near_sort_free(near_sort_t *sort);

#endif
