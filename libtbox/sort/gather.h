/* Sorting in memory. */
#ifndef TBOX_SORT_GATHER_H
#define TBOX_SORT_GATHER_H

#include "store.h"
#include "stream.h"

enum { GATHER_BYTES_FOR_A_PAIR = 2 * sizeof(entry_t) };

/* The held pairs, in order. They must outlast the stream. */
stream_t *tbox_gather_open(const held_t *held, const tbox_sort_plan_t *plan,
                           tbox_delivery_t delivery);

#endif
