/* Preparing a hash table for many threads to fill. */
#include "tbox/table_share.h"

char *tbox_table_append(tbox_table_t *table, size_t size)
{
    const size_t end = table->entries_size + size;
    if (end / 8 >= TBOX_SLOT_OFFSET_MASK) {
        tbox_set_error("too much for a hash table");
        return NULL;
    }
    if (end >= table->entries.capacity && tbox_region_reserve(&table->entries, end + end / 2) < 0)
        return NULL;
    table->entries_size = end;
    return table->entries.data + end - size;
}

int tbox_table_make_slots(tbox_table_t *table, size_t count)
{
    /* A second probe is a mispredicted branch, so a small table is kept sparse. */
    enum { SPARSE_SLOT_COUNT = 16384 };
    size_t slot_count = 16;
    while (slot_count < count * (slot_count < SPARSE_SLOT_COUNT ? 16 : 2))
        slot_count *= 2;

    const size_t size = slot_count * sizeof(uint64_t);
    if (size <= table->slots.capacity) {
        memset(table->slots.data, 0, size);
    } else {
        tbox_region_free(&table->slots);
        if (tbox_region_reserve(&table->slots, size) < 0)
            return -1;
    }
    table->seed = tbox_hash_seed();
    table->slot_mask = slot_count - 1;
    table->count = count;
    return 0;
}
