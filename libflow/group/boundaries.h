/* Where each key starts, in a stream that has the records of a key side by side. */
#ifndef FLOW_BOUNDARIES_H
#define FLOW_BOUNDARIES_H

#include "dfile/key.h"

/* Sets starts[position] for each key that is not the one before, and for the first. Returns how
 * many those are. */
size_t flow_find_starts(const dfile_keys_t *keys, size_t count, bool starts[]);

/* The same for a frame. A zeroed one is ready; free its keys. */
typedef struct {
    dfile_keys_t keys;
    bool *starts; /* by position, on the frame's stack */
    size_t count, key_count;
} flow_boundaries_t;

int flow_boundaries_find(flow_boundaries_t *boundaries, const dfile_key_t *key,
                         dfile_frame_t *frame);

/* For an in-order stage, and a frame that has records: clears starts[0] if it goes on with the key
 * that the frame before ended in. `last` starts zeroed, and keeps that key. */
int flow_boundaries_link(flow_boundaries_t *boundaries, tbox_buffer_t *last);

#endif
