/* A block of the spool is the records, then a flag for each, then their offsets. */
#include "queue.h"

/* Reading a spool back is quick wherever it lies, so it takes only a little of its share. */
enum { SHARE_KEPT = 8 };

int flow_queue_start(flow_queue_t *queue, flow_step_t *step)
{
    const flow_stream_t *input = flow_input(step, 0);
    const size_t share = flow_reserve(step);
    queue->spool = (flow_spool_t){.step = step, .memory = share / SHARE_KEPT};
    flow_give_back(step, share - queue->spool.memory);
    return flow_packing_init(&queue->packing, step->run, input->layout, input->used, false);
}

int flow_queue_add(flow_queue_t *queue, flow_packed_t *packed, const bool starts[])
{
    tbox_buffer_t *bytes = &packed->bytes;
    const size_t count = packed->count, offsets_size = (count + 1) * sizeof *packed->offsets;
    if (tbox_buffer_reserve(bytes, count + offsets_size) < 0)
        return -1;
    char *flags = bytes->data + bytes->size;
    if (starts != NULL)
        memcpy(flags, starts, count);
    else
        memset(flags, true, count);
    memcpy(flags + count, packed->offsets, offsets_size);
    bytes->size += count + offsets_size;
    return flow_spool_add(&queue->spool, tbox_buffer_slice(bytes), count);
}

static uint32_t offset_at(const char *offsets, size_t index)
{
    uint32_t offset;
    memcpy(&offset, offsets + index * sizeof offset, sizeof offset);
    return offset;
}

ssize_t flow_queue_take(flow_queue_t *queue, size_t key_count, flow_packed_t *packed)
{
    for (size_t taken = 0;;) {
        if (queue->next == queue->count) {
            queue->next = 0;
            const int status = flow_spool_next(&queue->spool, &queue->block, &queue->count);
            if (status <= 0)
                return status < 0 ? -1 : (ssize_t)taken;
        }
        const size_t count = queue->count, first = queue->next;
        const char *offsets =
            queue->block.data + queue->block.size - (count + 1) * sizeof(uint32_t);
        const char *flags = offsets - count;
        size_t end = first;
        for (; end < count && (!flags[end] || taken < key_count); end++)
            taken += (size_t)flags[end];

        const uint32_t from = offset_at(offsets, first), to = offset_at(offsets, end);
        queue->next = end;
        packed->count += end - first;
        if (tbox_buffer_add(&packed->bytes, (tbox_slice_t){queue->block.data + from, to - from}) <
                0 ||
            dfile_check_text_size(packed->bytes.size) < 0)
            return -1;
        if (end < count)
            return (ssize_t)taken;
    }
}

void flow_queue_free(flow_queue_t *queue)
{
    flow_spool_free(&queue->spool);
    tbox_buffer_free(&queue->block);
}
