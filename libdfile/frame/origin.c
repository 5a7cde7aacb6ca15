/* Where a frame's records came from, and what becomes of the bad ones. */
#include <inttypes.h>

#include "../read/block.h"
#include "dfile/frame.h"

static uint32_t origin_row(const dfile_frame_t *frame, uint32_t row)
{
    return frame->origin_rows != NULL ? frame->origin_rows[row] : row;
}

/* The origin's batch, with only this row selected. */
static dfile_batch_t select_only(const dfile_origin_t *origin, uint32_t *row)
{
    dfile_batch_t batch = origin->records != NULL ? *origin->records : (dfile_batch_t){0};
    batch.rows = row;
    batch.count = 1;
    return batch;
}

dfile_place_t dfile_frame_place(const dfile_frame_t *frame, uint32_t row)
{
    const dfile_origin_t *origin = frame->origin;
    const dfile_batch_t *batch = origin->records;
    row = origin_row(frame, row);
    if (origin->places != NULL)
        return origin->places[row];
    for (; batch != NULL && batch->origin != NULL; batch = batch->origin)
        row = batch->origin->rows[batch->origins[row]];
    if (batch == NULL || batch->block == NULL)
        return (dfile_place_t){0};

    /* Flawed records have numbers but no rows. */
    const dfile_spans_t *flawed = &batch->block->index.flawed;
    size_t low = 0, high = flawed->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (flawed->items[middle].number - middle <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return (dfile_place_t){batch->block->member->name,
                           batch->block->records_before + row + low + 1};
}

/* The current reason has the record's place already, if a reader's block knows it. */
static void keep_if_earliest(const dfile_frame_t *frame, uint32_t row)
{
    dfile_origin_t *origin = frame->origin;
    if (origin->failed && origin->failed_row <= row)
        return;
    if (origin->places != NULL && origin->places[row].file != NULL)
        tbox_prefix_error("%s: record %" PRIu64, origin->places[row].file,
                          origin->places[row].record);
    if (frame->step != NULL)
        tbox_prefix_error("%s", frame->step);
    origin->failed = true;
    origin->failed_row = row;
    snprintf(origin->reason, sizeof origin->reason, "%s", tbox_error());
}

/* The record as it stood is gone, so its text is the fields that it still has, between bars. */
static int list_reject(const dfile_frame_t *frame, uint32_t row, const char *field)
{
    char reason[TBOX_ERROR_SIZE];
    snprintf(reason, sizeof reason, "%s", tbox_error());
    const dfile_place_t place = dfile_frame_place(frame, row);
    tbox_buffer_t text = {0};
    int status = 0;
    for (size_t i = 0; i < frame->layout->count && status == 0; i++) {
        const dfile_vector_t *vector = &frame->vectors[i];
        char digits[TBOX_DECIMAL_TEXT_SIZE];
        tbox_slice_t value = {digits, 0};
        tbox_decimal_t number;
        if (vector->texts.text != NULL)
            value = dfile_text_at(vector->texts, row);
        else if ((vector->numbers.units != NULL || vector->numbers.wide != NULL) &&
                 dfile_number_at(&vector->numbers, row, &number))
            value.size = tbox_decimal_print(number, '.', digits);
        status = tbox_buffer_add(&text, (tbox_slice_t){"|", i > 0}) < 0
                     ? -1
                     : tbox_buffer_add(&text, value);
    }
    const char *maker = frame->step != NULL ? frame->step : frame->layout->owner;
    const dfile_reject_t reject = {place.file != NULL ? place.file : maker,
                                   place.record,
                                   0,
                                   field,
                                   reason,
                                   tbox_buffer_slice(&text)};
    if (status == 0)
        status = dfile_reject_list_add(&frame->origin->refused->list, &reject);
    tbox_buffer_free(&text);
    return status;
}

static int list_late_reject(const dfile_frame_t *frame, uint32_t row, const char *field)
{
    const dfile_origin_t *origin = frame->origin;
    dfile_reject_t reject = dfile_original_reject(origin->originals, origin_row(frame, row));
    reject.field = field;
    reject.reason = tbox_error();
    origin->refused->late.source = origin->originals->source;
    return dfile_reject_list_add(&origin->refused->late, &reject);
}

static bool is_from_a_block(const dfile_batch_t *batch)
{
    while (batch->origin != NULL)
        batch = batch->origin;
    return batch->block != NULL;
}

void dfile_frame_refuse(const dfile_frame_t *frame, uint32_t row, const char *field)
{
    if (frame->rejects_none) {
        dfile_frame_fault(frame, row, field);
        return;
    }
    dfile_refused_t *refused = frame->origin->refused;
    uint32_t there = origin_row(frame, row);
    const dfile_batch_t batch = select_only(frame->origin, &there);
    const int status = refused == NULL || is_from_a_block(&batch)
                           ? dfile_batch_reject(&batch, 0, field)
                       : frame->origin->originals != NULL ? list_late_reject(frame, row, field)
                                                          : list_reject(frame, row, field);
    if (status < 0)
        keep_if_earliest(frame, there);
    else if (refused != NULL)
        refused->count++;
}

void dfile_frame_fault(const dfile_frame_t *frame, uint32_t row, const char *field)
{
    row = origin_row(frame, row);
    const dfile_batch_t batch = select_only(frame->origin, &row);
    dfile_prefix_place(&batch, 0, field);
    keep_if_earliest(frame, row);
}

void dfile_frame_keep_fault(const dfile_frame_t *frame, uint32_t row)
{
    keep_if_earliest(frame, origin_row(frame, row));
}

int dfile_origin_check(const dfile_origin_t *origin)
{
    return origin->failed ? tbox_fail("%s", origin->reason) : 0;
}
