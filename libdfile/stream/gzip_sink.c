/* Writes one gzip member (RFC 1952). Pieces of a fixed size are compressed apart, on many threads,
 * and joined under one checksum: so the file is the same at any thread count, and a cut anywhere
 * in it is noticed. */
#include <zlib.h>

#include "dfile/gzip.h"
#include "sink.h"
#include "tbox/pipeline.h"

enum { PIECE_SIZE = 512 << 10 };

typedef struct {
    tbox_buffer_t plain, packed;
    uint32_t crc;
} piece_t;

typedef struct {
    dfile_sink_t sink;
    dfile_sink_t *below;
    tbox_pipeline_t *pipeline;
    uint64_t size, submitted;
    uint32_t crc;
    size_t depth;
    piece_t pieces[];
} gzip_sink_t;

static int compress_piece(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    piece_t *piece = item;
    piece->packed.size = 0;
    return dfile_gzip_engine->deflate(tbox_buffer_slice(&piece->plain), &piece->packed,
                                      &piece->crc);
}

static int write_oldest(gzip_sink_t *self)
{
    piece_t *piece = tbox_pipeline_collect(self->pipeline);
    if (piece == NULL)
        return -1;
    self->crc = (uint32_t)crc32_combine(self->crc, piece->crc, (z_off_t)piece->plain.size);
    self->size += piece->plain.size;
    piece->plain.size = 0;
    return self->below->write(self->below, tbox_buffer_slice(&piece->packed));
}

static piece_t *filling(gzip_sink_t *self)
{
    return &self->pieces[self->submitted % self->depth];
}

static int submit_piece(gzip_sink_t *self)
{
    tbox_pipeline_submit(self->pipeline, filling(self));
    self->submitted++;
    return tbox_pipeline_pending(self->pipeline) == self->depth ? write_oldest(self) : 0;
}

static int write_gzip(dfile_sink_t *sink, tbox_slice_t bytes)
{
    gzip_sink_t *self = (gzip_sink_t *)sink;
    while (bytes.size > 0) {
        tbox_buffer_t *plain = &filling(self)->plain;
        tbox_slice_t part = {bytes.data, tbox_min(bytes.size, PIECE_SIZE - plain->size)};
        if (tbox_buffer_add(plain, part) < 0 ||
            (plain->size == PIECE_SIZE && submit_piece(self) < 0))
            return -1;
        bytes = tbox_slice_from(bytes, part.size);
    }
    return 0;
}

static int finish_gzip(dfile_sink_t *sink)
{
    gzip_sink_t *self = (gzip_sink_t *)sink;
    if (filling(self)->plain.size > 0 && submit_piece(self) < 0)
        return -1;
    while (tbox_pipeline_pending(self->pipeline) > 0)
        if (write_oldest(self) < 0)
            return -1;

    char trailer[10] = {3, 0}; /* an empty final block; then the checksum and the size */
    tbox_store_word(trailer + 2, self->crc | self->size << 32);
    if (self->below->write(self->below, (tbox_slice_t){trailer, sizeof trailer}) < 0)
        return -1;
    return self->below->finish(self->below);
}

static void close_gzip(dfile_sink_t *sink)
{
    gzip_sink_t *self = (gzip_sink_t *)sink;
    tbox_pipeline_free(self->pipeline);
    for (size_t i = 0; i < self->depth; i++) {
        tbox_buffer_free(&self->pieces[i].plain);
        tbox_buffer_free(&self->pieces[i].packed);
    }
    self->below->close(self->below);
    free(self);
}

dfile_sink_t *dfile_gzip_sink(dfile_sink_t *below, unsigned threads)
{
    /* Deflate, no flags, no time, made on Unix. */
    static const char header[10] = "\x1f\x8b\x08\0\0\0\0\0\0\x03";
    if (below == NULL)
        return NULL;
    size_t depth = tbox_pipeline_depth(threads);
    gzip_sink_t *self = tbox_new(1, sizeof *self + depth * sizeof self->pieces[0]);
    if (self == NULL) {
        below->close(below);
        return NULL;
    }
    self->sink = (dfile_sink_t){write_gzip, finish_gzip, close_gzip};
    self->below = below;
    self->depth = depth;
    self->pipeline = tbox_pipeline_new(&(tbox_stage_t){.run = compress_piece}, 1, depth, threads);
    if (self->pipeline == NULL || below->write(below, (tbox_slice_t){header, sizeof header}) < 0) {
        close_gzip(&self->sink);
        return NULL;
    }
    return &self->sink;
}
