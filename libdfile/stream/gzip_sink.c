/* Writes a series of sized gzip members. Each holds a fixed amount of data, so the file is the same
 * at any thread count.
 *
 * A member's first bytes are written with the member before it. So if we are killed, the stream
 * ends within a member, and any gzip program can tell that it is not whole. */
#include "gzip_member.h"
#include "sink.h"
#include "tbox/pipeline.h"

typedef struct {
    tbox_buffer_t data, compressed;
    uint32_t number;
    bool is_last;
} member_t;

typedef struct {
    dfile_sink_t sink;
    dfile_sink_t *below;
    tbox_pipeline_t *pipeline;
    uint64_t submitted;
    size_t depth;
    bool is_frugal;
    member_t members[];
} gzip_sink_t;

static const tbox_slice_t prefix = {DFILE_GZIP_PREFIX, DFILE_GZIP_PREFIX_SIZE};

static int compress_member(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    member_t *member = item;
    if (dfile_gzip_deflate_member(tbox_buffer_slice(&member->data), member->number, member->is_last,
                                  &member->compressed) < 0)
        return -1;
    return member->is_last ? 0 : tbox_buffer_add(&member->compressed, prefix);
}

static int write_oldest(gzip_sink_t *self)
{
    member_t *member = tbox_pipeline_collect(self->pipeline);
    if (member == NULL)
        return -1;
    member->data.size = 0;
    const int status = self->below->write(
        self->below, tbox_slice_from(tbox_buffer_slice(&member->compressed), prefix.size));
    if (self->is_frugal)
        tbox_buffer_free(&member->compressed);
    return status;
}

static member_t *filling(gzip_sink_t *self)
{
    return &self->members[self->submitted % self->depth];
}

static int submit_member(gzip_sink_t *self, bool is_last)
{
    member_t *member = filling(self);
    member->number = (uint32_t)self->submitted++;
    member->is_last = is_last;
    tbox_pipeline_submit(self->pipeline, member);
    return tbox_pipeline_pending(self->pipeline) == self->depth ? write_oldest(self) : 0;
}

static int write_gzip(dfile_sink_t *sink, tbox_slice_t bytes)
{
    gzip_sink_t *self = (gzip_sink_t *)sink;
    while (bytes.size > 0) {
        tbox_buffer_t *data = &filling(self)->data;
        tbox_slice_t part = {bytes.data, tbox_min(bytes.size, DFILE_GZIP_MOST_DATA - data->size)};
        /* Growing by steps would leave holes in the heap, among the buffers of many sinks. */
        if (tbox_buffer_reserve(data, DFILE_GZIP_MOST_DATA - data->size) < 0 ||
            tbox_buffer_add(data, part) < 0 ||
            (data->size == DFILE_GZIP_MOST_DATA && submit_member(self, false) < 0))
            return -1;
        bytes = tbox_slice_from(bytes, part.size);
    }
    return 0;
}

static int finish_gzip(dfile_sink_t *sink)
{
    gzip_sink_t *self = (gzip_sink_t *)sink;
    if (submit_member(self, true) < 0)
        return -1;
    while (tbox_pipeline_pending(self->pipeline) > 0)
        if (write_oldest(self) < 0)
            return -1;
    return self->below->finish(self->below);
}

static void close_gzip(dfile_sink_t *sink)
{
    gzip_sink_t *self = (gzip_sink_t *)sink;
    tbox_pipeline_free(self->pipeline);
    for (size_t i = 0; i < self->depth; i++) {
        tbox_buffer_free(&self->members[i].data);
        tbox_buffer_free(&self->members[i].compressed);
    }
    self->below->close(self->below);
    free(self);
}

/* A member in flight has its data, and about as much again once it is compressed. */
size_t dfile_gzip_sink_memory(unsigned threads)
{
    return DFILE_GZIP_MOST_DATA * (threads == DFILE_FRUGAL ? 1 : 2 * tbox_pipeline_depth(threads));
}

dfile_sink_t *dfile_gzip_sink(dfile_sink_t *below, unsigned threads)
{
    if (below == NULL)
        return NULL;
    const bool is_frugal = threads == DFILE_FRUGAL;
    threads = tbox_max(threads, 1);
    size_t depth = tbox_pipeline_depth(threads);
    gzip_sink_t *self = tbox_new(1, sizeof *self + depth * sizeof self->members[0]);
    if (self == NULL) {
        below->close(below);
        return NULL;
    }
    self->sink = (dfile_sink_t){write_gzip, finish_gzip, close_gzip, NULL};
    self->below = below;
    self->depth = depth;
    self->is_frugal = is_frugal;
    self->pipeline = tbox_pipeline_new(&(tbox_stage_t){.run = compress_member}, 1, depth, threads);
    if (self->pipeline == NULL || below->write(below, prefix) < 0) {
        close_gzip(&self->sink);
        return NULL;
    }
    return &self->sink;
}
