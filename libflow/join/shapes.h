/* A quick proof that no two keys differ only in their spelling. Values of one *shape*, such as ten
 * digits, are equal only if their bytes are, and most pairs of shapes have no value in common. So
 * it is enough to know which shapes each side has. */
#ifndef FLOW_JOIN_SHAPES_H
#define FLOW_JOIN_SHAPES_H

#include "dfile/key.h"

/* A bit for each shape, for each part of a key. Later parts share the sets of earlier ones. A
 * zeroed one is empty. */
enum { SHAPE_SETS = 4 };

typedef struct {
    uint64_t of[SHAPE_SETS];
} shapes_t;

/* Whether a part goes by bytes only because nobody has said otherwise. Only those have shapes. */
static inline bool is_unsettled(const dfile_key_part_t *part)
{
    return part->method == DFILE_BY_BYTES && !part->stated;
}

/* Of one encoded key. */
shapes_t flow_shapes_of_key(const dfile_key_t *key, tbox_slice_t encoded);

/* Of the keys from `first` up to `end`. The first is very quick, but gives many more shapes than
 * there are, unless the keys are digits. */
shapes_t flow_glance_at_shapes(const dfile_key_t *key, const dfile_keys_t *keys, size_t first,
                               size_t end);
shapes_t flow_shapes_of_keys(const dfile_key_t *key, const dfile_keys_t *keys, size_t first,
                             size_t end);

static inline shapes_t shapes_of_both(shapes_t a, shapes_t b)
{
    for (size_t i = 0; i < SHAPE_SETS; i++)
        a.of[i] |= b.of[i];
    return a;
}

/* Any thread may call it. */
void flow_shapes_add(shapes_t *shapes, shapes_t more);

/* Whether a key with the first shapes may be another spelling of one with the second. */
bool flow_shapes_overlap(shapes_t a, shapes_t b);

/* Whether an encoded key has parts, and each is empty or only spaces. */
static inline bool is_empty_key(tbox_slice_t encoded)
{
    for (size_t i = 0; i < encoded.size; i++)
        if (encoded.data[i] != '\0' && encoded.data[i] != ' ' && encoded.data[i] != '\t')
            return false;
    return encoded.size > 0;
}

#endif
