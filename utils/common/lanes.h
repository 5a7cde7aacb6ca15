/* Lanes share out work that must see its records in order, such as writing a file or filling a
 * table. Each lane is an in-order stage with files or tables of its own, so different lanes run at
 * once on different batches. An earlier stage deals each batch's items to them. */
#ifndef LANES_H
#define LANES_H

#include "tbox/memory.h"

enum { MOST_LANES = 16 };

/* A zeroed deal is ready to start. Free `items`. */
typedef struct {
    uint32_t *items;
    size_t capacity, stride;
    uint32_t counts[MOST_LANES];
} deal_t;

static inline int deal_start(deal_t *deal, size_t lane_count, size_t item_count)
{
    memset(deal->counts, 0, sizeof deal->counts);
    deal->stride = item_count;
    return TBOX_RESERVE(deal->items, deal->capacity, lane_count * item_count + 1);
}

static inline void deal_to(deal_t *deal, size_t lane, size_t item)
{
    deal->items[lane * deal->stride + deal->counts[lane]++] = (uint32_t)item;
}

/* The lane's items, in the order dealt. */
static inline const uint32_t *deal_hand(const deal_t *deal, size_t lane)
{
    return deal->items + lane * deal->stride;
}

#endif
