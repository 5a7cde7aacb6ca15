/* The records of either side as entries for a hash table: making them, and holding them.
 *
 * The value of a join record's entry is a word for the index's own use, and then the held record.
 * That of an input record, which is needed only when the join spills, is its number and then some
 * values, each after its size: the fields that screening tests, and the encoded values sought. */
#ifndef FLOW_JOIN_ENTRIES_H
#define FLOW_JOIN_ENTRIES_H

#include "intervals.h"
#include "tbox/table_share.h"

/* The encoded keys of a frame's records, by position. A zeroed one is ready. */
typedef struct {
    const dfile_keys_t *keys;
    dfile_keys_t own;
    dfile_keys_t values[2]; /* the bounds, or the values sought */
} join_keys_t;

/* As sought_interval, for the input record at this position. */
static inline bool interval_at(const join_t *join, const join_keys_t *keys, size_t position,
                               interval_t *interval)
{
    const dfile_keys_t *until = &keys->values[join->plan.search == FLOW_OVERLAPS];
    return sought_interval(join, dfile_keys_at(&keys->values[0], position),
                           dfile_keys_at(until, position), interval);
}

/* A record that has a bad number among them is refused, and leaves the frame. */
int flow_join_input_keys(const join_t *join, flow_work_t *work, join_keys_t *keys);
int flow_join_side_keys(const join_t *join, flow_work_t *work, join_keys_t *keys);
void flow_join_keys_free(join_keys_t *keys);

/* Each replaces the bytes by an entry for each record. `number` is that of the first. The join
 * side's empty keys get none, unless they are to match, so the first returns how many it made. */
ssize_t flow_join_side_entries(const join_t *join, dfile_frame_t *frame, const join_keys_t *keys,
                               uint64_t number, tbox_buffer_t *bytes);
int flow_join_input_entries(const join_t *join, dfile_frame_t *frame, const join_keys_t *keys,
                            uint64_t number, tbox_buffer_t *bytes);

static inline const char *value_record(const void *value)
{
    return (const char *)value + sizeof(uint64_t);
}

/* Entries end to end, in sections that threads can take one each. Start with a `section_size`. */
typedef struct {
    size_t section_size;
    tbox_table_t table;
    size_t count;
    size_t *ends; /* of the sections */
    size_t section_count, section_capacity;
} entries_t;

/* Returns where to put `size` bytes of whole entries. The caller adds to `count`. */
char *flow_entries_append(entries_t *entries, size_t size);

static inline tbox_slice_t entries_section(const entries_t *entries, size_t index)
{
    const size_t start = index > 0 ? entries->ends[index - 1] : 0;
    return (tbox_slice_t){entries->table.entries.data + start, entries->ends[index] - start};
}

/* Both leave it empty, and the first keeps its memory. */
void flow_entries_clear(entries_t *entries);
void flow_entries_free(entries_t *entries);

#define FOR_EACH_ENTRY(entry, bytes)                            \
    for (tbox_entry_t * (entry) = (tbox_entry_t *)(bytes).data; \
         (const char *)(entry) < (bytes).data + (bytes).size; (entry) = tbox_entry_after(entry))

#endif
