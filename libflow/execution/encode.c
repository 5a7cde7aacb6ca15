/* Encoding a frame's records for an output. */
#include "flow/encode.h"

#include "state.h"

int flow_encoding_init(flow_encoding_t *encoding, flow_run_t *run, dfile_writer_t *writer,
                       const dfile_layout_t *from)
{
    const dfile_layout_t *to = dfile_writer_layout(writer);
    dfile_layout_t *filled = flow_new_layout(run, from);
    *encoding = (flow_encoding_t){writer, .fields = flow_allocate(run, to->count, sizeof(size_t))};
    encoding->rejects = run->rejects != NULL;
    if (filled == NULL || encoding->fields == NULL || dfile_writer_check_filled(writer, from) < 0)
        return -1;
    for (size_t i = 0; i < to->count; i++) {
        const ssize_t field = dfile_layout_find(from, tbox_slice_of(to->names[i]));
        if (field < 0)
            continue;
        encoding->fields[encoding->count++] = (size_t)field;
        if (flow_copy_field(filled, NULL, from, (size_t)field) < 0)
            return -1;
    }
    return (encoding->encoder = dfile_writer_encoder(writer, filled)) != NULL ? 0 : -1;
}

void flow_use_encoding(flow_stream_t *stream, const flow_encoding_t *encoding)
{
    for (size_t i = 0; i < encoding->count; i++)
        stream->used[encoding->fields[i]] = true;
    stream->rest_used |=
        flow_find_output(stream->step->run, encoding->writer)->entry->layout == NULL;
}

typedef struct {
    const dfile_frame_t *frame;
    bool *rejected;
    size_t count;
} rejecting_t;

static void reject(void *context, size_t position, const char *field)
{
    rejecting_t *self = context;
    dfile_frame_refuse(self->frame, self->frame->rows[position], field);
    self->rejected[position] = true;
    self->count++;
}

int flow_encode(const flow_encoding_t *encoding, dfile_frame_t *frame, flow_encoded_t *encoded)
{
    encoded->batch = dfile_frame_batch(frame, encoding->fields, encoding->count, &encoded->builder,
                                       &encoded->view);
    if (encoded->batch == NULL)
        return -1;
    rejecting_t rejecting = {.frame = frame};
    if (encoding->rejects && frame->origin->refused != NULL) {
        if (!(rejecting.rejected = tbox_stack_push(frame->stack, frame->count, sizeof(bool))))
            return -1;
        memset(rejecting.rejected, false, frame->count);
    }
    encoded->chunk.refuse = rejecting.rejected != NULL ? reject : NULL;
    encoded->chunk.context = &rejecting;
    const int status = dfile_encode(encoding->encoder, encoded->batch, &encoded->chunk);
    encoded->chunk.context = NULL;
    encoded->rejected = rejecting.count > 0 ? rejecting.rejected : NULL;
    return status;
}

int flow_drop_rejected(dfile_frame_t *frame, const flow_encoded_t *encoded)
{
    if (encoded->rejected == NULL)
        return 0;
    uint32_t *rows = tbox_stack_push(frame->stack, frame->count, sizeof *rows);
    if (rows == NULL)
        return -1;
    size_t kept = 0;
    for (size_t position = 0; position < frame->count; position++)
        if (!encoded->rejected[position])
            rows[kept++] = frame->rows[position];
    frame->rows = rows;
    frame->count = kept;
    return 0;
}

void flow_encoded_free(flow_encoded_t *encoded)
{
    dfile_chunk_free(&encoded->chunk);
    dfile_builder_free(&encoded->builder);
}
