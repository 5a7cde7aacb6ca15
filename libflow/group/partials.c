/* Sending partial groups to a sorter. */
#include "partials.h"

typedef struct {
    const flow_aggregation_t *aggregation;
    tbox_feed_t feed;
    tbox_buffer_t payload, heap;
} sender_t;

/* Merging a state into an empty one leaves just its own part of a heap that many share. */
static int send(sender_t *sender, const flow_group_t *partial)
{
    const size_t size = sender->aggregation->state_size;
    tbox_buffer_t *payload = &sender->payload, *heap = &sender->heap;
    if (partial->heap == NULL)
        return tbox_feed_add(&sender->feed, partial->key, (tbox_slice_t){partial->state, size});
    payload->size = heap->size = 0;
    if (flow_heap_take(payload, size) < 0 ||
        flow_aggregation_merge(sender->aggregation, payload->data, heap, partial) < 0 ||
        dfile_check_text_size(heap->size) < 0 ||
        tbox_buffer_add(payload, tbox_buffer_slice(heap)) < 0)
        return -1;
    return tbox_feed_add(&sender->feed, partial->key, tbox_buffer_slice(payload));
}

static int end_sending(sender_t *sender, int status)
{
    tbox_buffer_free(&sender->payload);
    tbox_buffer_free(&sender->heap);
    return tbox_feed_end(&sender->feed, status);
}

int flow_send_states(const flow_aggregation_t *aggregation, tbox_sorter_t *sorter,
                     const tbox_table_t *states, const tbox_buffer_t *heap, unsigned worker)
{
    sender_t sender = {aggregation, .feed = {sorter, .worker = worker}};
    flow_group_t partial = {.heap = heap->size > 0 ? heap->data : NULL};
    int status = 0;
    for (const tbox_entry_t *entry = NULL;
         status == 0 && (entry = tbox_table_next(states, entry)) != NULL;) {
        partial.key = tbox_entry_key(entry);
        partial.state = tbox_entry_value(entry);
        status = send(&sender, &partial);
    }
    return end_sending(&sender, status);
}

/* If no record needs a heap, their states are the payloads as they lie. */
int flow_send_records(const flow_aggregation_t *aggregation, tbox_sorter_t *sorter,
                      const flow_work_t *work, const dfile_keys_t *keys, flow_additions_t records)
{
    const size_t count = records.count, size = aggregation->state_size;
    tbox_stack_t *stack = work->frame.stack;
    size_t *offsets = tbox_stack_push(stack, count, sizeof *offsets);
    uint32_t *starts = tbox_stack_push(stack, count + 1, sizeof *starts);
    if (offsets == NULL || starts == NULL || dfile_check_text_size(count * size) < 0 ||
        (records.cells = tbox_stack_push(stack, count * size, 1)) == NULL)
        return -1;
    memset(records.cells, 0, count * size);
    for (size_t i = 0; i < count; i++)
        offsets[i] = starts[i] = (uint32_t)(i * size);
    starts[count] = (uint32_t)(count * size);
    tbox_buffer_t heap = {0};
    records.offsets = offsets;
    records.heap = &heap;
    int status = flow_aggregation_add(aggregation, records);

    sender_t sender = {aggregation, .feed = {sorter, .worker = work->worker}};
    for (size_t i = 0; i < count && status == 0 && heap.size > 0; i++)
        status = send(&sender, &(flow_group_t){dfile_keys_at(keys, i), records.cells + offsets[i],
                                               heap.data, NULL});
    if (status == 0 && heap.size == 0) {
        const tbox_pairs_t pairs = {
            {keys->bytes.data, keys->offsets}, {records.cells, starts}, count};
        tbox_stored_t *stored = tbox_sorter_store(sorter, &pairs, work->worker);
        status = stored != NULL ? tbox_sorter_add(sorter, stored) : -1;
    }
    tbox_buffer_free(&heap);
    return end_sending(&sender, status);
}
