/* One table counts every field's values, exactly, until it is full. Then each field that holds
 * more than its share is thinned, and its figures are estimates from there on.
 *
 * Thinning is that of Misra and Gries: the same amount is taken from the weight of each of the
 * field's values, and those left with none are dropped. A common value gains more between two
 * thinnings than it loses, wherever in the file it starts.
 *
 * Distinct values are then estimated from the K least of their hashes. If the greatest of those is
 * a thousandth of the way to the top of the range, there are about 1000 K values. */
#include "tally.h"

#include "likely_type.h"
#include "tool.h"

enum { MOST_HASHES = 16384, FEWEST_HASHES = 64, WEIGHT_BITS = 64 };

/* A key in the table is this and the first bytes of the value. */
typedef struct {
    uint64_t hash; /* of the whole value */
    uint64_t field;
} key_start_t;

typedef struct {
    uint64_t count, weight;
} counts_t;

/* It is fixed, so that an estimate is the same each time. */
static const tbox_seed_t value_seed = {
    {UINT64_C(0x243f6a8885a308d3), UINT64_C(0x13198a2e03707345)}};

static key_start_t start_of(const tbox_entry_t *entry)
{
    key_start_t start;
    memcpy(&start, entry->key, sizeof start);
    return start;
}

static void note_hash(field_tally_t *field, size_t most, uint64_t hash)
{
    uint64_t *hashes = field->least_hashes;
    if (field->hash_count == most && hash >= hashes[most - 1])
        return;
    size_t low = 0;
    for (size_t high = field->hash_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (hashes[middle] == hash)
            return;
        if (hashes[middle] < hash)
            low = middle + 1;
        else
            high = middle;
    }
    field->hash_count += field->hash_count < most;
    memmove(hashes + low + 1, hashes + low, (field->hash_count - 1 - low) * sizeof *hashes);
    hashes[low] = hash;
}

static counts_t *find_or_add(tbox_table_t *table, tbox_slice_t key)
{
    const uint64_t hash = tbox_hash(table->seed, key);
    const tbox_entry_t *entry = tbox_table_find(table, key, hash);
    return tbox_entry_value(
        entry != NULL ? entry : tool_need(tbox_table_add(table, key, hash, sizeof(counts_t))));
}

/* The bytes that a field's values take, by the highest bit of their weights. */
typedef size_t sizes_t[WEIGHT_BITS];

/* The weight to take from each value, so that those that are left fit in `share` bytes. */
static uint64_t weight_to_take(const sizes_t sizes, size_t share)
{
    size_t kept = 0;
    for (int bit = WEIGHT_BITS - 1; bit >= 0; bit--)
        if ((kept += sizes[bit]) > share)
            return (UINT64_C(2) << bit) - 1;
    return 0;
}

static uint64_t *plan_thinning(const tally_t *tally)
{
    const tbox_table_t *table = &tally->table;
    sizes_t *sizes = tool_need(tbox_new(tally->field_count, sizeof *sizes));
    uint64_t *taken = tool_need(tbox_new(tally->field_count, sizeof *taken));
    for (const tbox_entry_t *entry = NULL; (entry = tbox_table_next(table, entry)) != NULL;) {
        const counts_t *counts = tbox_entry_value(entry);
        sizes[start_of(entry).field][WEIGHT_BITS - 1 - __builtin_clzll(counts->weight)] +=
            sizeof *entry + tbox_align_word(entry->key_size) + sizeof *counts;
    }
    for (size_t field = 0; field < tally->field_count; field++)
        taken[field] = weight_to_take(sizes[field], table->entries_size / 2 / tally->field_count);
    free(sizes);
    return taken;
}

static void thin(tally_t *tally)
{
    uint64_t *taken = plan_thinning(tally);
    for (size_t field = 0; field < tally->field_count; field++) {
        field_tally_t *figures = &tally->fields[field];
        if (taken[field] > 0 && !figures->is_estimate)
            figures->least_hashes = tool_need(tbox_new(tally->most_hashes, sizeof(uint64_t)));
        figures->is_estimate |= taken[field] > 0;
    }
    tbox_table_t thinned = {0};
    tool_check(tbox_table_init(&thinned));
    for (const tbox_entry_t *entry = NULL; (entry = tbox_table_next(&tally->table, entry));) {
        const key_start_t start = start_of(entry);
        const counts_t *counts = tbox_entry_value(entry);
        if (taken[start.field] > 0)
            note_hash(&tally->fields[start.field], tally->most_hashes, start.hash);
        if (counts->weight > taken[start.field])
            *find_or_add(&thinned, tbox_entry_key(entry)) =
                (counts_t){counts->count, counts->weight - taken[start.field]};
    }
    tbox_table_free(&tally->table);
    tally->table = thinned;
    free(taken);
}

void tally_start(tally_t *tally, size_t field_count, size_t memory)
{
    const size_t hashes = memory / 8 / field_count / sizeof(uint64_t);
    *tally = (tally_t){tool_need(tbox_new(field_count, sizeof *tally->fields)), field_count, memory,
                       .most_hashes = tbox_max(tbox_min(hashes, MOST_HASHES), FEWEST_HASHES)};
    tool_check(tbox_table_init(&tally->table));
}

void tally_add(tally_t *tally, size_t field, tbox_slice_t padded_value)
{
    const key_start_t start = {tbox_hash(value_seed, padded_value), field};
    const size_t kept = tbox_min(padded_value.size, LONGEST_KEPT);
    char key[sizeof start + LONGEST_KEPT + TBOX_PADDING];
    memcpy(key, &start, sizeof start);
    tbox_padded_copy(key + sizeof start, padded_value.data, kept + sizeof start);

    counts_t *counts = find_or_add(&tally->table, (tbox_slice_t){key, sizeof start + kept});
    counts->count++;
    counts->weight++;
    if (tally->fields[field].is_estimate)
        note_hash(&tally->fields[field], tally->most_hashes, start.hash);

    /* Thinning takes half as much again. */
    if (tbox_table_memory(&tally->table) > tally->memory / 2)
        thin(tally);
}

/* Of two that are as common, the one that came first stays ahead. */
static void rank(struct common_value commonest[COMMONEST_SHOWN], struct common_value candidate)
{
    size_t place = COMMONEST_SHOWN;
    for (; place > 0 && commonest[place - 1].count < candidate.count; place--)
        if (place < COMMONEST_SHOWN)
            commonest[place] = commonest[place - 1];
    if (place < COMMONEST_SHOWN)
        commonest[place] = candidate;
}

void tally_finish(tally_t *tally)
{
    for (const tbox_entry_t *entry = NULL; (entry = tbox_table_next(&tally->table, entry));) {
        field_tally_t *field = &tally->fields[start_of(entry).field];
        const counts_t *counts = tbox_entry_value(entry);
        field->distinct++;
        rank(field->commonest,
             (struct common_value){tbox_slice_from(tbox_entry_key(entry), sizeof(key_start_t)),
                                   counts->count});
    }
    for (field_tally_t *field = tally->fields; field < tally->fields + tally->field_count;
         field++) {
        const size_t count = field->hash_count;
        if (count == tally->most_hashes)
            field->distinct =
                (uint64_t)(((__uint128_t)(count - 1) << 64) / field->least_hashes[count - 1]);
        else if (field->is_estimate)
            field->distinct = count;
    }
}

void tally_free(tally_t *tally)
{
    for (size_t field = 0; field < tally->field_count; field++)
        free(tally->fields[field].least_hashes);
    free(tally->fields);
    tbox_table_free(&tally->table);
}
