/* The memory that holds pairs until they are sorted. Each worker fills a slab of its own, so that
 * no two fault in the same page. A slab is used again once all its batches have been released. */
#ifndef TBOX_SORT_STORE_H
#define TBOX_SORT_STORE_H

#include "prefix.h"

/* A batch, which its pairs follow in memory. */
struct tbox_stored {
    struct slab *slab;
    size_t count, size;
    pair_sizes_t pair_sizes;
    size_t footprint; /* the memory that it accounts for */
    survey_t survey;
    size_t first; /* how many pairs are held before it */
    char pairs[];
};

/* The batches that will be sorted together, in order. */
typedef struct {
    tbox_stored_t **batches;
    size_t batch_count, capacity;
    size_t count, size, footprint; /* over all of them */
    pair_sizes_t pair_sizes;
} held_t;

typedef struct store store_t;

store_t *tbox_store_new(size_t memory, unsigned threads);

/* The most memory in use that no footprint accounts for, once trimmed. */
size_t tbox_store_slack(const store_t *store);

/* These three may run at the same time. */
tbox_stored_t *tbox_store_put(store_t *store, const tbox_pairs_t *pairs, unsigned worker);
void tbox_store_release(store_t *store, tbox_stored_t *stored);
void tbox_store_trim(store_t *store); /* gives the idle slabs back to the system */

void tbox_store_free(store_t *store);

#endif
