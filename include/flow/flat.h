/* A flat record is its offsets, counted from its own start, and then its values, each followed by
 * its indicator, which is mostly NUL. So it is a dfile_record_t wherever it lies on a 4-byte
 * boundary: in a hash table, in a scratch file or in shared memory. Caches are stored in this form,
 * so it may not change. */
#ifndef FLOW_FLAT_H
#define FLOW_FLAT_H

#include "dfile/batch.h"

static inline dfile_record_t flow_flat_record(const char *flat)
{
    return (dfile_record_t){flat, (const uint32_t *)flat};
}

static inline tbox_slice_t flow_flat_value(const char *flat, size_t index)
{
    return dfile_record_value(flow_flat_record(flat), index);
}

/* The distance from a record of `count` values to the next. This one need not be aligned. */
static inline size_t flow_flat_size(const char *flat, size_t count)
{
    uint32_t end;
    memcpy(&end, flat + count * sizeof end, sizeof end);
    return ((size_t)end + 3) & ~(size_t)3;
}

/* The size that these values will have. */
static inline size_t flow_flat_measure(const tbox_slice_t values[], size_t count)
{
    size_t size = (count + 1) * sizeof(uint32_t) + count;
    for (size_t i = 0; i < count; i++)
        size += values[i].size;
    return (size + 3) & ~(size_t)3;
}

/* Both the values and the room for the record are padded. */
static inline void flow_flat_write(char *flat, const tbox_slice_t values[], size_t count)
{
    uint32_t *starts = (uint32_t *)flat;
    size_t at = (count + 1) * sizeof *starts;
    for (size_t i = 0; i < count; i++) {
        const tbox_slice_t value = values[i];
        starts[i] = (uint32_t)at;
        tbox_padded_copy(flat + at, value.data, value.size);
        at += value.size;
        /* What was copied past the value may be of a filtered record, and is not ours to share. */
        tbox_store_word(flat + at++, dfile_indicator_after(value));
    }
    starts[count] = (uint32_t)at;
}

/* Appends a record to others. */
static inline int flow_flat_add(tbox_buffer_t *records, const tbox_slice_t values[], size_t count)
{
    const size_t size = flow_flat_measure(values, count);
    if (tbox_buffer_reserve(records, size) < 0)
        return -1;
    flow_flat_write(records->data + records->size, values, count);
    records->size += size;
    return 0;
}

#endif
