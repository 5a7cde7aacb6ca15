#include "feed.h"

#include <sys/stat.h>

/* What the reader's workers make of a batch. */
typedef struct {
    dfile_chunk_t chunk;
    tbox_stored_t *stored;
} prepared_t;

/* An open reader of an input, or of one file of it. */
typedef struct member {
    const feed_t *feed;
    size_t index;
    unsigned threads;
    dfile_reader_t *reader;
    tbox_sorter_t *store_in; /* NULL in a merge */
} member_t;

static void release_prepared(void *state)
{
    dfile_chunk_free(&((prepared_t *)state)->chunk);
}

static tbox_pairs_t pairs_of(const dfile_batch_t *batch)
{
    const dfile_chunk_t *chunk = &((const prepared_t *)batch->state)->chunk;
    return (tbox_pairs_t){.keys = {batch->keys.bytes.data, batch->keys.offsets},
                          .payloads = {chunk->bytes.data, chunk->offsets},
                          .count = chunk->count};
}

/* Drops the keys of the records that the output filter dropped. */
static void keep_keys(dfile_keys_t *keys, const dfile_chunk_t *chunk)
{
    uint32_t size = 0;
    for (size_t i = 0; i < chunk->count; i++) {
        tbox_slice_t key = dfile_keys_at(keys, chunk->positions[i]);
        memmove(keys->bytes.data + size, key.data, key.size);
        keys->offsets[i] = size;
        size += (uint32_t)key.size;
    }
    keys->offsets[chunk->count] = size;
}

static int prepare(void *context, dfile_batch_t *batch, unsigned worker)
{
    const member_t *member = context;
    prepared_t *prepared = batch->state;
    if (dfile_encode(member->feed->encoder, batch, &prepared->chunk) < 0)
        return -1;
    if (prepared->chunk.positions != NULL)
        keep_keys(&batch->keys, &prepared->chunk);
    if (member->store_in == NULL)
        return 0;
    tbox_pairs_t pairs = pairs_of(batch);
    prepared->stored = tbox_sorter_store(member->store_in, &pairs, worker);
    return prepared->stored != NULL ? 0 : -1;
}

static int add_preparation(member_t *member)
{
    dfile_reader_add_stage(member->reader, (dfile_stage_t){prepare, member, false});
    return dfile_reader_keep_state(member->reader, sizeof(prepared_t), release_prepared);
}

static void close_member(void *context)
{
    const member_t *member = context;
    job_close_reader(member->feed->input, member->reader);
}

void feed_unsorted(feed_t *feed, tbox_sorter_t *sorter)
{
    member_t whole = {feed, .reader = feed->input->reader, .store_in = sorter};
    dfile_reader_set_key(whole.reader, &feed->key);
    tool_check(add_preparation(&whole));
    for (const dfile_batch_t *batch; (batch = job_next(whole.reader)) != NULL;)
        tool_check(tbox_sorter_add(sorter, ((prepared_t *)batch->state)->stored));
    close_member(&whole);
}

void feed_set_aside(feed_t *feed)
{
    const char *first = feed->input->paths.items[0];
    struct stat status;
    if (strcmp(first, "-") != 0 && stat(first, &status) == 0 && S_ISREG(status.st_mode))
        job_close_reader(feed->input, feed->input->reader);
    else if (feed->input->paths.count > 1)
        tool_fail("%s: a multifile that is merged must start with a regular file; name this one "
                  "as an input of its own",
                  first);
}

static int open_member(void *context)
{
    member_t *member = context;
    job_input_t *input = member->feed->input;
    member->reader = input->reader != NULL ? input->reader
                                           : job_open_member(input, member->index, member->threads);
    dfile_reader_require_order(member->reader, &member->feed->key,
                               "have it sorted here, with -i or ( sort )");
    return add_preparation(member);
}

static int read_member(void *context, tbox_pairs_t *pairs)
{
    const member_t *member = context;
    dfile_batch_t *batch;
    int status = dfile_reader_next(member->reader, &batch);
    if (status > 0)
        *pairs = pairs_of(batch);
    return status;
}

void feed_sorted(feed_t *feed, tbox_sorter_t *sorter, unsigned threads)
{
    size_t count = feed->input->paths.count;
    if (feed->input->reader != NULL)
        threads = tool_settings.threads;
    feed->members = tool_need(tbox_new(count, sizeof *feed->members));
    for (size_t i = 0; i < count; i++) {
        feed->members[i] = (member_t){.feed = feed, .index = i, .threads = threads};
        tbox_sorted_source_t source = {open_member, read_member, close_member, &feed->members[i],
                                       job_reader_memory(threads)};
        tool_check(tbox_sorter_add_source(sorter, &source));
    }
}

void feed_free(feed_t *feed)
{
    dfile_key_free(&feed->key);
    free(feed->members);
}
