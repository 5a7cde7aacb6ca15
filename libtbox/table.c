#include "tbox/table.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

/* Small tables are kept sparse: a second probe is a mispredicted branch, and their slots are
 * cheap. Large ones are at most half full. */
enum { FIRST_SLOT_COUNT = 256, SPARSE_SLOT_COUNT = 16384, REHASH_LOOKAHEAD = 16 };

enum { SMALL_KEY_SIZE = 128 };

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
    uint64_t position = hash;
    while (*tbox_table_slot(table, position) != 0)
        position++;
    uint64_t offset = (uint64_t)((const char *)entry - table->entries.data);
    *tbox_table_slot(table, position) = (hash & ~TBOX_SLOT_OFFSET_MASK) | (offset / 8 + 1);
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

static int reserve_slots(tbox_table_t *table, size_t count)
{
    if (table->slots.data != NULL && fits(count, table->slot_mask + 1))
        return 0;
    size_t slot_count = FIRST_SLOT_COUNT;
    while (!fits(count, slot_count) && slot_count < TBOX_SLOT_OFFSET_MASK)
        slot_count *= 2;

    tbox_region_t slots = {0};
    if (tbox_region_reserve(&slots, slot_count * sizeof(uint64_t)) < 0)
        return -1;
    tbox_region_free(&table->slots);
    table->slots = slots;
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
    return reserve_slots(table, 0);
}

void tbox_table_clear(tbox_table_t *table)
{
    if (table->count == 0)
        return;
    memset(table->slots.data, 0, (table->slot_mask + 1) * sizeof(uint64_t));
    memset(table->entries.data, 0, table->entries_size);
    table->entries_size = table->count = 0;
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
    if (reserve_slots(table, table->count + 1) < 0 ||
        (end > table->entries.capacity && tbox_region_reserve(&table->entries, end + end / 2) < 0))
        return NULL;

    tbox_entry_t *entry = (tbox_entry_t *)(table->entries.data + table->entries_size);
    entry->key_size = (uint32_t)key.size;
    entry->value_size = (uint32_t)value_size;
    memcpy(entry->key, key.data, key.size);
    table->entries_size = end;
    table->count++;
    place(table, entry, hash);
    return entry;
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
