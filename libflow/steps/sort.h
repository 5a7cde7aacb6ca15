/* The sort step's inputs, shared by the step and by its reader of files that are in order. */
#ifndef FLOW_SORT_H
#define FLOW_SORT_H

#include "flow/encode.h"
#include "flow/steps.h"

typedef struct {
    const dfile_key_t *key;
    flow_encoding_t encoding; /* if records are held as the output's bytes */
    flow_input_t *merged;     /* if it is only merged; or else it is one of the step's inputs */
    dfile_misorder_t *const *misorders; /* as a flow_sort_input_t has them; or NULL */
} flow_sort_source_t;

/* Shows them the frame, whose key fields have their text. */
int flow_note_misorders(const flow_sort_source_t *source, const dfile_frame_t *frame);

/* Encodes the frame, and pairs each record that passes the output's filter with its key. The keys
 * of the others are dropped. */
int flow_encode_pairs(const flow_encoding_t *encoding, dfile_frame_t *frame, dfile_keys_t *keys,
                      flow_encoded_t *encoded, tbox_pairs_t *pairs);

/* Gives the sorter each file of the source, to be read with that many threads. */
int flow_add_merged(flow_run_t *run, const flow_sort_source_t *source, tbox_sorter_t *sorter,
                    unsigned threads);

#endif
