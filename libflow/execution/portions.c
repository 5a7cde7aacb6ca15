/* Portions keep the work on a batch within its memory, however much the steps make of a record.
 *
 * A frame that would take too much is given to the steps below a stretch of rows at a time, each on
 * a pass of its own. The rows of a portion are numbered from 0, so that its new vectors are short.
 * Later batches cannot pass it at a stage that is in order, so this is slower, and is only for
 * frames that need it. */
#include "slots.h"

enum { SAMPLED_RECORDS = 3 };

/* Of the text that later steps use, judged from the first record, the middle one and the last. */
static size_t record_size(const dfile_frame_t *frame, const bool used[])
{
    size_t size = 0;
    for (size_t i = 0; i < SAMPLED_RECORDS; i++) {
        const uint32_t row = frame->rows[i * (frame->count - 1) / (SAMPLED_RECORDS - 1)];
        for (size_t field = 0; field < frame->layout->count; field++)
            if (used[field] && frame->vectors[field].texts.text != NULL)
                size += dfile_text_at(frame->vectors[field].texts, row).size + sizeof(uint32_t);
    }
    return size / SAMPLED_RECORDS;
}

/* How many rows fit. A join counts on having the whole of a batch that has a state. */
static size_t choose_span(const flow_step_t *step, const dfile_frame_t *frame)
{
    const dfile_batch_t *batch = frame->origin->records;
    if (batch != NULL && batch->state != NULL)
        return frame->extent;
    const size_t size =
        step->below.for_a_record + step->below.copies * record_size(frame, step->output.used);
    return step->run->frame_memory / (size + 1) + 1;
}

dfile_vector_t flow_vector_from(dfile_vector_t vector, uint32_t row)
{
    if (vector.texts.text != NULL)
        vector.texts.starts += row * vector.texts.stride;
    if (vector.numbers.units != NULL)
        vector.numbers.units += row;
    if (vector.numbers.wide != NULL)
        vector.numbers.wide += row;
    if (vector.times != NULL)
        vector.times += row;
    return vector;
}

/* Makes the frame the records at these positions. */
static int narrow(dfile_frame_t *frame, size_t start, size_t end)
{
    const uint32_t first = frame->rows[start];
    const size_t extent = frame->rows[end - 1] - first + 1;
    uint32_t *rows = tbox_stack_push(frame->stack, end - start, sizeof *rows);
    uint32_t *origin_rows = tbox_stack_push(frame->stack, extent, sizeof *origin_rows);
    if (rows == NULL || origin_rows == NULL || flow_widen(frame, frame->layout) < 0)
        return -1;
    for (size_t position = start; position < end; position++) {
        const uint32_t row = frame->rows[position];
        rows[position - start] = row - first;
        origin_rows[row - first] = frame->origin_rows != NULL ? frame->origin_rows[row] : row;
    }
    for (size_t field = 0; field < frame->layout->count; field++)
        frame->vectors[field] = flow_vector_from(frame->vectors[field], first);
    frame->rows = rows;
    frame->origin_rows = origin_rows;
    frame->count = end - start;
    frame->extent = extent;
    return 0;
}

int flow_give_portion(flow_step_t *step, flow_work_t *work)
{
    node_work_t *own = (node_work_t *)work;
    dfile_frame_t *frame = &work->frame;
    const size_t count = frame->count;
    if (work->repeated) {
        work->diverted.count = 0; /* it went with the first */
    } else {
        if (count == 0 || (own->portion_span = choose_span(step, frame)) >= frame->extent)
            return 0;
        own->portion_start = 0;
    }
    const size_t start = own->portion_start;
    size_t end = start;
    while (end < count && frame->rows[end] - frame->rows[start] < own->portion_span)
        end++;
    own->portion_start = end;
    if (narrow(frame, start, end) < 0)
        return -1;
    return end < count ? TBOX_AGAIN : 0;
}
