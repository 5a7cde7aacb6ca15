#include "emptiness.h"

#include "block.h"

static const dfile_block_t *block_of(const dfile_batch_t *batch)
{
    while (batch->origin != NULL)
        batch = batch->origin;
    return batch->block;
}

static ssize_t find_field(const dfile_block_t *block, const char *field)
{
    return block != NULL ? dfile_layout_find(block->member->layout, tbox_slice_of(field)) : -1;
}

bool dfile_has_empty_strings(const dfile_batch_t *batch)
{
    const dfile_block_t *block = block_of(batch);
    return block != NULL && block->index.found.empty_string;
}

bool dfile_can_trace(const dfile_batch_t *batch, const char *field)
{
    return find_field(block_of(batch), field) >= 0;
}

bool dfile_was_empty_string(const dfile_batch_t *batch, size_t position, const char *field)
{
    const ssize_t found = dfile_has_empty_strings(batch) ? find_field(block_of(batch), field) : -1;
    if (found < 0)
        return false;
    for (; batch->origin != NULL; batch = batch->origin)
        position = batch->origins[batch->rows[position]];
    const tbox_slice_t value = dfile_record_value(
        dfile_batch_row(&batch->block->batch, batch->rows[position]), (size_t)found);
    return value.size == 0 && value.data[0] == DFILE_EMPTY_STRING;
}
