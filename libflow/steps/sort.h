/* The sort step's inputs, shared by the step and by its reader of files that are in order. */
#ifndef FLOW_SORT_H
#define FLOW_SORT_H

#include "flow/encode.h"
#include "flow/pack.h"
#include "flow/steps.h"

/* How the records of one input become the sorter's pairs. */
typedef struct {
    const dfile_key_t *key;
    const flow_packing_t *packing;      /* NULL if they are held as the output's bytes, */
    flow_encoding_t encoding;           /* by this */
    dfile_misorder_t *const *misorders; /* as a flow_sort_input_t has them; or NULL */
} flow_sort_source_t;

/* The payloads of one frame. A zeroed one is ready, and keeps its memory. */
typedef struct {
    flow_encoded_t encoded;
    flow_packed_t packed;
} flow_payloads_t;

/* Pairs each record with its key. One that the output's filter drops loses its key too. */
int flow_make_pairs(const flow_sort_source_t *source, dfile_frame_t *frame, dfile_keys_t *keys,
                    flow_payloads_t *payloads, tbox_pairs_t *pairs);
void flow_payloads_free(flow_payloads_t *payloads);

/* How many members of dfiles a sort is left to merge for this input. */
size_t flow_count_merged(const flow_edge_t *input);

/* Gives the sorter each of them, to be read with that many threads. */
int flow_add_merged(const flow_edge_t *input, const flow_sort_source_t *source,
                    tbox_sorter_t *sorter, unsigned threads);

#endif
