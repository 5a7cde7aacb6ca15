/* From frames to the bytes of an output, for the steps that write. */
#ifndef FLOW_ENCODE_H
#define FLOW_ENCODE_H

#include "flow/step.h"

/* It lasts as long as the run. */
typedef struct {
    dfile_writer_t *writer;
    const dfile_encoder_t *encoder;
    size_t *fields; /* those of the frames that the output has, in its order */
    size_t count;
    bool rejects; /* a record that the format cannot hold is rejected, and is no failure */
} flow_encoding_t;

int flow_encoding_init(flow_encoding_t *encoding, flow_run_t *run, dfile_writer_t *writer,
                       const dfile_layout_t *from);

/* For a kind's `use`. */
void flow_use_encoding(flow_stream_t *stream, const flow_encoding_t *encoding);

/* A zeroed one is ready, and keeps its memory. The chunk's positions are the frame's. */
typedef struct {
    dfile_chunk_t chunk;
    const dfile_batch_t *batch; /* what was encoded: the encoding's fields */
    const bool *rejected;       /* by position; NULL if none was. It lies on the frame's stack. */
    dfile_builder_t builder;
    dfile_batch_t view;
} flow_encoded_t;

int flow_encode(const flow_encoding_t *encoding, dfile_frame_t *frame, flow_encoded_t *encoded);

/* For a step whose records go on: gives the frame new rows, without those that were rejected.
 * The chunk's positions are those of the old rows. */
int flow_drop_rejected(dfile_frame_t *frame, const flow_encoded_t *encoded);
void flow_encoded_free(flow_encoded_t *encoded);

/* If the stream only goes to be written whole, by one plain write step, returns how. A step that
 * holds records may then hold them encoded, and write them itself with flow_write_encoded, which
 * empties the buffer. */
const flow_encoding_t *flow_sole_encoding(const flow_stream_t *stream);
int flow_write_encoded(flow_stream_t *stream, tbox_buffer_t *bytes, size_t count);

#endif
