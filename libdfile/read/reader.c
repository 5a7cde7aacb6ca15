/* Opening a reader, and handing out its batches from a ring of blocks. */
#include <assert.h>

#include "reading.h"
#include "tbox/text.h"

enum {
    BLOCK_SIZE = 256 << 10, /* with its offsets and its output, it stays in a core's own cache */
    SAMPLE_BLOCK_SIZE = 32 << 10, /* the first often answers the question */
    LARGEST_BLOCK_SIZE = 16 << 20,
    READ_AHEAD = 128 << 20,
};

static void recycle(dfile_block_t *block)
{
    if (block->last_of_member)
        dfile_member_free(block->member);
    block->member = NULL;
    block->last_of_member = block->last_of_all = block->paused = block->index.surveyed = false;
    block->size_to_load = block->claim.size = block->raw.size = 0;
    block->batch.count = block->filtered = 0;
    block->index.record_count = block->index.flawed.count = 0;
    block->fault = DFILE_SOUND;
    block->has_failed = false;
    block->blamed_row = SIZE_MAX;
}

static int start_pipeline(dfile_reader_t *reader)
{
    tbox_stage_t stages[DFILE_READER_STAGES];
    const size_t count = dfile_reader_stages(reader, stages);
    reader->pipeline = tbox_pipeline_new(stages, count, reader->depth, reader->threads);
    return reader->pipeline != NULL ? 0 : -1;
}

static int choose_block_size(size_t *size)
{
    const char *setting = getenv("DFILE_BLOCK_SIZE");
    uint64_t bytes = BLOCK_SIZE;
    if (setting != NULL && setting[0] != '\0' &&
        tbox_parse_count(tbox_slice_of(setting), 1, LARGEST_BLOCK_SIZE, &bytes) < 0)
        return tbox_fail_within("DFILE_BLOCK_SIZE");
    *size = (size_t)bytes;
    return 0;
}

int dfile_reader_set_rejects(dfile_reader_t *reader, dfile_rejects_t *rejects, char *const paths[],
                             size_t path_count)
{
    assert(reader->submitted == 0);
    reader->rejects = rejects;
    for (size_t i = 0; i < path_count; i++)
        if (dfile_rejects_add_source(reader->rejects, paths[i]) < 0)
            return -1;
    ssize_t turn = dfile_rejects_take_turn(reader->rejects, reader->entry->layout);
    reader->rejects_turn = (size_t)turn;
    return turn < 0 ? -1 : 0;
}

static dfile_block_t *take_block(dfile_reader_t *reader)
{
    dfile_block_t *block = reader->spares;
    if (block != NULL) {
        reader->spares = block->next_spare;
    } else if ((block = tbox_new(1, sizeof *block)) != NULL) {
        *block = (dfile_block_t){
            .batch.block = block, .blame_lock = PTHREAD_MUTEX_INITIALIZER, .older = reader->newest};
        reader->newest = block;
    }
    return block;
}

dfile_reader_t *dfile_reader_open(dfile_entry_t *entry, char *const paths[], size_t path_count,
                                  const dfile_reader_options_t *options)
{
    size_t depth = tbox_pipeline_depth(options->threads);
    dfile_reader_t *reader = tbox_new(1, sizeof *reader + depth * sizeof(dfile_block_t *));
    if (reader == NULL)
        return NULL;
    reader->entry = entry;
    reader->tags = options->tags;
    reader->threads = options->threads;
    reader->memory = READ_AHEAD;
    reader->depth = depth;
    int status = 0;
    for (size_t i = 0; i < depth && status == 0; i++)
        status = (reader->ring[i] = take_block(reader)) != NULL ? 0 : -1;

    if (status < 0 || choose_block_size(&reader->block_size) < 0 ||
        dfile_multifile_open(&reader->members, entry, paths, path_count, options) < 0 ||
        (options->rejects != NULL &&
         dfile_reader_set_rejects(reader, options->rejects, paths, path_count) < 0)) {
        dfile_reader_close(reader);
        return NULL;
    }
    if (options->sampling != NULL)
        reader->block_size = SAMPLE_BLOCK_SIZE;
    return reader;
}

void dfile_reader_use_fields(dfile_reader_t *reader, const bool used[])
{
    reader->used = used;
}

void dfile_reader_refuse_totals(dfile_reader_t *reader)
{
    const dfile_entry_t *entry = reader->entry;
    reader->refuses_totals = entry->header && dfile_is_delimited(&entry->format) &&
                             !dfile_entry_has_controls(entry) &&
                             (!entry->stated.footer || entry->format.dialect.footer > 0);
}

void dfile_reader_set_filter(dfile_reader_t *reader, dfile_filter_t filter)
{
    reader->filter = filter;
}

void dfile_reader_set_range_test(dfile_reader_t *reader, dfile_range_test_t test)
{
    reader->range_test = test;
}

bool dfile_may_have_ranges(const dfile_entry_t *entry, char *const paths[], size_t path_count)
{
    bool may = dfile_codec_of(&entry->format)->is_columnar;
    for (size_t i = 0; i < path_count && !may && !entry->no_folders; i++)
        may = strchr(paths[i], '=') != NULL;
    return may && entry->schema == NULL;
}

void dfile_reader_allow_columns(dfile_reader_t *reader)
{
    reader->allows_columns = true;
}

void dfile_reader_limit_memory(dfile_reader_t *reader, size_t memory)
{
    reader->memory = tbox_min(reader->memory, memory);
}

/* Each field takes a byte at least. */
void dfile_reader_limit_batches(dfile_reader_t *reader, size_t records)
{
    size_t size = tbox_max(records, 1) * reader->entry->layout->count;
    reader->block_size = tbox_min(reader->block_size, size);
}

void dfile_reader_require_order(dfile_reader_t *reader, const dfile_key_t *key,
                                const char *alternative)
{
    reader->key = key;
    reader->order.alternative = alternative;
}

dfile_batch_t *dfile_reader_begin_batch(dfile_reader_t *reader)
{
    dfile_block_t *block = reader->ring[reader->submitted % reader->depth];
    recycle(block);
    block->takes_rejects = reader->rejects != NULL || reader->is_rereading;
    block->batch.number = reader->submitted++;
    block->rejects.source =
        (dfile_reject_source_t){reader->rejects != NULL, reader->rejects_turn, block->batch.number};
    return &block->batch;
}

int dfile_reader_review_batch(const dfile_batch_t *batch)
{
    return batch->block->has_failed ? tbox_fail("%s", batch->block->failure) : 0;
}

int dfile_reader_end_batch(dfile_reader_t *reader, const dfile_batch_t *batch)
{
    dfile_block_t *block = batch->block;
    const size_t read = block->index.record_count + block->index.flawed.count;
    ssize_t rejected =
        reader->rejects == NULL
            ? 0
            : dfile_rejects_hand_in(reader->rejects, reader->rejects_turn, &block->rejects, read);
    if (rejected < 0)
        return -1;
    block->takes_rejects = false; /* a later one would never be handed in */
    reader->counts.read += read;
    reader->counts.filtered += block->filtered;
    reader->counts.rejected += (size_t)rejected;
    reader->counts.met_empty_file |= block->last_of_member && block->member->offset == 0;
    reader->counts.met_undescribed |=
        read > 0 && (block->member->has_spare_column || block->check.passed_over > 0 ||
                     block->index.found.undescribed);
    reader->counts.met_remarks |=
        block->member != NULL &&
        (block->member->has_titles || block->member->skips_text || block->index.found.comment);
    reader->finished = block->last_of_all || block->has_failed;
    reader->failed = block->has_failed ? block : NULL;
    reader->last_member = block->last_of_member ? block->member : NULL;
    return !reader->finished;
}

void dfile_batch_keep(const dfile_batch_t *batch)
{
    batch->block->keepers++;
}

/* If the batch last given is being kept, another block takes its place in the ring. */
static int detach_given(dfile_reader_t *reader)
{
    dfile_block_t *kept = reader->given, *block;
    reader->given = NULL;
    if (kept == NULL || kept->keepers == 0)
        return 0;
    if ((block = take_block(reader)) == NULL)
        return -1;
    reader->ring[kept->batch.number % reader->depth] = block;
    kept->is_detached = true;
    kept->member->sharers++;
    return 0;
}

void dfile_reader_release(dfile_reader_t *reader, const dfile_batch_t *batch)
{
    dfile_block_t *block = batch->block;
    assert(block->keepers > 0);
    if (--block->keepers > 0 || !block->is_detached)
        return;
    dfile_member_free(block->member);
    block->is_detached = false;
    block->next_spare = reader->spares;
    reader->spares = block;
}

int dfile_reader_next(dfile_reader_t *reader, dfile_batch_t **batch)
{
    *batch = NULL;
    if ((reader->pipeline == NULL && start_pipeline(reader) < 0) || detach_given(reader) < 0)
        return -1;
    while (!reader->finished) {
        while (tbox_pipeline_has_room(reader->pipeline))
            tbox_pipeline_submit(reader->pipeline, dfile_reader_begin_batch(reader)->block);
        dfile_block_t *block = tbox_pipeline_collect(reader->pipeline);
        if (block == NULL || dfile_reader_end_batch(reader, &block->batch) < 0)
            return -1;
        if (block->batch.count > 0) {
            reader->given = block;
            *batch = &block->batch;
            return 1;
        }
    }
    return reader->failed != NULL ? dfile_reader_review_batch(&reader->failed->batch) : 0;
}

dfile_read_counts_t dfile_reader_counts(const dfile_reader_t *reader)
{
    return reader->counts;
}

bool dfile_reader_was_unterminated(const dfile_reader_t *reader)
{
    return reader->last_member != NULL && reader->last_member->unterminated;
}

const dfile_feed_t *dfile_reader_feed(const dfile_reader_t *reader)
{
    return reader->last_member != NULL ? reader->last_member->feed : NULL;
}

void dfile_reader_close(dfile_reader_t *reader)
{
    if (reader == NULL)
        return;
    atomic_store(&reader->members.cancelled, true);
    tbox_pipeline_free(reader->pipeline);
    for (dfile_block_t *block; (block = reader->newest) != NULL; free(block)) {
        assert(block->keepers == 0);
        reader->newest = block->older;
        dfile_block_free(block);
    }
    dfile_member_free(reader->fetching);
    free(reader->ranges);
    tbox_buffer_free(&reader->carry.bytes);
    tbox_buffer_free(&reader->order.last_key);
    dfile_total_watch_free(&reader->watch);
    dfile_multifile_close(&reader->members);
    free(reader);
}
