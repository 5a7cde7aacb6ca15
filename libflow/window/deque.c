/* The middle of a deque, in its scratch file. */
#include "deque.h"

#include <unistd.h>

#include "tbox/file.h"
#include "tbox/tempfile.h"

static int fail_in_scratch(void)
{
    return tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
}

/* Only the older half goes, so that a few drops do not bring it straight back. */
int flow_deque_spill(flow_deque_t *deque)
{
    tbox_buffer_t *back = &deque->back;
    if (deque->next == deque->front.size && deque->first == deque->end)
        return flow_deque_refill(deque);
    if (!deque->has_file && (deque->fd = tbox_scratch_file()) < 0)
        return -1;
    deque->has_file = true;
    uint32_t size = 0;
    while (size < back->size / 2)
        size += flow_deque_size_at(back->data + size) + FLOW_DEQUE_SIZES;
    if (deque->first == deque->end)
        deque->first = deque->end = 0;
    if (tbox_write_at(deque->fd, &size, sizeof size, deque->end) < 0 ||
        tbox_write_at(deque->fd, back->data, size, deque->end + sizeof size) < 0 ||
        tbox_write_at(deque->fd, &size, sizeof size, deque->end + sizeof size + size) < 0)
        return fail_in_scratch();
    deque->end += size + FLOW_DEQUE_SIZES;
    deque->step->spilled += size + FLOW_DEQUE_SIZES;
    memmove(back->data, back->data + size, back->size -= size);
    return 0;
}

/* Moves the file's first block, or its last, to an empty buffer. */
static int take_block(flow_deque_t *deque, bool is_first, tbox_buffer_t *buffer)
{
    uint32_t size;
    if (tbox_read_at(deque->fd, &size, sizeof size,
                     is_first ? deque->first : deque->end - sizeof size) < 0)
        return fail_in_scratch();
    if (tbox_buffer_reserve(buffer, size) < 0)
        return -1;
    const uint64_t start = is_first ? deque->first : deque->end - size - FLOW_DEQUE_SIZES;
    if (tbox_read_at(deque->fd, buffer->data, size, start + sizeof size) < 0)
        return fail_in_scratch();
    buffer->size = size;
    if (is_first)
        deque->first += size + FLOW_DEQUE_SIZES;
    else
        deque->end = start;
    return 0;
}

int flow_deque_refill(flow_deque_t *deque)
{
    deque->next = deque->front.size = 0;
    if (deque->first < deque->end)
        return take_block(deque, true, &deque->front);
    tbox_buffer_swap(&deque->front, &deque->back);
    return 0;
}

int flow_deque_newest(flow_deque_t *deque, tbox_slice_t *element)
{
    if (deque->count == 0)
        return 0;
    if (deque->back.size == 0 && deque->first < deque->end &&
        take_block(deque, false, &deque->back) < 0)
        return -1;
    const tbox_buffer_t *buffer = deque->back.size > 0 ? &deque->back : &deque->front;
    const char *end = buffer->data + buffer->size - FLOW_DEQUE_SIZE;
    *element = (tbox_slice_t){end - flow_deque_size_at(end), flow_deque_size_at(end)};
    return 1;
}

void flow_deque_free(flow_deque_t *deque)
{
    if (deque->has_file)
        close(deque->fd);
    tbox_buffer_free(&deque->front);
    tbox_buffer_free(&deque->back);
    *deque = (flow_deque_t){0};
}
