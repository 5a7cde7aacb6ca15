/* The best N records of each key, for the top step. A record's rank is its encoded order key and
 * then its number in eight bytes, lowest best. One thread at a time uses a ranking. */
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

/* A batch of records, of which those that `keys` has chosen are on offer. */
typedef struct {
    tbox_probes_t keys;
    tbox_values_t orders, payloads;
    uint64_t first; /* the number of the batch's first record, which is above all before it */
} flow_offers_t;

/* Keeps each record that is among its key's best so far. */
int flow_ranking_offer(flow_ranking_t *ranking, const flow_offers_t *offers);

static inline size_t flow_ranking_memory(const flow_ranking_t *ranking)
{
    return tbox_table_memory(&ranking->table) + ranking->log_size;
}

/* Moves every record to a sorter. Its key there is its own, and then its rank. */
int flow_ranking_empty(flow_ranking_t *ranking, tbox_sorter_t *sorter, unsigned worker);

void flow_ranking_free(flow_ranking_t *ranking);

#endif
