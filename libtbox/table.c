/* Open addressing. tbox/table.h describes the slots and the entries.
 *
 * A key's probe starts at the slot that the low bits of its hash choose, and goes on to the first
 * empty one. Step n is at that slot XOR n, so from 5 it goes to 4, 7 and 6: it leaves a line of the
 * cache only when that is full. Nothing is ever removed, so an empty slot always ends a search. To
 * grow, the table makes more slots and hashes the keys again; the entries keep their offsets. */
#include "tbox/table.h"

#include <assert.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

/* Small tables are kept sparse: a second probe is a mispredicted branch, and their slots are
 * cheap. Large ones are at most half full. */
enum { FIRST_SLOT_COUNT = 256, SPARSE_SLOT_COUNT = 16384, REHASH_LOOKAHEAD = 16 };

enum {
    SMALL_KEY_SIZE = 128,
    CACHED_TABLE_SIZE = 512 << 10,
    PROBE_LOOKAHEAD = 32,
    GUESSED_SLOTS = 4
};

static tbox_seed_t process_seed;

static void choose_seed(void)
{
    /* Should the system have no entropy to give, the clock and these constants still hash well. */
    tbox_seed_t seed = {{UINT64_C(0x243f6a8885a308d3), UINT64_C(0xa4093822299f31d1)}};
    if (getentropy(&seed, sizeof seed) < 0)
        seed.words[0] += (uint64_t)time(NULL);
    seed.words[1] |= 1;
    process_seed = seed;
}

static void place(tbox_table_t *table, const tbox_entry_t *entry, uint64_t hash)
{
    uint64_t step = 0;
    while (*tbox_table_slot(table, hash ^ step) != 0)
        step++;
    uint64_t offset = (uint64_t)((const char *)entry - table->entries.data);
    *tbox_table_slot(table, hash ^ step) = (hash & ~TBOX_SLOT_OFFSET_MASK) | (offset / 8 + 1);
}

static void place_all(tbox_table_t *table)
{
    const tbox_entry_t *entry = tbox_table_next(table, NULL);
    while (entry != NULL) {
        const tbox_entry_t *entries[REHASH_LOOKAHEAD];
        uint64_t hashes[REHASH_LOOKAHEAD];
        size_t count = 0;
        for (; entry != NULL && count < REHASH_LOOKAHEAD; entry = tbox_table_next(table, entry)) {
            entries[count] = entry;
            hashes[count] = tbox_hash(table->seed, tbox_entry_key(entry));
            tbox_table_prefetch_slot(table, hashes[count++]);
        }
        for (size_t i = 0; i < count; i++)
            place(table, entries[i], hashes[i]);
    }
}

static bool fits(size_t count, size_t slot_count)
{
    return count <= slot_count / (slot_count < SPARSE_SLOT_COUNT ? 16 : 2);
}

static void clear_slots(tbox_table_t *table)
{
    memset(table->slots.data, 0, (table->slot_mask + 1) * sizeof(uint64_t));
}

/* The region's slots past the mask are always zero. */
static int resize_slots(tbox_table_t *table, size_t count)
{
    size_t slot_count = FIRST_SLOT_COUNT;
    while (!fits(count, slot_count) && slot_count < TBOX_SLOT_OFFSET_MASK)
        slot_count *= 2;

    if (slot_count * sizeof(uint64_t) > table->slots.capacity) {
        tbox_region_t slots = {0};
        if (tbox_region_reserve(&slots, slot_count * sizeof(uint64_t)) < 0)
            return -1;
        tbox_region_free(&table->slots);
        table->slots = slots;
    } else if (table->count > 0) {
        clear_slots(table);
    }
    assert(table->count < slot_count); /* or a probe would never end */
    table->slot_mask = slot_count - 1;
    place_all(table);
    return 0;
}

tbox_seed_t tbox_hash_seed(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_seed);
    return process_seed;
}

int tbox_table_init(tbox_table_t *table)
{
    *table = (tbox_table_t){.seed = tbox_hash_seed()};
    return resize_slots(table, 0);
}

void tbox_table_clear(tbox_table_t *table)
{
    if (table->count == 0)
        return;
    clear_slots(table);
    memset(table->entries.data, 0, table->entries_size);
    table->entries_size = table->count = 0;
}

int tbox_table_restart(tbox_table_t *table, size_t count)
{
    tbox_table_clear(table);
    table->seed = tbox_hash_seed();
    return resize_slots(table, count);
}

void tbox_table_free(tbox_table_t *table)
{
    tbox_region_free(&table->slots);
    tbox_region_free(&table->entries);
    *table = (tbox_table_t){0};
}

tbox_entry_t *tbox_table_add(tbox_table_t *table, tbox_slice_t key, uint64_t hash,
                             size_t value_size)
{
    size_t end = table->entries_size + sizeof(tbox_entry_t) + tbox_align_word(key.size) +
                 tbox_align_word(value_size);
    if (key.size > UINT32_MAX || value_size > UINT32_MAX || end / 8 >= TBOX_SLOT_OFFSET_MASK) {
        tbox_set_error("too much for a hash table");
        return NULL;
    }
    if ((!fits(table->count + 1, table->slot_mask + 1) &&
         resize_slots(table, table->count + 1) < 0) ||
        (end > table->entries.capacity && tbox_region_reserve(&table->entries, end + end / 2) < 0))
        return NULL;

    tbox_entry_t *entry = (tbox_entry_t *)(table->entries.data + table->entries_size);
    entry->key_size = (uint32_t)key.size;
    entry->value_size = (uint32_t)value_size;
    for (size_t at = 0; at < key.size; at += 8)
        memcpy(entry->key + at, key.data + at, 8);
    table->entries_size = end;
    table->count++;
    place(table, entry, hash);
    return entry;
}

static inline tbox_slice_t key_of(const tbox_probes_t *probes, size_t number)
{
    const uint32_t start = probes->starts[number];
    return (tbox_slice_t){probes->bytes + start, probes->starts[number + 1] - start};
}

void tbox_hash_all(const tbox_probes_t *probes, uint64_t hashes[])
{
    const tbox_probes_t keys = *probes;
    const tbox_seed_t seed = tbox_hash_seed();
    for (size_t i = 0; i < keys.count; i++)
        hashes[i] = tbox_hash(seed, key_of(&keys, i));
}

static bool is_large(const tbox_table_t *table)
{
    return tbox_table_memory(table) > CACHED_TABLE_SIZE;
}

static inline size_t chosen_at(const tbox_probes_t *probes, size_t index)
{
    return probes->chosen != NULL ? probes->chosen[index] : index;
}

/* Entries tend to be as large as the first. A line of memory that is fetched in vain delays one
 * that is needed. */
static size_t usual_reach(const tbox_table_t *table)
{
    const tbox_entry_t *first = tbox_table_next(table, NULL);
    if (first == NULL)
        return 0;
    const size_t span = sizeof *first + tbox_align_word(first->key_size) + first->value_size;
    return tbox_min(span - 1, TBOX_CACHE_LINE);
}

/* The likeliest slot for a hash, or 0, and with no branch; its entry is prefetched, from its first
 * byte to the one at `reach`. */
static inline uint64_t guess_slot(const tbox_table_t *table, uint64_t hash, size_t reach)
{
    uint64_t guess = 0;
#pragma GCC unroll 4
    for (uint64_t step = GUESSED_SLOTS; step-- > 0;) {
        const uint64_t slot = *tbox_table_slot(table, hash ^ step);
        guess ^= (guess ^ slot) & -(uint64_t)tbox_slot_may_hold(slot, hash);
    }
    const char *entry = (const char *)tbox_table_entry_of(table, guess | (guess == 0));
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + reach);
    return guess;
}

/* Each key passes three points, PROBE_LOOKAHEAD keys apart: its slots are prefetched, its slot is
 * guessed, and the guess is checked. Meanwhile the guess waits in `offsets`. `growing` is the same
 * table, or NULL if nothing is to be added. */
static inline __attribute__((always_inline)) int
probe_all(const tbox_table_t *table, tbox_table_t *growing, const tbox_probes_t probes,
          size_t value_size, size_t offsets[], bool prefetches)
{
    tbox_table_t view = *table; /* a copy can stay in registers */
    const size_t reach = prefetches ? usual_reach(table) : 0;
    for (size_t i = 0; prefetches && i < tbox_min(probes.count, 2 * PROBE_LOOKAHEAD); i++)
        tbox_table_prefetch_slot(&view, probes.hashes[chosen_at(&probes, i)]);
    for (size_t i = 0; prefetches && i < tbox_min(probes.count, PROBE_LOOKAHEAD); i++)
        offsets[i] = guess_slot(&view, probes.hashes[chosen_at(&probes, i)], reach);

    for (size_t i = 0; i < probes.count; i++) {
        const size_t near = i + PROBE_LOOKAHEAD, far = near + PROBE_LOOKAHEAD;
        if (prefetches && far < probes.count)
            tbox_table_prefetch_slot(&view, probes.hashes[chosen_at(&probes, far)]);
        if (prefetches && near < probes.count)
            offsets[near] = guess_slot(&view, probes.hashes[chosen_at(&probes, near)], reach);

        const size_t number = chosen_at(&probes, i);
        const tbox_slice_t key = key_of(&probes, number);
        const tbox_entry_t *entry =
            prefetches && offsets[i] != 0 ? tbox_table_entry_of(&view, offsets[i]) : NULL;
        if (entry == NULL || !tbox_entry_has_key(entry, key))
            entry = tbox_table_find(&view, key, probes.hashes[number]);
        if (entry == NULL && growing != NULL) {
            if ((entry = tbox_table_add(growing, key, probes.hashes[number], value_size)) == NULL)
                return -1;
            view = *table;
        }
        offsets[i] = entry != NULL
                         ? (size_t)(entry->key - view.entries.data) + tbox_align_word(key.size)
                         : TBOX_ABSENT;
    }
    return 0;
}

void tbox_table_find_all(const tbox_table_t *table, const tbox_probes_t *probes, size_t offsets[])
{
    probe_all(table, NULL, *probes, 0, offsets, is_large(table));
}

int tbox_table_add_all(tbox_table_t *table, const tbox_probes_t *probes, size_t value_size,
                       size_t offsets[])
{
    if (probes->chosen == NULL && !is_large(table)) /* the commonest case has a loop of its own */
        return probe_all(table, table, *probes, value_size, offsets, false);
    return probe_all(table, table, *probes, value_size, offsets, is_large(table));
}

int tbox_table_lookup(tbox_table_t *table, tbox_slice_t key, size_t value_size, bool *added,
                      void **value)
{
    /* The padded copy of the key is the caller's own, so that looking writes nothing shared. */
    char small[SMALL_KEY_SIZE + TBOX_PADDING] = {0};
    char *copy = key.size <= SMALL_KEY_SIZE ? small : tbox_new(key.size + TBOX_PADDING, 1);
    if (copy == NULL)
        return -1;
    const tbox_slice_t padded = {memcpy(copy, key.data, key.size), key.size};
    uint64_t hash = tbox_hash(table->seed, padded);
    tbox_entry_t *entry = tbox_table_find(table, padded, hash);
    if (added != NULL && (*added = entry == NULL))
        entry = tbox_table_add(table, padded, hash, value_size);
    if (copy != small)
        free(copy);
    if (entry == NULL)
        return added != NULL ? -1 : 0;
    *value = tbox_entry_value(entry);
    return 1;
}
