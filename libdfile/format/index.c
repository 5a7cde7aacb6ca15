/* What the parsers share. */
#include "format.h"

int dfile_spans_add(dfile_spans_t *spans, dfile_span_t span)
{
    if (TBOX_RESERVE(spans->items, spans->capacity, spans->count + 1) < 0)
        return -1;
    spans->items[spans->count++] = span;
    return 0;
}

int dfile_index_start_copy(dfile_index_t *index)
{
    index->record_count = index->line_count = index->squeezed.size = 0;
    index->sound.count = index->flawed.count = 0;
    index->verbatim = false;
    index->described = true;
    if (dfile_index_grow(index, 0) < 0)
        return -1;
    index->starts[0] = 0;
    return 0;
}

int dfile_index_grow(dfile_index_t *index, size_t size)
{
    enum { MOST_VALUES = 32 << 20 };
    const size_t value_count = (index->record_count + 1) * index->field_count;
    if (value_count > MOST_VALUES)
        return tbox_fail("the records are far too short for their %zu fields; choose the fields "
                         "that are wanted in a layout file",
                         index->field_count);
    if (dfile_check_text_size(index->squeezed.size + size) < 0 ||
        tbox_buffer_reserve(&index->squeezed, size + index->field_count) < 0)
        return -1;
    return TBOX_RESERVE(index->starts, index->starts_capacity,
                        value_count + DFILE_SPARE_STARTS + 1);
}

void dfile_index_free(dfile_index_t *index)
{
    free(index->starts);
    free(index->flawed.items);
    free(index->sound.items);
    free(index->guesses);
    free(index->reshaping.starts);
    free(index->reshaping.left_out.items);
    tbox_buffer_free(&index->reshaping.text);
    tbox_buffer_free(&index->reshaping.lists);
    tbox_buffer_free(&index->squeezed);
    tbox_buffer_free(&index->bitmaps);
    tbox_buffer_free(&index->shape);
    *index = (dfile_index_t){0};
}
