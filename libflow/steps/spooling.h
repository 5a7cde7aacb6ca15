/* For a step that keeps its frames in a spool and later replays them. Its struct starts with a
 * flow_spooling_t, and its state with a flow_replayed_t. */
#ifndef FLOW_SPOOLING_H
#define FLOW_SPOOLING_H

#include "flow/pack.h"
#include "flow/spill.h"

typedef struct {
    flow_step_t step;
    flow_packing_t packing;
    flow_spool_t spool;
    uint64_t fetched; /* records, in the replay */
    bool has_replayed;
    bool keeps_originals; /* after each frame's packed records, as rejects are taken */
} flow_spooling_t;

typedef struct {
    flow_packed_t packed;
    uint64_t first; /* the number, from 0, of its first record */
} flow_replayed_t;

/* Keeps what is used of the step's last input, and the records' places and originals. */
int flow_spooling_start(flow_spooling_t *self, size_t memory);

/* Stages: pack on any thread, and keep in order; fetch in order, and unpack on any thread. */
flow_stage_t flow_spooling_pack, flow_spooling_keep, flow_spooling_fetch, flow_spooling_unpack;

/* For a kind's `produce`: adds the two stages, unless it has done so before. */
int flow_spooling_replay(flow_step_t *step, flow_pipeline_t *pipeline, flow_stage_t *fetch,
                         flow_stage_t *unpack);

/* For a kind's `free_state` and `free`. */
void flow_spooling_free_state(void *state);
void flow_spooling_free(flow_step_t *step);

#endif
