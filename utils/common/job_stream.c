/* The shape of most tools: a batch in, a batch out, on all threads. */
#include "job.h"

typedef struct {
    job_work_t *work;
    void *context;
    const dfile_encoder_t *encoder;
} stream_t;

typedef struct {
    dfile_builder_t builder;
    dfile_chunk_t chunk;
} result_t;

static void release_result(void *state)
{
    result_t *result = state;
    dfile_builder_free(&result->builder);
    dfile_chunk_free(&result->chunk);
}

static int work_and_encode(void *context, dfile_batch_t *batch, unsigned worker)
{
    const stream_t *stream = context;
    result_t *result = batch->state;
    if (stream->work != NULL)
        batch = stream->work(stream->context, batch, &result->builder, worker);
    return batch != NULL ? dfile_encode(stream->encoder, batch, &result->chunk) : -1;
}

void job_stream(dfile_reader_t *reader, job_work_t *work, void *context,
                const dfile_encoder_t *encoder, dfile_writer_t *writer)
{
    stream_t stream = {work, context, encoder};
    tool_check(dfile_reader_keep_state(reader, sizeof(result_t), release_result));
    dfile_reader_add_stage(reader, (dfile_stage_t){work_and_encode, &stream, false});
    for (const dfile_batch_t *batch; (batch = job_next(reader)) != NULL;) {
        const dfile_chunk_t *chunk = &((result_t *)batch->state)->chunk;
        tool_check(dfile_writer_write(writer, chunk->bytes, chunk->count));
    }
}
