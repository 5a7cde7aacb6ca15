/* Finding where each key starts, within a frame and across frames. */
#include "boundaries.h"

size_t flow_find_starts(const dfile_keys_t *keys, size_t count, bool starts[])
{
    const dfile_keys_t own = *keys;
    size_t found = 0;
    tbox_slice_t previous = {own.bytes.data, SIZE_MAX};
    for (size_t position = 0; position < count; position++) {
        const tbox_slice_t key = dfile_keys_at(&own, position);
        found += starts[position] = !tbox_padded_equal(key, previous);
        previous = key;
    }
    return found;
}

int flow_boundaries_find(flow_boundaries_t *boundaries, const dfile_key_t *key,
                         dfile_frame_t *frame)
{
    if (dfile_key_encode_frame(key, frame, &boundaries->keys) < 0 ||
        !(boundaries->starts = tbox_stack_push(frame->stack, frame->count, sizeof(bool))))
        return -1;
    boundaries->count = frame->count;
    boundaries->key_count = flow_find_starts(&boundaries->keys, frame->count, boundaries->starts);
    return 0;
}

int flow_boundaries_link(flow_boundaries_t *boundaries, tbox_buffer_t *last)
{
    const dfile_keys_t *keys = &boundaries->keys;
    boundaries->starts[0] =
        last->data == NULL || !tbox_padded_equal(tbox_buffer_slice(last), dfile_keys_at(keys, 0));
    last->size = 0;
    return tbox_buffer_add(last, dfile_keys_at(keys, boundaries->count - 1));
}
