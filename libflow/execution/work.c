/* What stages commonly do to their work. */
#include "state.h"
#include "tbox/table.h"

int flow_emit(flow_step_t *step, flow_work_t *work, const dfile_batch_t *batch)
{
    dfile_frame_t *frame = &work->frame;
    frame->layout = step->output.layout;
    frame->origin = &work->origin;
    if (dfile_frame_view(frame, batch) < 0)
        return -1;
    work->origin.number = work->number;
    return 0;
}

void flow_cut_at_fault(dfile_frame_t *frame)
{
    while (frame->count > 0 && frame->origin->failed &&
           flow_rows_spanned(frame) > frame->origin->failed_row)
        frame->count--;
}

int flow_widen(dfile_frame_t *frame, const dfile_layout_t *layout)
{
    dfile_vector_t *vectors = tbox_stack_push(frame->stack, layout->count, sizeof *vectors);
    if (vectors == NULL)
        return -1;
    const size_t kept = tbox_min(frame->layout->count, layout->count);
    memcpy(vectors, frame->vectors, kept * sizeof *vectors);
    memset(vectors + kept, 0, (layout->count - kept) * sizeof *vectors);
    frame->vectors = vectors;
    frame->layout = layout;
    return 0;
}

int flow_start_diverting(flow_work_t *work)
{
    dfile_frame_t *diverted = &work->diverted;
    *diverted = work->frame;
    diverted->rows = tbox_stack_push(diverted->stack, diverted->count, sizeof *diverted->rows);
    diverted->count = 0;
    return diverted->rows != NULL ? flow_widen(diverted, diverted->layout) : -1;
}

int flow_divert_marked(flow_work_t *work, const bool marked[])
{
    if (flow_start_diverting(work) < 0)
        return -1;
    uint32_t *const rows = work->frame.rows, *const diverted = work->diverted.rows;
    size_t kept = 0;
    for (size_t position = 0, count = work->frame.count; position < count; position++) {
        rows[kept] = diverted[position - kept] = rows[position];
        kept += !marked[position];
    }
    work->diverted.count = work->frame.count - kept;
    work->frame.count = kept;
    return 0;
}

/* The values stay where they are, and each row gets a pair of offsets. */
static int repeat_texts(dfile_texts_t *texts, tbox_stack_t *stack, const uint32_t rows[],
                        size_t count)
{
    const dfile_texts_t from = *texts;
    if (from.stride == 0)
        return 0;
    uint32_t *pairs = tbox_stack_push(stack, 2 * count, sizeof *pairs);
    if (pairs == NULL)
        return -1;
    for (size_t i = 0; i < count; i++)
        memcpy(pairs + 2 * i, from.starts + rows[i] * from.stride, 2 * sizeof *pairs);
    *texts = (dfile_texts_t){from.text, pairs, 2};
    return 0;
}

static int repeat_numbers(dfile_numbers_t *numbers, tbox_stack_t *stack, const uint32_t rows[],
                          size_t count)
{
    if (numbers->wide != NULL) {
        tbox_decimal_t *wide = tbox_stack_push(stack, count, sizeof *wide);
        for (size_t i = 0; wide != NULL && i < count; i++)
            wide[i] = numbers->wide[rows[i]];
        return (numbers->wide = wide) != NULL ? 0 : -1;
    }
    int64_t *units = tbox_stack_push(stack, count, sizeof *units);
    for (size_t i = 0; units != NULL && i < count; i++)
        units[i] = numbers->units[rows[i]];
    return (numbers->units = units) != NULL ? 0 : -1;
}

int flow_repeat_rows(dfile_frame_t *frame, const uint32_t rows[], size_t count, const bool used[])
{
    uint32_t *selected = tbox_stack_push(frame->stack, count, sizeof *selected);
    uint32_t *origin_rows = tbox_stack_push(frame->stack, count, sizeof *origin_rows);
    if (selected == NULL || origin_rows == NULL || flow_widen(frame, frame->layout) < 0)
        return -1;
    for (size_t field = 0; field < frame->layout->count; field++) {
        dfile_vector_t *vector = &frame->vectors[field];
        *vector = used[field] ? (dfile_vector_t){vector->texts, .numbers = vector->numbers}
                              : (dfile_vector_t){0};
        if ((vector->texts.text != NULL &&
             repeat_texts(&vector->texts, frame->stack, rows, count) < 0) ||
            ((vector->numbers.units != NULL || vector->numbers.wide != NULL) &&
             repeat_numbers(&vector->numbers, frame->stack, rows, count) < 0))
            return -1;
    }
    for (size_t i = 0; i < count; i++) {
        selected[i] = (uint32_t)i;
        origin_rows[i] = frame->origin_rows != NULL ? frame->origin_rows[rows[i]] : rows[i];
    }
    frame->rows = selected;
    frame->origin_rows = origin_rows;
    frame->count = frame->extent = count;
    return 0;
}

size_t flow_partition_count(const flow_run_t *run)
{
    return flow_threads(run) == 1 ? 1 : 2 * (size_t)flow_threads(run);
}

/* A counting sort. While the items are placed, starts[p + 1] is where partition p's next goes. */
int flow_scatter(flow_scatter_t *scatter, tbox_stack_t *stack, const uint32_t partitions[],
                 size_t item_count, size_t partition_count)
{
    uint32_t *items = scatter->items = tbox_stack_push(stack, item_count, sizeof *items);
    uint32_t *starts = scatter->starts =
        tbox_stack_push(stack, partition_count + 2, sizeof *starts);
    if (items == NULL || starts == NULL)
        return -1;
    memset(starts, 0, (partition_count + 2) * sizeof *starts);
    for (size_t i = 0; i < item_count; i++)
        starts[partitions[i] + 2]++;
    for (size_t p = 2; p <= partition_count; p++)
        starts[p] += starts[p - 1];
    for (size_t i = 0; i < item_count; i++)
        items[starts[partitions[i] + 1]++] = (uint32_t)i;
    return 0;
}

uint64_t *flow_scatter_keys(flow_scatter_t *scatter, const dfile_frame_t *frame,
                            const dfile_keys_t *keys, size_t partition_count)
{
    const tbox_seed_t seed = tbox_hash_seed();
    const size_t count = frame->count;
    uint64_t *hashes = tbox_stack_push(frame->stack, count, sizeof *hashes);
    uint32_t *partitions = tbox_stack_push(frame->stack, count, sizeof *partitions);
    if (hashes == NULL || partitions == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = tbox_hash(seed, dfile_keys_at(keys, i));
        partitions[i] = flow_partition_of(hashes[i], partition_count);
    }
    return flow_scatter(scatter, frame->stack, partitions, count, partition_count) == 0 ? hashes
                                                                                        : NULL;
}

const dfile_keys_t *flow_keys(const flow_step_t *step, flow_work_t *work, const dfile_key_t *key,
                              dfile_keys_t *own)
{
    const dfile_key_t *order = flow_input(step, work->input)->order;
    const dfile_frame_t *frame = &work->frame;
    if (order != NULL && order->count == key->count && dfile_key_starts(order, key) &&
        frame->origin_rows == NULL && frame->count == frame->origin->records->count)
        return &frame->origin->records->keys;
    return dfile_key_encode_frame(key, &work->frame, own) == 0 ? own : NULL;
}
