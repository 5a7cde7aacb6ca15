/* A file of blocks, each after a word that gives its size. */
#include "block_file.h"

#include <unistd.h>

#include "tbox/file.h"
#include "tbox/tempfile.h"

static int fail_in_scratch(void)
{
    return tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
}

static int write_block(const block_file_t *file, const tbox_buffer_t *block, uint64_t offset)
{
    const uint64_t size = block->size;
    if (tbox_write_at(file->fd, &size, sizeof size, offset) < 0 ||
        tbox_write_at(file->fd, block->data, size, offset + sizeof size) < 0)
        return fail_in_scratch();
    return 0;
}

int flow_block_file_read(block_file_t *file, uint64_t offset)
{
    uint64_t size;
    file->block.size = 0;
    if (tbox_read_at(file->fd, &size, sizeof size, offset) < 0)
        return fail_in_scratch();
    if (tbox_buffer_reserve(&file->block, size) < 0)
        return -1;
    if (tbox_read_at(file->fd, file->block.data, size, offset + sizeof size) < 0)
        return fail_in_scratch();
    file->block.size = size;
    return 0;
}

int flow_block_file_rewrite(const block_file_t *file, uint64_t offset)
{
    return write_block(file, &file->block, offset);
}

int flow_block_file_add(block_file_t *file, tbox_buffer_t *bytes)
{
    if (bytes->size == 0)
        return 0;
    if (!file->is_open && (file->fd = tbox_scratch_file()) < 0)
        return -1;
    file->is_open = true;
    if (write_block(file, bytes, file->size) < 0)
        return -1;
    file->size += flow_block_span(bytes);
    file->step->spilled += flow_block_span(bytes);
    bytes->size = 0;
    return 0;
}

int flow_block_file_visit(block_file_t *file, extent_t *extent, block_visitor_t *visit,
                          void *context)
{
    uint64_t to = extent->start;
    for (uint64_t from = to; from < extent->end; to += flow_block_span(&file->block)) {
        const bool has_moved = to != from;
        if (flow_block_file_read(file, from) < 0)
            return -1;
        from += flow_block_span(&file->block);
        const int status = visit(context, &file->block);
        if (status < 0 || ((status > 0 || has_moved) && file->block.size > 0 &&
                           flow_block_file_rewrite(file, to) < 0))
            return -1;
    }
    extent->end = to;
    return 0;
}

void flow_block_file_free(block_file_t *file)
{
    if (file->is_open)
        close(file->fd);
    file->is_open = false;
    tbox_buffer_free(&file->block);
}
