/* The layer of a sink that turns records into a Parquet file. It gathers them into row groups, and
 * each of those is encoded and compressed on whichever thread is free. Where a row group ends
 * depends on the records alone, so the file is the same at any thread count. */
#include "../format/codecs.h"
#include "contents.h"
#include "file.h"
#include "records.h"
#include "tbox/pipeline.h"

enum { GROUP_SIZE = 8 << 20, SIZE_A_FIELD = 16 << 10, LARGEST_GROUP = 64 << 20 };
enum { PIECE_SIZE = 256 << 10, MOST_THREADS = 16 };

typedef struct {
    tbox_buffer_t bytes; /* its records, and then its pages */
    size_t row_count, whole_size;
    parquet_summary_t *summaries;
} group_t;

typedef struct {
    dfile_sink_t sink;
    dfile_sink_t *below;
    parquet_type_t *types;
    parquet_contents_t contents;
    uint64_t offset, submitted;
    size_t group_size;

    tbox_pipeline_t *pipeline;
    parquet_chunker_t *chunkers[MOST_THREADS];
    size_t depth;
    group_t groups[];
} parquet_sink_t;

static size_t group_size_of(const dfile_layout_t *layout)
{
    return tbox_min(tbox_max(GROUP_SIZE, SIZE_A_FIELD * layout->count), LARGEST_GROUP);
}

static unsigned threads_for(unsigned threads)
{
    return (unsigned)tbox_min(tbox_max(threads, 1), MOST_THREADS);
}

static size_t depth_for(unsigned threads)
{
    return threads_for(threads) == 1 ? 1 : threads_for(threads) + 2;
}

/* A thread has a row group's columns, which are a little larger than its records. */
size_t dfile_parquet_sink_memory(const dfile_layout_t *layout, unsigned threads)
{
    return group_size_of(layout) * (2 * depth_for(threads) + 3 * (size_t)threads_for(threads)) / 2;
}

static int encode_group(void *context, void *item, unsigned worker)
{
    parquet_sink_t *self = context;
    group_t *group = item;
    const size_t column_count = self->contents.layout->count;
    parquet_chunker_t **chunker = &self->chunkers[worker];
    if ((*chunker == NULL && !(*chunker = dfile_parquet_chunker_new(self->types, column_count,
                                                                    self->contents.codec))) ||
        (group->summaries == NULL &&
         !(group->summaries = tbox_new(column_count, sizeof *group->summaries))))
        return -1;
    return dfile_parquet_make_chunks(*chunker, &group->bytes, group->row_count, group->summaries);
}

static int write_oldest(parquet_sink_t *self)
{
    group_t *group = tbox_pipeline_collect(self->pipeline);
    if (group == NULL || dfile_parquet_note_group(&self->contents, self->offset, group->row_count,
                                                  group->summaries) < 0)
        return -1;
    const tbox_slice_t pages = tbox_buffer_slice(&group->bytes);
    self->offset += pages.size;
    group->bytes.size = group->row_count = group->whole_size = 0;
    return self->below->write(self->below, pages);
}

static group_t *filling(parquet_sink_t *self)
{
    return &self->groups[self->submitted % self->depth];
}

static int submit_group(parquet_sink_t *self)
{
    tbox_pipeline_submit(self->pipeline, filling(self));
    self->submitted++;
    return tbox_pipeline_pending(self->pipeline) == self->depth ? write_oldest(self) : 0;
}

/* Counts the whole records that have come. Returns whether the row group is full. */
static bool count_records(group_t *group, size_t full_size)
{
    const tbox_slice_t bytes = tbox_buffer_slice(&group->bytes);
    size_t at = group->whole_size, count = group->row_count;
    for (; at < full_size && count < PARQUET_GROUP_ROWS && bytes.size - at >= PARQUET_SIZE_BYTES &&
           parquet_load_32(bytes.data + at) <= bytes.size - at;
         count++)
        at += parquet_load_32(bytes.data + at);
    group->whole_size = at;
    group->row_count = count;
    return at >= full_size || count == PARQUET_GROUP_ROWS;
}

/* The bytes may end anywhere in a record. */
static int write_records(dfile_sink_t *sink, tbox_slice_t bytes)
{
    parquet_sink_t *self = (parquet_sink_t *)sink;
    while (bytes.size > 0) {
        group_t *group = filling(self);
        const size_t before = group->bytes.size;
        const tbox_slice_t piece = {bytes.data, tbox_min(bytes.size, PIECE_SIZE)};
        /* Growing by steps would copy it, and leave holes in the heap. */
        if ((before >= PIECE_SIZE && before < self->group_size &&
             tbox_buffer_reserve(&group->bytes, self->group_size + PIECE_SIZE - before) < 0) ||
            tbox_buffer_add(&group->bytes, piece) < 0)
            return -1;
        const bool is_full = count_records(group, self->group_size);
        bytes = tbox_slice_from(bytes, is_full ? group->whole_size - before : piece.size);
        if (is_full && submit_group(self) < 0)
            return -1;
    }
    return 0;
}

static int finish_file(dfile_sink_t *sink)
{
    parquet_sink_t *self = (parquet_sink_t *)sink;
    if (filling(self)->row_count > 0 && submit_group(self) < 0)
        return -1;
    while (tbox_pipeline_pending(self->pipeline) > 0)
        if (write_oldest(self) < 0)
            return -1;
    tbox_buffer_t *footer = &filling(self)->bytes;
    if (dfile_parquet_put_footer(&self->contents, footer) < 0 ||
        self->below->write(self->below, tbox_buffer_slice(footer)) < 0)
        return -1;
    return self->below->finish(self->below);
}

static void close_file(dfile_sink_t *sink)
{
    parquet_sink_t *self = (parquet_sink_t *)sink;
    tbox_pipeline_free(self->pipeline);
    for (size_t i = 0; i < self->depth; i++) {
        tbox_buffer_free(&self->groups[i].bytes);
        free(self->groups[i].summaries);
    }
    for (size_t i = 0; i < MOST_THREADS; i++)
        dfile_parquet_chunker_free(self->chunkers[i]);
    tbox_buffer_free(&self->contents.groups);
    free(self->types);
    self->below->close(self->below);
    free(self);
}

static int start_file(parquet_sink_t *self, const dfile_entry_t *entry,
                      const dfile_layout_t *layout, unsigned threads)
{
    const int codec = dfile_parquet_choose_codec(entry->compression);
    const tbox_stage_t stage = {encode_group, self, .in_order = false};
    if (codec < 0 || (self->types = tbox_new(layout->count, sizeof *self->types)) == NULL ||
        (self->pipeline = tbox_pipeline_new(&stage, 1, self->depth, threads_for(threads))) == NULL)
        return -1;
    for (size_t field = 0; field < layout->count; field++)
        self->types[field] = dfile_parquet_column_type(layout->types[field]);
    self->contents = (parquet_contents_t){layout, self->types, .codec = (parquet_codec_t)codec};
    self->group_size = group_size_of(layout);
    self->offset = PARQUET_MAGIC_SIZE;
    return self->below->write(self->below, tbox_slice_of(PARQUET_MAGIC));
}

dfile_sink_t *dfile_parquet_sink(dfile_sink_t *below, const dfile_entry_t *entry,
                                 const dfile_layout_t *layout, unsigned threads)
{
    parquet_sink_t *self = tbox_new(1, sizeof *self + depth_for(threads) * sizeof(group_t));
    if (self == NULL) {
        below->close(below);
        return NULL;
    }
    self->sink = (dfile_sink_t){write_records, finish_file, close_file, NULL};
    self->below = below;
    self->depth = depth_for(threads);
    if (start_file(self, entry, layout, threads) < 0) {
        close_file(&self->sink);
        return NULL;
    }
    return &self->sink;
}
