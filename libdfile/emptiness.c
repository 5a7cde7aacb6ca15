#include "emptiness.h"

#include "block.h"

static atomic_bool any_empty_strings;

void dfile_note_empty_strings(void)
{
    atomic_store(&any_empty_strings, true);
}

bool dfile_any_empty_strings(void)
{
    return atomic_load(&any_empty_strings);
}

dfile_emptiness_t dfile_emptiness_of(const dfile_batch_t *batch, size_t position, const char *field)
{
    if (!dfile_any_empty_strings())
        return DFILE_WAS_NULL;
    for (; batch->origin != NULL; batch = batch->origin)
        position = batch->origins[batch->rows[position]];
    const dfile_block_t *block = batch->block;
    ssize_t found =
        block != NULL ? dfile_layout_find(block->member->layout, tbox_slice_of(field)) : -1;
    if (found < 0)
        return DFILE_WAS_EITHER;
    if (!block->index.found.empty_string)
        return DFILE_WAS_NULL;
    const tbox_slice_t value =
        dfile_record_value(dfile_batch_row(&block->batch, batch->rows[position]), (size_t)found);
    return value.size == 0 && value.data[0] == DFILE_EMPTY_STRING ? DFILE_WAS_EMPTY_STRING
                                                                  : DFILE_WAS_NULL;
}
