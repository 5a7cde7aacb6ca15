/* Packing: how a step that holds records turns frames into bytes, and back. Only the fields that
 * later steps use are kept. Packed records hold no offsets, so they may be sorted, written to
 * scratch files, and joined end to end in any order. */
#ifndef FLOW_PACK_H
#define FLOW_PACK_H

#include "flow/step.h"
#include "tbox/sorter.h"

typedef struct {
    flow_run_t *run;
    const dfile_layout_t *layout;
    const bool *used;
    size_t *fields;
    size_t count;
    size_t *indicated; /* those of the used fields whose values have indicators */
    size_t indicated_count;
    bool keeps_places;
    bool keeps_blocks; /* the caller sets this if it unpacks each block just as it was packed */

    const dfile_key_t *key; /* or NULL */
    size_t taken_count;     /* of its first parts, which are looked at again */
} flow_packing_t;

/* For the fields that are marked in `used`. That and the packing last as long as the run. */
int flow_packing_init(flow_packing_t *packing, flow_run_t *run, const dfile_layout_t *layout,
                      const bool used[], bool keeps_places);

/* For records that will be sorted: leaves out the fields that can be had back from their keys. If
 * there are any, it sets `key`; and then what is to be unpacked is the sorter's whole pairs. */
void flow_packing_use_key(flow_packing_t *packing, const dfile_key_t *key);

static inline tbox_delivery_t flow_packing_delivery(const flow_packing_t *packing)
{
    return packing->key != NULL ? TBOX_BY_PAIR : TBOX_BY_BLOCK;
}

/* Packed records, end to end and padded. A zeroed one is ready, and keeps its memory. */
typedef struct {
    tbox_buffer_t bytes;
    size_t count;
    uint32_t *offsets; /* from flow_pack: of each record, and of the end */
    size_t capacity;
    dfile_batch_t batch; /* from flow_unpack */
} flow_packed_t;

static inline tbox_values_t flow_packed_values(const flow_packed_t *packed)
{
    return (tbox_values_t){packed->bytes.data, packed->offsets};
}

/* Packs each selected record. */
int flow_pack(const flow_packing_t *packing, dfile_frame_t *frame, flow_packed_t *packed);

/* Makes the work's frame the `count` records in `bytes`, which it may change, and points into. */
int flow_unpack(const flow_packing_t *packing, flow_packed_t *packed, flow_work_t *work);

void flow_packed_free(flow_packed_t *packed);

/* The frame's places as values, each the bytes of a dfile_place_t whose name outlasts the batch. */
int flow_place_texts(flow_run_t *run, const dfile_frame_t *frame, dfile_texts_t *texts);

#endif
