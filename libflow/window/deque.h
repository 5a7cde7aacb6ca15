/* A double-ended queue of byte strings, of which only the two ends need be in memory. What lies
 * between goes to a scratch file, and is counted as the step's.
 *
 *     oldest   front, from `next` on | the file's blocks | back   newest
 *
 * Each element has its size before it and after it, and so has each block. An element is padded,
 * and good until the next call. Start with {.step = step, .limit = bytes}. */
#ifndef FLOW_DEQUE_H
#define FLOW_DEQUE_H

#include "flow/step.h"

typedef struct {
    flow_step_t *step;
    size_t limit; /* about, for the back */
    uint64_t count;

    tbox_buffer_t front, back;
    size_t next;
    bool has_file;
    int fd;
    uint64_t first, end; /* of the blocks in the file */
} flow_deque_t;

enum { FLOW_DEQUE_SIZE = sizeof(uint32_t), FLOW_DEQUE_SIZES = 2 * FLOW_DEQUE_SIZE };

int flow_deque_spill(flow_deque_t *deque);
int flow_deque_refill(flow_deque_t *deque);

static inline uint32_t flow_deque_size_at(const char *bytes)
{
    uint32_t size;
    memcpy(&size, bytes, sizeof size);
    return size;
}

/* Adds the newest element, and returns its bytes to be filled in; or NULL. */
static inline char *flow_deque_push(flow_deque_t *deque, size_t size)
{
    tbox_buffer_t *back = &deque->back;
    if ((back->size > deque->limit && flow_deque_spill(deque) < 0) ||
        tbox_buffer_reserve(back, size + FLOW_DEQUE_SIZES) < 0)
        return NULL;
    char *bytes = back->data + back->size + FLOW_DEQUE_SIZE;
    memcpy(bytes - FLOW_DEQUE_SIZE, &(uint32_t){(uint32_t)size}, FLOW_DEQUE_SIZE);
    memcpy(bytes + size, &(uint32_t){(uint32_t)size}, FLOW_DEQUE_SIZE);
    back->size += size + FLOW_DEQUE_SIZES;
    deque->count++;
    return bytes;
}

/* Both return 1 with the element, 0 if there is none, or -1. Only then may it be dropped. */
static inline int flow_deque_oldest(flow_deque_t *deque, tbox_slice_t *element)
{
    if (deque->count == 0)
        return 0;
    if (deque->next == deque->front.size && flow_deque_refill(deque) < 0)
        return -1;
    const char *bytes = deque->front.data + deque->next;
    *element = (tbox_slice_t){bytes + FLOW_DEQUE_SIZE, flow_deque_size_at(bytes)};
    return 1;
}

int flow_deque_newest(flow_deque_t *deque, tbox_slice_t *element);

static inline void flow_deque_drop_oldest(flow_deque_t *deque, tbox_slice_t element)
{
    deque->next += element.size + FLOW_DEQUE_SIZES;
    deque->count--;
}

static inline void flow_deque_drop_newest(flow_deque_t *deque, tbox_slice_t element)
{
    (deque->back.size > 0 ? &deque->back : &deque->front)->size -= element.size + FLOW_DEQUE_SIZES;
    deque->count--;
}

static inline void flow_deque_clear(flow_deque_t *deque)
{
    deque->count = deque->first = deque->end = deque->next = deque->front.size = deque->back.size =
        0;
}

void flow_deque_free(flow_deque_t *deque);

#endif
