/* Sorted pairs, a block at a time: what both a sort in memory and a merge give. */
#ifndef TBOX_SORT_STREAM_H
#define TBOX_SORT_STREAM_H

#include "tbox/pipeline.h"
#include "tbox/sorter.h"

typedef struct stream {
    /* As tbox_sorter_next_block. For TBOX_BY_PAIR, blocks hold whole pairs. */
    int (*next)(struct stream *stream, tbox_sorted_block_t *block);
    void (*free)(struct stream *stream);
} stream_t;

static inline void stream_free(stream_t *stream)
{
    if (stream != NULL)
        stream->free(stream);
}

/* The usual size of a block: large enough to write cheaply, small enough to stay in a cache. */
static inline size_t stream_block_size(const tbox_sort_plan_t *plan)
{
    size_t share = plan->memory / 16 / tbox_pipeline_depth(plan->threads);
    return tbox_max(4 << 10, tbox_min(share, 512 << 10));
}

/* What the blocks of one stream take. */
static inline size_t stream_memory(const tbox_sort_plan_t *plan)
{
    return 2 * stream_block_size(plan) * tbox_pipeline_depth(plan->threads);
}

#endif
