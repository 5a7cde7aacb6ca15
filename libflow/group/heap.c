/* Taking room in a heap. It only grows, until all its groups are done with. */
#include "heap.h"

ssize_t flow_heap_take(tbox_buffer_t *heap, size_t size)
{
    if (tbox_buffer_reserve(heap, size) < 0)
        return -1;
    memset(heap->data + heap->size, 0, size);
    heap->size += size;
    return (ssize_t)(heap->size - size);
}

/* Bytes that outgrow their room get twice as much, so that the waste stays in proportion. */
int flow_kept_grow(flow_kept_t *kept, tbox_buffer_t *heap, size_t size)
{
    const size_t room = tbox_max(size, 2 * (size_t)kept->room);
    if (room > UINT32_MAX)
        return tbox_fail("the values are far larger than the records");
    if (kept->room > 0 && kept->offset + kept->room == heap->size) {
        if (tbox_buffer_reserve(heap, room - kept->room) < 0)
            return -1;
    } else {
        if (tbox_buffer_reserve(heap, room) < 0)
            return -1;
        memcpy(heap->data + heap->size, flow_kept_bytes(kept, heap->data).data, kept->size);
        kept->offset = heap->size;
    }
    kept->room = (uint32_t)room;
    heap->size = kept->offset + room;
    return 0;
}
