/* Filling one hash table from many threads, when all its entries are known beforehand.
 *
 *     tbox_table_append... -> tbox_table_make_slots -> tbox_table_claim, on any threads... -> find
 *
 * The table may start zeroed. Entries are made elsewhere, in the table's own form, and appended as
 * bytes. Several may have one key; only the one that claims it is ever found. */
#ifndef TBOX_TABLE_SHARE_H
#define TBOX_TABLE_SHARE_H

#include "tbox/table.h"

/* The most that the slots of a large table take for each entry. */
enum { TBOX_MOST_SLOT_BYTES = 32 };

static inline size_t tbox_entry_span(size_t key_size, size_t value_size)
{
    return sizeof(tbox_entry_t) + tbox_align_word(key_size) + tbox_align_word(value_size);
}

static inline tbox_entry_t *tbox_entry_after(const tbox_entry_t *entry)
{
    return (tbox_entry_t *)((char *)entry + tbox_entry_span(entry->key_size, entry->value_size));
}

/* Starts an entry in padded memory, and returns where its value goes. */
static inline char *tbox_entry_make(char *to, tbox_slice_t key, size_t value_size)
{
    tbox_entry_t *entry = (tbox_entry_t *)to;
    *entry = (tbox_entry_t){(uint32_t)key.size, (uint32_t)value_size};
    tbox_padded_copy(entry->key, key.data, key.size);
    return entry->key + tbox_align_word(key.size);
}

/* Returns where the caller is to put so many more bytes of whole entries. The others may move. */
char *tbox_table_append(tbox_table_t *table, size_t size);

/* Gives the table empty slots for that many entries. */
int tbox_table_make_slots(tbox_table_t *table, size_t count);

/* For a key whose slot has been prefetched, and that is soon to be claimed. */
TBOX_PREFETCHER void tbox_table_prefetch_holder(const tbox_table_t *table, uint64_t hash)
{
    const uint64_t found = __atomic_load_n(tbox_table_slot(table, hash), __ATOMIC_RELAXED);
    if (found != 0 && tbox_slot_may_hold(found, hash)) {
        __builtin_prefetch(tbox_table_entry_of(table, found));
        __builtin_prefetch((char *)tbox_table_entry_of(table, found) + 24);
    }
}

/* Returns the entry that holds the key: this one, unless another has claimed the key already. */
static inline tbox_entry_t *tbox_table_claim(tbox_table_t *table, tbox_entry_t *entry,
                                             uint64_t hash)
{
    const uint64_t offset = (uint64_t)((char *)entry - table->entries.data);
    const uint64_t own = (hash & ~TBOX_SLOT_OFFSET_MASK) | (offset / 8 + 1);
    for (uint64_t step = 0;; step++) {
        uint64_t *slot = tbox_table_slot(table, hash ^ step);
        uint64_t found = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
        if (found == 0 && __atomic_compare_exchange_n(slot, &found, own, false, __ATOMIC_ACQ_REL,
                                                      __ATOMIC_ACQUIRE))
            return entry;
        tbox_entry_t *holder = tbox_table_entry_of(table, found);
        if (tbox_slot_may_hold(found, hash) && holder->key_size == entry->key_size &&
            memcmp(holder->key, entry->key, entry->key_size) == 0)
            return holder;
    }
}

#endif
