/* One side of a comparison, as batches that are in key order and have their keys. They are a
 * reader's, if the planner has left the input to be merged; or else they come out of a sorter.
 *
 *     start -> (store -> add)... -> finish -> (refill -> take... -> release...)... -> free
 *
 * Storing and blaming may be done on many threads. All other calls go one at a time. */
#ifndef FLOW_COMPARE_SIDE_H
#define FLOW_COMPARE_SIDE_H

#include "flow/pack.h"

typedef struct {
    flow_step_t *step;
    const dfile_key_t *key;
    dfile_cursor_t cursor; /* it has no reader if there is a sorter, and no batch at the end */
    bool has_ended;
    flow_input_t *merged;

    tbox_sorter_t *sorter;
    flow_packing_t packing;
    struct sorted_batch *batches;
} side_t;

/* Some records of one batch, from the cursor's position. */
typedef struct {
    dfile_cursor_t cursor; /* its batch is kept, or is NULL */
    size_t end;
} stretch_t;

/* A frame on its way into the sorter. A zeroed one is ready, and keeps its memory. */
typedef struct {
    dfile_keys_t keys;
    flow_packed_t packed;
    tbox_stored_t *stored;
} side_arrival_t;

/* `memory` is for the sorter, if one is needed. */
int flow_side_start(side_t *side, const flow_stream_t *stream, size_t memory);
int flow_side_store(const side_t *side, flow_work_t *work, side_arrival_t *arrival);
int flow_side_add(const side_t *side, const side_arrival_t *arrival);
int flow_side_finish(side_t *side);

/* Moves a cursor that has used up its batch, or has yet to start, on to the next. */
int flow_side_refill(side_t *side);

/* Takes the records up to `end`, and moves the cursor past them. */
stretch_t flow_side_take(side_t *side, size_t end);
void flow_stretch_release(stretch_t *stretch);

/* For a failure that dfile_fail_at has described: adds the record's place, if it was sorted here
 * and so is no longer in its reader's block. Yields -1. */
int flow_side_blame(const dfile_cursor_t *cursor);

/* How many records its reader has read, or 0 if it has none. */
uint64_t flow_side_records_read(const side_t *side);

void flow_side_free(side_t *side);

#endif
