/* One thread's means of matching a spilled join: an index of some join records, in which it looks
 * up the entries of input records, its *probes*. What it finds goes to a sorter.
 *
 *     new -> (fill and build the index -> (add... -> run)...)... -> flush -> free
 *
 * A *candidate* is an input record's number and a held record. Its key in the sorter is the number,
 * and then the ordinal if there is one. The sorter is stable. */
#ifndef FLOW_JOIN_PROBER_H
#define FLOW_JOIN_PROBER_H

#include "index.h"
#include "partitions.h"
#include "tbox/sorter.h"

enum { MOST_PROBES = 2048 };

typedef struct {
    index_t index;

    /* Of the probes that have been added, or were last run: how many matches each has had. The size
     * is that of their entries. */
    size_t count, size;
    unsigned char found[MOST_PROBES];

    uint64_t *marks;
    tbox_feed_t feed;
    uint64_t numbers[MOST_PROBES];
    uint32_t rows[MOST_PROBES];
    join_keys_t keys;
    dfile_keys_t *fields; /* the values that `match` uses, each with a spare byte */
    dfile_vector_t *vectors;
    tbox_stack_t stack;
    workspace_t workspace;
    tbox_buffer_t candidate;
} prober_t;

prober_t *flow_prober_new(const join_t *join, uint64_t marks[], tbox_sorter_t *sorter,
                          unsigned worker);

static inline uint64_t prober_cost(const prober_t *prober)
{
    const index_t *index = &prober->index;
    return flow_index_cost(index->join, index->entries.table.entries_size, index->entries.count);
}

/* There is room for MOST_PROBES. `found` counts the matches that it has had from other indexes. */
int flow_prober_add(prober_t *prober, spilled_entry_t probe, unsigned char found);
int flow_prober_run(prober_t *prober);

void flow_prober_free(prober_t *prober);

#endif
