/* Writing runs to scratch files, and reading runs of every kind as pages.
 *
 * Runs share the scratch files: shard i of each run is appended to file i. A run on disk is
 * therefore one extent of each file, and is read by taking the extents in turn. A page ends with
 * its last whole pair, and the pair that was cut short is read again for the next. */
#include "run.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

#include "tbox/file.h"
#include "tbox/tempfile.h"

static int fail_in_scratch(void)
{
    return tbox_fail_within("temporary file in %s", tbox_scratch_directory());
}

static int fail_to_write(void)
{
    fail_in_scratch();
    return tbox_fail_remedy("set TMPDIR to a directory with more room");
}

static int append(void *context, size_t shard, tbox_slice_t bytes)
{
    assert(shard < SCRATCH_FILES);
    struct scratch_file *file = &((scratch_t *)context)->files[shard];
    if (file->appender == NULL && (file->appender = tbox_appender_new_scratch()) == NULL)
        return -1;
    file->size += bytes.size;
    return tbox_appender_write(file->appender, bytes) < 0 ? fail_to_write() : 0;
}

static int flush(const scratch_t *scratch)
{
    for (size_t i = 0; i < SCRATCH_FILES; i++)
        if (scratch->files[i].appender != NULL &&
            tbox_appender_flush(scratch->files[i].appender) < 0)
            return fail_to_write();
    return 0;
}

static run_t run_between(const scratch_t *before, const scratch_t *after)
{
    run_t run = {.kind = RUN_ON_DISK, .extents = {{0}}};
    for (size_t i = 0; i < SCRATCH_FILES; i++)
        if (after->files[i].appender != NULL)
            run.extents[i] =
                (extent_t){tbox_appender_fd(after->files[i].appender), before->files[i].size,
                           before->files[i].size, after->files[i].size};
    return run;
}

int tbox_run_spill(run_t *run, scratch_t *scratch, const held_t *held, const tbox_sort_plan_t *plan)
{
    const scratch_t before = *scratch;
    const size_t files = tbox_min((size_t)sysconf(_SC_OPEN_MAX) / 32 + 2, SCRATCH_FILES);
    const shards_t shards = {tbox_min(plan->threads, files), append, scratch};
    int status = tbox_gather_into(held, plan, &shards);
    *run = run_between(&before, scratch);
    run->pair_sizes = held->pair_sizes;
    return status < 0 ? -1 : flush(scratch);
}

int tbox_run_write(run_t *run, scratch_t *scratch, stream_t *stream)
{
    if (stream == NULL)
        return -1;
    const scratch_t before = *scratch;
    int status;
    tbox_sorted_block_t block;
    while ((status = stream->next(stream, &block)) > 0 &&
           (status = append(scratch, 0, block.bytes)) == 0)
        continue;
    stream_free(stream);
    *run = run_between(&before, scratch);
    return status < 0 ? -1 : flush(scratch);
}

void tbox_run_discard(const run_t *run)
{
#ifdef FALLOC_FL_PUNCH_HOLE
    for (size_t i = 0; run->kind == RUN_ON_DISK && i < SCRATCH_FILES; i++) {
        const extent_t extent = run->extents[i];
        if (extent.end > extent.start)
            fallocate(extent.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)extent.start,
                      (off_t)(extent.end - extent.start)); /* only advice */
    }
#else
    (void)run;
#endif
}

void tbox_scratch_close(scratch_t *scratch)
{
    for (size_t i = 0; i < SCRATCH_FILES; i++)
        tbox_appender_free(scratch->files[i].appender);
    *scratch = (scratch_t){0};
}

/* Lists the whole pairs among the page's bytes. */
static int index_page(page_t *page)
{
    const char *pair = page->bytes.data;
    size_t count = 0;
    for (size_t left = page->bytes.size, size;; pair += size, left -= size, count++) {
        if (TBOX_RESERVE(page->pairs, page->capacity, count + 1) < 0)
            return -1;
        page->pairs[count] = pair;
        if (left < PAIR_SHORT_HEADER || (size = pair_size(pair)) > left)
            break;
    }
    page->count = count;
    return 0;
}

int tbox_run_open(const run_t *run)
{
    return run->kind == RUN_FROM_SOURCE ? run->source.open(run->source.context) : 0;
}

void tbox_run_close(const run_t *run)
{
    if (run->kind == RUN_FROM_SOURCE)
        run->source.close(run->source.context);
}

static void free_contents(page_t *page)
{
    tbox_buffer_free(&page->bytes);
    free(page->pairs);
    page->pairs = NULL;
    page->capacity = 0;
}

/* Pages go from run to run, so one that is much too long is cut down. */
static int read_disk(run_t *run, page_t *page, size_t size)
{
    extent_t *extent = run->extents;
    while (extent->offset == extent->end && extent + 1 < run->extents + SCRATCH_FILES)
        extent++;
    size = (size_t)tbox_min(size, extent->end - extent->offset);
    if (page->bytes.capacity > 2 * size)
        free_contents(page);
    if (size == 0)
        return 0;
    page->bytes.size = 0;
    if (tbox_buffer_reserve(&page->bytes, size) < 0)
        return -1;
    if (tbox_read_at(extent->fd, page->bytes.data, size, extent->offset) < 0)
        return fail_in_scratch();
    page->bytes.size = size;
    if (index_page(page) < 0)
        return -1;
    if (page->count == 0) /* the first pair is larger than a page */
        return read_disk(run, page, pair_size(page->bytes.data));
    extent->offset += (size_t)(page->pairs[page->count] - page->pairs[0]);
    return 0;
}

static int read_stream(run_t *run, page_t *page)
{
    tbox_sorted_block_t block;
    int status = run->stream->next(run->stream, &block);
    if (status <= 0)
        return status;
    return tbox_buffer_add(&page->bytes, block.bytes) < 0 ? -1 : index_page(page);
}

static int read_source(run_t *run, page_t *page)
{
    tbox_pairs_t pairs = {0};
    while (pairs.count == 0) {
        int status = run->source.read(run->source.context, &pairs);
        if (status <= 0)
            return status;
    }
    if (tbox_buffer_reserve(&page->bytes, pairs_size(&pairs)) < 0)
        return -1;
    char *to = page->bytes.data;
    for (size_t i = 0; i < pairs.count; i++) {
        const char *const pair = to;
        to = pair_write(to, tbox_value(pairs.keys, i), tbox_value(pairs.payloads, i));
        pair_sizes_join(&run->pair_sizes, (pair_sizes_t){(size_t)(to - pair), (size_t)(to - pair)});
    }
    page->bytes.size = (size_t)(to - page->bytes.data);
    return index_page(page);
}

int tbox_run_read(run_t *run, page_t *page, size_t size)
{
    page->count = page->bytes.size = 0;
    if (run->kind == RUN_ON_DISK)
        return read_disk(run, page, size);
    return run->kind == RUN_IN_MEMORY ? read_stream(run, page) : read_source(run, page);
}

void tbox_pages_free(page_t *pages)
{
    for (page_t *page; (page = pages) != NULL; free(page)) {
        pages = page->next;
        free_contents(page);
    }
}
