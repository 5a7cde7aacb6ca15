/* The heap that goes with groups' states, for what does not fit in their cells. */
#ifndef FLOW_HEAP_H
#define FLOW_HEAP_H

#include <sys/types.h>

#include "tbox/memory.h"

/* Bytes that a cell keeps: in itself while they are few, and then in the heap. They are padded. */
typedef struct {
    uint32_t size, room; /* in the heap; 0 while it has none */
    union {
        char bytes[16];
        uint64_t offset;
    };
} flow_kept_t;

static inline tbox_slice_t flow_kept_bytes(const flow_kept_t *kept, const char *heap)
{
    return (tbox_slice_t){kept->room > 0 ? heap + kept->offset : kept->bytes, kept->size};
}

int flow_kept_grow(flow_kept_t *kept, tbox_buffer_t *heap, size_t size);

/* Adds `size` bytes to the end, and returns them to be filled in; or NULL. */
static inline char *flow_kept_extend(flow_kept_t *kept, tbox_buffer_t *heap, size_t size)
{
    const size_t start = kept->size, end = start + size;
    if (end > tbox_max(kept->room, sizeof kept->bytes) && flow_kept_grow(kept, heap, end) < 0)
        return NULL;
    kept->size = (uint32_t)end;
    return (kept->room > 0 ? heap->data + kept->offset : kept->bytes) + start;
}

/* Zeroed room at the end of a heap. Returns its offset, or -1. */
ssize_t flow_heap_take(tbox_buffer_t *heap, size_t size);

#endif
