/* What stages commonly do to their work. */
#include "flow/step.h"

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

int flow_start_aside(flow_work_t *work)
{
    dfile_frame_t *aside = &work->aside;
    *aside = work->frame;
    aside->rows = tbox_stack_push(aside->stack, aside->count, sizeof *aside->rows);
    aside->count = 0;
    return aside->rows != NULL ? flow_widen(aside, aside->layout) : -1;
}

static bool same_parts(const dfile_key_t *a, const dfile_key_t *b)
{
    for (size_t i = 0; i < tbox_min(a->count, b->count); i++)
        if (a->parts[i].field != b->parts[i].field ||
            a->parts[i].descending != b->parts[i].descending ||
            a->parts[i].method != b->parts[i].method)
            return false;
    return a->count == b->count;
}

const dfile_keys_t *flow_keys(const flow_step_t *step, flow_work_t *work, const dfile_key_t *key,
                              dfile_keys_t *own)
{
    const dfile_key_t *order = flow_input(step, work->input)->order;
    if (order != NULL && same_parts(order, key))
        return &work->frame.origin->records->keys;
    return dfile_key_encode_frame(key, &work->frame, own) == 0 ? own : NULL;
}
