/* The steps that turn a stream into flat records in memory, and those back into a stream. A cache
 * is made, and joined to, with these. */
#ifndef FLOW_COLLECTION_H
#define FLOW_COLLECTION_H

#include "flow/flat.h"
#include "flow/step.h"

typedef struct {
    tbox_region_t region;
    size_t size, offset; /* of its records, and of them among all */
} flow_flat_chunk_t;

typedef struct {
    const dfile_layout_t *layout;
    flow_flat_chunk_t *chunks;
    size_t chunk_count, chunk_capacity;
    size_t size, count;
} flow_collection_t;

/* Returns a collection that is the run's, and has the stream's records once that is executed; or
 * NULL. Past `limit` bytes the run fails, with the advice. */
const flow_collection_t *flow_collect_flat(flow_stream_t *input, size_t limit, const char *advice);

/* Gives padded flat records that lie end to end, as flow_join_t's `shared_count` asks. The input
 * is an adopted one with a declared order: its filter is applied, its order checked, and its counts
 * kept. */
flow_stream_t *flow_read_flat(flow_run_t *run, tbox_slice_t records, flow_input_t *input);

#endif
