#include "run.h"

#include <unistd.h>

#include "tbox/file.h"
#include "tbox/tempfile.h"

static int fail_in_scratch(void)
{
    return tbox_fail_within("temporary file in %s", tbox_scratch_directory());
}

static int append(scratch_t *scratch, tbox_slice_t bytes)
{
    if (scratch->fd < 0 && (scratch->fd = tbox_scratch_file()) < 0)
        return -1;
    if (tbox_write(scratch->fd, bytes.data, bytes.size) < 0) {
        fail_in_scratch();
        return tbox_fail_remedy("set TMPDIR to a directory with more room");
    }
    scratch->size += bytes.size;
    return 0;
}

int tbox_run_write(run_t *run, scratch_t *scratch, stream_t *stream)
{
    if (stream == NULL)
        return -1;
    uint64_t offset = scratch->size;
    int status;
    tbox_sorted_block_t block;
    while ((status = stream->next(stream, &block)) > 0 &&
           (status = append(scratch, block.bytes)) == 0)
        continue;
    stream_free(stream);
    *run = (run_t){.kind = RUN_ON_DISK, .disk = {scratch->fd, offset, scratch->size}};
    return status;
}

void tbox_scratch_close(scratch_t *scratch)
{
    if (scratch->fd >= 0)
        close(scratch->fd);
    *scratch = (scratch_t){.fd = -1};
}

/* Lists the whole pairs among the page's bytes. */
static int index_page(run_t *run, page_t *page)
{
    const char *pair = page->bytes.data;
    size_t count = 0, largest = run->largest_pair;
    for (size_t left = page->bytes.size, size;; pair += size, left -= size, count++) {
        if (TBOX_RESERVE(page->pairs, page->capacity, count + 1) < 0)
            return -1;
        page->pairs[count] = pair;
        if (left < sizeof(pair_header_t) || (size = pair_size(pair)) > left)
            break;
        largest = tbox_max(largest, size);
    }
    page->count = count;
    run->largest_pair = largest;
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

static int read_disk(run_t *run, page_t *page, size_t size)
{
    if (size > run->disk.end - run->disk.offset)
        size = (size_t)(run->disk.end - run->disk.offset);
    page->bytes.size = 0;
    if (tbox_buffer_reserve(&page->bytes, size) < 0)
        return -1;
    if (tbox_read_at(run->disk.fd, page->bytes.data, size, run->disk.offset) < 0)
        return fail_in_scratch();
    page->bytes.size = size;
    if (index_page(run, page) < 0)
        return -1;
    if (page->count == 0 && size > 0)
        return read_disk(run, page, pair_size(page->bytes.data));
    run->disk.offset += (size_t)(page->pairs[page->count] - page->pairs[0]);
    return 0;
}

static int read_stream(run_t *run, page_t *page)
{
    tbox_sorted_block_t block;
    int status = run->stream->next(run->stream, &block);
    if (status <= 0)
        return status;
    return tbox_buffer_add(&page->bytes, block.bytes) < 0 ? -1 : index_page(run, page);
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
    for (size_t i = 0; i < pairs.count; i++)
        to = pair_write(to, tbox_value(pairs.keys, i), tbox_value(pairs.payloads, i));
    page->bytes.size = pairs_size(&pairs);
    return index_page(run, page);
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
        tbox_buffer_free(&page->bytes);
        free(page->pairs);
    }
}
