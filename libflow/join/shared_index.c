/* A hash index of join records that lie in shared memory.
 *
 * The records are shared with other processes, so that each needs little memory of its own. Hence
 * no key is kept: a slot leads straight to a record, whose key is encoded again to be compared.
 *
 * Below the top bits of its hash, a slot has one more than the record's distance from the first, in
 * units of their alignment; or LISTED, and the index of a repeated key's list. */
#include "shared_index.h"

#include "tbox/table_share.h"

#define LISTED (UINT64_C(1) << (TBOX_SLOT_OFFSET_BITS - 1))

enum { ALIGNMENT = 4, STRIP_LENGTH = 128, LARGE_SIDE = 64 << 10 };

int flow_shared_index_start(shared_index_t *index, const join_t *join)
{
    index->join = join;
    return tbox_table_make_slots(&index->table, join->plan.shared_count);
}

static inline uint64_t leading_to(uint64_t hash, uint64_t target)
{
    return (hash & ~TBOX_SLOT_OFFSET_MASK) | target;
}

static inline uint64_t target_of(const shared_index_t *index, const char *record)
{
    return (uint64_t)(record - index->base) / ALIGNMENT + 1;
}

static inline matches_t matches_of(const shared_index_t *index, uint64_t slot)
{
    const size_t target = slot & (LISTED - 1);
    if ((slot & LISTED) != 0)
        return (matches_t){index->lists.items[target], .more = &index->lists.items[target + 1]};
    return (matches_t){.first = target != 0 ? index->base + (target - 1) * ALIGNMENT : NULL};
}

/* Hashes some keys, and asks for their slots. */
static inline void hash_strip(const tbox_table_t *table, const dfile_keys_t *keys, size_t first,
                              size_t count, uint64_t hashes[])
{
    for (size_t i = 0; i < count; i++)
        tbox_table_prefetch_slot(table, hashes[i] =
                                            tbox_hash(table->seed, dfile_keys_at(keys, first + i)));
}

/* The record has the key of the one before, whose list is therefore the last. */
static int add_repeat(shared_index_t *index, const char *record)
{
    uint64_t *slot = index->last_slot;
    records_t *lists = &index->lists;
    if (index->join->needed == FLOW_FIRST_MATCH)
        return 0;
    if (index->join->needed == FLOW_LAST_MATCH) {
        *slot = leading_to(*slot, target_of(index, record));
        return 0;
    }
    if ((*slot & LISTED) != 0) {
        lists->count--;
    } else {
        if (records_add(lists, matches_of(index, *slot).first) < 0)
            return -1;
        *slot = leading_to(*slot, LISTED | (lists->count - 1));
    }
    return records_add(lists, record) < 0 ? -1 : records_add(lists, NULL);
}

static inline void add_new(shared_index_t *index, const char *record, uint64_t hash)
{
    uint64_t position = hash;
    while (*tbox_table_slot(&index->table, position) != 0)
        position++;
    index->last_slot = tbox_table_slot(&index->table, position);
    *index->last_slot = leading_to(hash, target_of(index, record));
}

int flow_shared_index_add(shared_index_t *index, const dfile_frame_t *frame,
                          const dfile_keys_t *keys)
{
    if (frame->count == 0)
        return 0;
    const char *const *addresses = frame->origin->records->state;
    if (index->base == NULL)
        index->base = addresses[frame->rows[0]];
    if (target_of(index, addresses[frame->rows[frame->count - 1]]) >= LISTED)
        return tbox_fail("records in shared memory may take at most 2 TiB");

    tbox_slice_t last_key = tbox_buffer_slice(&index->last_key);
    for (size_t first = 0; first < frame->count; first += STRIP_LENGTH) {
        uint64_t hashes[STRIP_LENGTH];
        const size_t length = tbox_min(frame->count - first, STRIP_LENGTH);
        hash_strip(&index->table, keys, first, length, hashes);
        for (size_t i = 0; i < length; i++) {
            const char *record = addresses[frame->rows[first + i]];
            const tbox_slice_t key = dfile_keys_at(keys, first + i);
            if (index->last_slot == NULL || !tbox_padded_equal(key, last_key))
                add_new(index, record, hashes[i]);
            else if (add_repeat(index, record) < 0)
                return -1;
            last_key = key;
        }
    }
    index->last_key.size = 0;
    return tbox_buffer_add(&index->last_key, last_key);
}

/* Moves on to a slot that is empty or may hold the hash, and gives its records. */
static inline matches_t next_guess(const shared_index_t *index, uint64_t hash, uint64_t *position)
{
    uint64_t slot;
    while ((slot = *tbox_table_slot(&index->table, *position)) != 0 &&
           !tbox_slot_may_hold(slot, hash))
        ++*position;
    return matches_of(index, slot);
}

static int find_strip(const shared_index_t *index, const dfile_keys_t *keys, size_t count,
                      round_t *round, tbox_buffer_t *spare)
{
    uint64_t hashes[STRIP_LENGTH], positions[STRIP_LENGTH];
    matches_t *matches = round->matches + round->end;
    hash_strip(&index->table, keys, round->end, count, hashes);
    for (size_t i = 0; i < count; i++) {
        positions[i] = hashes[i];
        matches[i] = next_guess(index, hashes[i], &positions[i]);
        if (matches[i].first != NULL) {
            __builtin_prefetch(matches[i].first);
            __builtin_prefetch(matches[i].first + 56);
        }
    }
    for (size_t i = 0; i < count; i++, round->end++)
        while (matches[i].first != NULL) {
            if (dfile_key_encode_record(index->join->plan.side_key,
                                        flow_flat_record(matches[i].first), spare) < 0)
                return -1;
            if (tbox_padded_equal(tbox_buffer_slice(spare), dfile_keys_at(keys, round->end)))
                break;
            positions[i]++;
            matches[i] = next_guess(index, hashes[i], &positions[i]);
        }
    return 0;
}

int flow_shared_index_find(const shared_index_t *index, const dfile_keys_t *keys, size_t count,
                           round_t *round, tbox_buffer_t *spare)
{
    const join_t *join = index->join;
    while (round->end < count && round->taken < ROUND_SIZE) {
        const size_t length = tbox_min(count - round->end, STRIP_LENGTH);
        if (find_strip(index, keys, length, round, spare) < 0 ||
            (join->plan.shared_count > LARGE_SIDE &&
             round_bring_near(round, length, join->width) < 0))
            return -1;
    }
    return 0;
}

void flow_shared_index_free(shared_index_t *index)
{
    tbox_table_free(&index->table);
    free(index->lists.items);
    tbox_buffer_free(&index->last_key);
    *index = (shared_index_t){0};
}
