/* The best N records of each key, for the top step. A record's rank is a string of bytes, lowest
 * best, and no rank equals or starts another. One thread at a time uses a ranking. */
#ifndef FLOW_RANKING_H
#define FLOW_RANKING_H

#include "tbox/sorter.h"
#include "tbox/table.h"

/* Set `limit`, which is not 0, and init the table. */
typedef struct {
    uint64_t limit;
    tbox_table_t table;
    tbox_region_t log;
    size_t log_size, garbage;
} flow_ranking_t;

/* Keeps the record if it is among its key's best so far. All three slices are padded. */
int flow_ranking_offer(flow_ranking_t *ranking, tbox_slice_t key, uint64_t hash, tbox_slice_t rank,
                       tbox_slice_t payload);

static inline size_t flow_ranking_memory(const flow_ranking_t *ranking)
{
    return tbox_table_memory(&ranking->table) + ranking->log_size;
}

/* Moves every record to a sorter. Its key there is its own, its rank, and then the size of its own
 * as a uint32_t. */
int flow_ranking_empty(flow_ranking_t *ranking, tbox_sorter_t *sorter, unsigned worker);

void flow_ranking_free(flow_ranking_t *ranking);

#endif
