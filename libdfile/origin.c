/* Where a frame's records came from, and what becomes of the bad ones. */
#include <inttypes.h>

#include "block.h"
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

void dfile_frame_refuse(const dfile_frame_t *frame, uint32_t row, const char *field)
{
    row = origin_row(frame, row);
    const dfile_batch_t batch = select_only(frame->origin, &row);
    if (dfile_batch_reject(&batch, 0, field) < 0)
        keep_if_earliest(frame, row);
}

void dfile_frame_fault(const dfile_frame_t *frame, uint32_t row, const char *field)
{
    row = origin_row(frame, row);
    const dfile_batch_t batch = select_only(frame->origin, &row);
    dfile_prefix_place(&batch, 0, field);
    keep_if_earliest(frame, row);
}

int dfile_origin_check(const dfile_origin_t *origin)
{
    return origin->failed ? tbox_fail("%s", origin->reason) : 0;
}
