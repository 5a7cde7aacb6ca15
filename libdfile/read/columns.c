/* From a block's stretch of a columnar file to its batch. A reader that may give columns gives the
 * vectors as they are; for any other they are copied into records. */
#include <stddef.h>

#include "../format/codecs.h"
#include "block.h"

/* Numbers go without text only where the field's type says how they are spelled, or as floats. */
static int fit_vector(dfile_vector_t *vector, dfile_type_t type, const dfile_frame_t *frame)
{
    if (vector->texts.text != NULL || dfile_has_one_spelling(type) || vector->numbers.keeps_point)
        return 0;
    const char *text = dfile_vector_indicate(vector, &(dfile_type_t){.kind = DFILE_NUMBER}, frame);
    vector->numbers = (dfile_numbers_t){0};
    return text != NULL ? 0 : -1;
}

static int fill_vectors(dfile_block_t *block, dfile_frame_t *frame)
{
    const dfile_layout_t *layout = frame->layout;
    for (size_t field = 0; field < layout->count; field++)
        frame->vectors[field] = dfile_empty_vector;
    dfile_folder_vectors(block->member, frame->vectors);
    if (dfile_stretch_decode(&block->stretch, frame->stack, frame->vectors) < 0)
        return tbox_fail_within("%s", block->member->name);
    for (size_t field = 0; field < layout->count; field++)
        if (fit_vector(&frame->vectors[field], layout->types[field], frame) < 0)
            return -1;
    return 0;
}

int dfile_block_decode(dfile_block_t *block)
{
    dfile_batch_t *batch = &block->batch;
    const dfile_layout_t *layout = block->member->layout;
    const size_t count = block->index.record_count = block->stretch.row_count;
    block->index.described = false;
    if (count == 0)
        return 0;
    tbox_stack_pop_to(&block->stack, (tbox_mark_t){0});
    dfile_vector_t *vectors = tbox_stack_push(&block->stack, layout->count, sizeof *vectors);
    if (vectors == NULL || TBOX_RESERVE(batch->rows, block->rows_capacity, count) < 0)
        return -1;
    dfile_select_all(batch->rows, count);
    dfile_frame_t frame = {
        layout, vectors, batch->rows, count, count, &block->stack, .origin = &(dfile_origin_t){0}};
    if (fill_vectors(block, &frame) < 0)
        return -1;
    batch->field_count = layout->count;
    batch->columns = block->gives_columns ? vectors : NULL;
    if (!block->gives_columns) {
        dfile_batch_t view;
        dfile_batch_t *records =
            dfile_frame_batch(&frame, NULL, layout->count, &block->reordered, &view);
        if (records == NULL)
            return -1;
        records->origin = NULL;
        batch->text = records->text;
        batch->starts = records->starts;
    }
    batch->count = count;
    return 0;
}

/* A record has no text in its file, so a reject shows it as a line of CSV. */
static int describe(dfile_index_t *index)
{
    static const dfile_format_t csv = {DFILE_CSV, ',', '\n', .escape = '"'};
    dfile_block_t *block =
        (dfile_block_t *)(void *)((char *)index - offsetof(dfile_block_t, index));
    const bool has_lines = block->takes_rejects && !block->gives_columns;
    if (has_lines &&
        dfile_encode_records(&csv, block->member->layout, dfile_builder_batch(&block->reordered),
                             &block->lines) < 0)
        return -1;
    index->sound.count = 0;
    for (uint32_t row = 0; row < block->stretch.row_count; row++) {
        dfile_span_t span = {has_lines ? dfile_chunk_record(&block->lines, row)
                                       : tbox_slice_of("\n"),
                             .number = row};
        span.raw.size--;
        if (dfile_spans_add(&index->sound, span) < 0)
            return -1;
    }
    index->described = true;
    return 0;
}

const dfile_parser_t dfile_columns_parser = {.describe = describe};
