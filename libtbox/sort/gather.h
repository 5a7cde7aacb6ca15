/* Sorting in memory. */
#ifndef TBOX_SORT_GATHER_H
#define TBOX_SORT_GATHER_H

#include "store.h"
#include "stream.h"

enum { GATHER_BYTES_FOR_A_PAIR = 2 * sizeof(entry_t) };

/* The held pairs, in order. They must outlast the stream. */
stream_t *tbox_gather_open(const held_t *held, const tbox_sort_plan_t *plan,
                           tbox_delivery_t delivery);

/* Takes whole pairs. Each lane is written in order, by one thread, and follows the lane before. */
typedef struct {
    size_t count; /* at most the thread count */
    int (*write)(void *context, size_t lane, tbox_slice_t bytes);
    void *context;
} lanes_t;

int tbox_gather_into(const held_t *held, const tbox_sort_plan_t *plan, const lanes_t *lanes);

#endif
