/* Parsing records that are in no reader's block. */
#include "reparser.h"

/* Returns the size of the whole records. */
static ssize_t load(dfile_reparser_t *self, tbox_slice_t records)
{
    dfile_index_t *index = &self->index;
    self->bytes.size = 0;
    if (tbox_buffer_add(&self->bytes, records) < 0)
        return -1;
    index->base = self->bytes.data;
    index->begin = index->record_count = index->flawed.count = 0;
    index->end = records.size;
    const ssize_t whole = dfile_parser_of(index->format)->cut(index);
    index->end = whole > 0 ? (size_t)whole : 0;
    return whole;
}

int dfile_reparse(dfile_reparser_t *reparser, tbox_slice_t records)
{
    const ssize_t whole = load(reparser, records);
    return whole > 0 ? dfile_parser_of(reparser->index.format)->parse(&reparser->index)
                     : (int)whole;
}

int dfile_reparse_first(dfile_reparser_t *reparser, tbox_slice_t records)
{
    const ssize_t whole = load(reparser, records);
    return whole > 0 ? dfile_parser_of(reparser->index.format)->parse_first(&reparser->index)
                     : (int)whole;
}

void dfile_reparser_free(dfile_reparser_t *reparser)
{
    dfile_index_free(&reparser->index);
    tbox_buffer_free(&reparser->bytes);
}
