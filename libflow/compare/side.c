/* A side of a comparison, read in order or else sorted. */
#include "side.h"

#include <inttypes.h>

#include "../steps/read.h"
#include "flow/spill.h"

/* One of the sorter's blocks. It is used again once no stretch keeps it. */
typedef struct sorted_batch {
    dfile_batch_t batch; /* whose `state` leads back here */
    size_t keepers;
    struct sorted_batch *next;

    flow_packed_t packed;
    tbox_stack_t stack;
    flow_work_t work;
    dfile_builder_t builder;
    dfile_batch_t view;
    dfile_keys_t keys;
} sorted_batch_t;

int flow_side_start(side_t *side, const flow_stream_t *stream, size_t memory)
{
    if ((side->merged = flow_merged_input(stream)) != NULL)
        return 0;
    if ((side->sorter = flow_sorter_new(side->step, memory)) == NULL)
        return -1;
    return flow_packing_init(&side->packing, side->step->run, stream->layout, stream->used, true);
}

int flow_side_store(const side_t *side, flow_work_t *work, side_arrival_t *arrival)
{
    dfile_frame_t *frame = &work->frame;
    if (dfile_key_encode_frame(side->key, frame, &arrival->keys) < 0)
        return -1;
    if (frame->count == 0)
        return 0;
    if (flow_pack(&side->packing, frame, &arrival->packed) < 0)
        return -1;
    const tbox_pairs_t pairs = {{arrival->keys.bytes.data, arrival->keys.offsets},
                                flow_packed_values(&arrival->packed),
                                frame->count};
    arrival->stored = tbox_sorter_store(side->sorter, &pairs, work->worker);
    return arrival->stored != NULL ? 0 : -1;
}

int flow_side_add(const side_t *side, const side_arrival_t *arrival)
{
    return tbox_sorter_add(side->sorter, arrival->stored);
}

int flow_side_finish(side_t *side)
{
    if (side->sorter != NULL)
        return tbox_sorter_finish(side->sorter, TBOX_BY_BLOCK);
    return (side->cursor.reader = flow_input_reader(side->merged)) != NULL ? 0 : -1;
}

static sorted_batch_t *find_spare(side_t *side)
{
    sorted_batch_t **link = &side->batches;
    while (*link != NULL && (*link)->keepers > 0)
        link = &(*link)->next;
    return *link != NULL ? *link : (*link = tbox_new(1, sizeof **link));
}

static int next_sorted(side_t *side)
{
    sorted_batch_t *sorted = find_spare(side);
    side->cursor.batch = NULL;
    const int status = sorted != NULL ? tbox_sorter_take_block(side->sorter, &sorted->packed.bytes,
                                                               &sorted->packed.count)
                                      : -1;
    if (status <= 0)
        return status;
    tbox_stack_pop_to(&sorted->stack, (tbox_mark_t){0});
    sorted->work.frame = (dfile_frame_t){.stack = &sorted->stack};
    if (flow_unpack(&side->packing, &sorted->packed, &sorted->work) < 0)
        return -1;
    dfile_batch_t *batch = dfile_frame_batch(&sorted->work.frame, NULL, side->key->layout->count,
                                             &sorted->builder, &sorted->view);
    if (batch == NULL || dfile_key_encode(side->key, batch, &sorted->keys) < 0)
        return -1;
    sorted->batch = *batch;
    sorted->batch.keys = sorted->keys;
    sorted->batch.state = sorted;
    side->cursor.batch = &sorted->batch;
    return 1;
}

int flow_side_refill(side_t *side)
{
    dfile_cursor_t *cursor = &side->cursor;
    if (side->has_ended || (cursor->batch != NULL && cursor->position < cursor->batch->count))
        return 0;
    cursor->position = 0;
    const int status = side->sorter != NULL ? next_sorted(side)
                                            : dfile_reader_next(cursor->reader, &cursor->batch);
    side->has_ended = status == 0;
    return status < 0 ? -1 : 0;
}

stretch_t flow_side_take(side_t *side, size_t end)
{
    dfile_cursor_t *cursor = &side->cursor;
    const stretch_t stretch = {*cursor, end};
    if (cursor->reader != NULL)
        dfile_batch_keep(cursor->batch);
    else
        ((sorted_batch_t *)cursor->batch->state)->keepers++;
    cursor->position = end;
    return stretch;
}

void flow_stretch_release(stretch_t *stretch)
{
    const dfile_cursor_t *cursor = &stretch->cursor;
    if (cursor->reader != NULL)
        dfile_reader_release(cursor->reader, cursor->batch);
    else if (cursor->batch != NULL)
        ((sorted_batch_t *)cursor->batch->state)->keepers--;
    *stretch = (stretch_t){0};
}

int flow_side_blame(const dfile_cursor_t *cursor)
{
    if (cursor->reader != NULL)
        return -1;
    const sorted_batch_t *sorted = cursor->batch->state;
    const dfile_place_t place = dfile_frame_place(&sorted->work.frame, (uint32_t)cursor->position);
    return place.file != NULL ? tbox_fail_within("%s: record %" PRIu64, place.file, place.record)
                              : -1;
}

uint64_t flow_side_records_read(const side_t *side)
{
    return side->cursor.reader != NULL ? dfile_reader_counts(side->cursor.reader).read : 0;
}

void flow_side_free(side_t *side)
{
    if (side->cursor.reader != NULL)
        flow_close_reader(side->merged, side->cursor.reader);
    flow_sorter_free(side->step, side->sorter);
    for (sorted_batch_t *sorted; (sorted = side->batches) != NULL; free(sorted)) {
        side->batches = sorted->next;
        flow_packed_free(&sorted->packed);
        tbox_stack_free(&sorted->stack);
        dfile_builder_free(&sorted->builder);
        dfile_keys_free(&sorted->keys);
    }
}
