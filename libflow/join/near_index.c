/* An index of the join side's keys by their plainest spelling.
 *
 * A slot has the top bits of the hash of a plainest spelling. That spelling is not kept, and is
 * made again from the entry's key when the bits agree. */
#include "near_index.h"

#include "tbox/table_share.h"

static tbox_slice_t key_of(const near_index_t *index, uint64_t slot)
{
    return tbox_entry_key(tbox_table_entry_of(index->exact, slot));
}

/* Returns the slot that has the spelling in spares[0], or the empty one that would; or NULL. */
static uint64_t *find_slot(const near_index_t *index, tbox_buffer_t spares[2], uint64_t *hash)
{
    const tbox_slice_t plain = tbox_buffer_slice(&spares[0]);
    *hash = tbox_hash(index->table.seed, plain);
    for (uint64_t position = *hash;; position++) {
        uint64_t *slot = tbox_table_slot(&index->table, position);
        if (*slot == 0)
            return slot;
        if (!tbox_slot_may_hold(*slot, *hash))
            continue;
        if (flow_spell_plainly(index->speller, SIDE, key_of(index, *slot), &spares[1]) < 0)
            return NULL;
        if (tbox_slice_equal(tbox_buffer_slice(&spares[1]), plain))
            return slot;
    }
}

static int build(near_index_t *index, tbox_buffer_t spares[2])
{
    enum { AHEAD = 16 };
    const tbox_table_t *exact = index->exact;
    size_t count = 0;
    for (size_t i = 0; i <= exact->slot_mask; i++)
        count += *tbox_table_slot(exact, i) != 0;
    if (tbox_table_make_slots(&index->table, count) < 0)
        return -1;
    for (size_t i = 0; i <= exact->slot_mask; i++) {
        const uint64_t held = *tbox_table_slot(exact, i), next = *tbox_table_slot(exact, i + AHEAD);
        if (next != 0)
            __builtin_prefetch(tbox_table_entry_of(exact, next));
        if (held == 0)
            continue;
        uint64_t hash, *slot;
        if (flow_spell_plainly(index->speller, SIDE, key_of(index, held), &spares[0]) < 0 ||
            (slot = find_slot(index, spares, &hash)) == NULL)
            return -1;
        if (*slot == 0 || tbox_slice_compare(key_of(index, held), key_of(index, *slot)) < 0)
            *slot = (hash & ~TBOX_SLOT_OFFSET_MASK) | (held & TBOX_SLOT_OFFSET_MASK);
    }
    return 0;
}

static int build_once(near_index_t *index, tbox_buffer_t spares[2])
{
    if (index->is_built)
        return 0;
    pthread_mutex_lock(&index->lock);
    const int status = index->is_built ? 0 : build(index, spares);
    index->is_built = status == 0;
    pthread_mutex_unlock(&index->lock);
    return status;
}

int flow_near_index_find(near_index_t *index, tbox_slice_t key, tbox_buffer_t spares[2],
                         tbox_slice_t *other)
{
    uint64_t hash;
    const uint64_t *slot;
    if (build_once(index, spares) < 0 ||
        flow_spell_plainly(index->speller, INPUT, key, &spares[0]) < 0 ||
        (slot = find_slot(index, spares, &hash)) == NULL)
        return -1;
    if (*slot == 0 || tbox_table_find(index->exact, key, tbox_hash(index->exact->seed, key)))
        return 0;
    *other = key_of(index, *slot);
    return 1;
}

void flow_near_index_free(near_index_t *index)
{
    tbox_table_free(&index->table);
}
