/* Sorting in memory. */
#ifndef TBOX_SORT_GATHER_H
#define TBOX_SORT_GATHER_H

#include "store.h"
#include "stream.h"

enum { GATHER_BYTES_FOR_A_PAIR = 2 * sizeof(entry_t) };

/* The held pairs, in order. They must outlast the stream. */
stream_t *tbox_gather_open(const held_t *held, const tbox_sort_plan_t *plan,
                           tbox_delivery_t delivery);

/* Where sorted pairs are written side by side. A shard is one stretch of the sorted order, and
 * follows the shard before it. One thread writes each, in order, whole pairs at a time. */
typedef struct {
    size_t count; /* at most the thread count */
    int (*write)(void *context, size_t shard, tbox_slice_t bytes);
    void *context;
} shards_t;

int tbox_gather_into(const held_t *held, const tbox_sort_plan_t *plan, const shards_t *shards);

#endif
