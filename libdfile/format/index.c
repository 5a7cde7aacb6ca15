/* What the parsers share. */
#include "format.h"

int dfile_spans_add(dfile_spans_t *spans, dfile_span_t span)
{
    if (TBOX_RESERVE(spans->items, spans->capacity, spans->count + 1) < 0)
        return -1;
    spans->items[spans->count++] = span;
    return 0;
}

void dfile_index_free(dfile_index_t *index)
{
    free(index->starts);
    free(index->flawed.items);
    free(index->sound.items);
    free(index->guesses);
    tbox_buffer_free(&index->squeezed);
    tbox_buffer_free(&index->bitmaps);
    *index = (dfile_index_t){0};
}
