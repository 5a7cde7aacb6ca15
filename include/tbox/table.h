/* The hash table: byte-string keys, each with a value of any size stored beside it.
 *
 * Entries lie end to end in one region, in the order they were added. A slot holds an entry's
 * offset and the top bits of its hash, so a look-up touches one slot and, nearly always, only the
 * entry it wants. With a batch of keys both cache misses can be hidden: hash them all, prefetch the
 * slots, prefetch the entries, and then look up. The hash is keyed afresh in each process, so no
 * file can be made to collide; nothing may depend on its values.
 *
 * Keys must be padded. Look-ups may run on many threads while nothing is being added. */
#ifndef TBOX_TABLE_H
#define TBOX_TABLE_H

#include "tbox/memory.h"

typedef struct {
    uint64_t words[2];
} tbox_seed_t;

typedef struct {
    uint32_t key_size, value_size;
    char key[]; /* the value follows, on an 8-byte boundary */
} tbox_entry_t;

typedef struct {
    tbox_seed_t seed; /* the same for every table of a process */
    tbox_region_t slots, entries;
    size_t slot_mask, entries_size, count;
} tbox_table_t;

enum { TBOX_SLOT_OFFSET_BITS = 40 };
#define TBOX_SLOT_OFFSET_MASK ((UINT64_C(1) << TBOX_SLOT_OFFSET_BITS) - 1)

tbox_seed_t tbox_hash_seed(void);

int tbox_table_init(tbox_table_t *table);
void tbox_table_clear(tbox_table_t *table); /* it keeps its memory */
void tbox_table_free(tbox_table_t *table);

/* Clears the table, and gives it just the slots that so many keys need. */
int tbox_table_restart(tbox_table_t *table, size_t count);

/* Adds a key that is not there yet, with a zeroed value. Entries move when another is added. */
tbox_entry_t *tbox_table_add(tbox_table_t *table, tbox_slice_t key, uint64_t hash,
                             size_t value_size);

/* For keys that are few or not padded: finds the key or, if `added` is not NULL, adds it and says
 * so there. Returns 1 with *value set (as for tbox_entry_value), 0 if absent, or -1. */
int tbox_table_lookup(tbox_table_t *table, tbox_slice_t key, size_t value_size, bool *added,
                      void **value);

/* A batch of keys, end to end and padded: key i is from starts[i] up to starts[i + 1]. */
typedef struct {
    const char *bytes;
    const uint32_t *starts;
    const uint64_t *hashes;
    const uint32_t *chosen; /* the numbers of the keys to look up; NULL for the first `count` */
    size_t count;
} tbox_probes_t;

#define TBOX_ABSENT SIZE_MAX

/* Hashes the first `count` keys. */
void tbox_hash_all(const tbox_probes_t *probes, uint64_t hashes[]);

/* Each gives, for the chosen keys in turn, the offset of the value in the table's entries, and
 * prefetches if the table is large. A key that is not there is TBOX_ABSENT, or is added. */
void tbox_table_find_all(const tbox_table_t *table, const tbox_probes_t *probes, size_t offsets[]);
int tbox_table_add_all(tbox_table_t *table, const tbox_probes_t *probes, size_t value_size,
                       size_t offsets[]);

/* The bytes of memory in use. */
static inline size_t tbox_table_memory(const tbox_table_t *table)
{
    return table->entries_size + (table->slot_mask + 1) * sizeof(uint64_t);
}

static inline uint64_t tbox_hash_fold(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The mask for word 0 or 1 of a key of under 16 bytes. It is a view into a row of
 * ones and then zeros, which takes fewer steps than shifts do. */
static inline uint64_t tbox_short_key_mask(size_t size, size_t word)
{
    static const uint64_t row[4] = {UINT64_MAX, UINT64_MAX, 0, 0};
    return tbox_load_word((const char *)row + 16 - size + 8 * word);
}

/* The hash of a padded key. */
static inline uint64_t tbox_hash(tbox_seed_t seed, tbox_slice_t key)
{
    uint64_t state = seed.words[0] + key.size * seed.words[1];
    for (; key.size >= 16; key = tbox_slice_from(key, 16))
        state = tbox_hash_fold(tbox_load_word(key.data) ^ state,
                               tbox_load_word(key.data + 8) ^ seed.words[1]);

    uint64_t low = tbox_load_word(key.data) & tbox_short_key_mask(key.size, 0);
    uint64_t high = tbox_load_word(key.data + 8) & tbox_short_key_mask(key.size, 1);
    return tbox_hash_fold(tbox_hash_fold(low ^ state, high ^ seed.words[1]),
                          UINT64_C(0x9e3779b97f4a7c15));
}

static inline size_t tbox_align_word(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static inline tbox_slice_t tbox_entry_key(const tbox_entry_t *entry)
{
    return (tbox_slice_t){entry->key, entry->key_size};
}

static inline void *tbox_entry_value(const tbox_entry_t *entry)
{
    return (char *)entry->key + tbox_align_word(entry->key_size);
}

/* An occupied slot holds one more than its entry's offset, counted in words. */
static inline tbox_entry_t *tbox_table_entry_of(const tbox_table_t *table, uint64_t slot)
{
    return (tbox_entry_t *)(table->entries.data + ((slot & TBOX_SLOT_OFFSET_MASK) - 1) * 8);
}

static inline uint64_t *tbox_table_slot(const tbox_table_t *table, uint64_t position)
{
    return (uint64_t *)table->slots.data + (position & table->slot_mask);
}

static inline bool tbox_slot_may_hold(uint64_t slot, uint64_t hash)
{
    return (slot ^ hash) >> TBOX_SLOT_OFFSET_BITS == 0;
}

TBOX_PREFETCHER void tbox_table_prefetch_slot(const tbox_table_t *table, uint64_t hash)
{
    __builtin_prefetch(tbox_table_slot(table, hash));
}

/* Keys of under two words are compared with no branch on their size, which may be hard to guess. */
static inline bool tbox_entry_has_key(const tbox_entry_t *entry, tbox_slice_t key)
{
    if (key.size >= 16)
        return tbox_padded_equal(tbox_entry_key(entry), key);
    const uint64_t low = tbox_load_word(entry->key) ^ tbox_load_word(key.data);
    const uint64_t high = tbox_load_word(entry->key + 8) ^ tbox_load_word(key.data + 8);
    return ((entry->key_size ^ key.size) | (low & tbox_short_key_mask(key.size, 0)) |
            (high & tbox_short_key_mask(key.size, 1))) == 0;
}

static inline tbox_entry_t *tbox_table_find(const tbox_table_t *table, tbox_slice_t key,
                                            uint64_t hash)
{
    for (uint64_t step = 0, slot; (slot = *tbox_table_slot(table, hash ^ step)) != 0; step++) {
        tbox_entry_t *entry = tbox_table_entry_of(table, slot);
        if (tbox_slot_may_hold(slot, hash) && tbox_entry_has_key(entry, key))
            return entry;
    }
    return NULL;
}

/* The entry added after `entry`, or the first for NULL; NULL at the end. */
static inline tbox_entry_t *tbox_table_next(const tbox_table_t *table, const tbox_entry_t *entry)
{
    size_t offset = 0;
    if (entry != NULL)
        offset = (size_t)((char *)tbox_entry_value(entry) - table->entries.data) +
                 tbox_align_word(entry->value_size);
    return offset < table->entries_size ? (tbox_entry_t *)(table->entries.data + offset) : NULL;
}

#endif
