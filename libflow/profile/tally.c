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
    if (entry == NULL)
        entry = tbox_table_add(table, key, hash, sizeof(counts_t));
    return entry != NULL ? tbox_entry_value(entry) : NULL;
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

/* Finds the weight to take from each field's values. Those that lose any become estimates. */
static int plan_thinning(const tally_t *tally, uint64_t taken[])
{
    const tbox_table_t *table = &tally->table;
    sizes_t *sizes = tbox_new(tally->field_count, sizeof *sizes);
    if (sizes == NULL)
        return -1;
    for (const tbox_entry_t *entry = NULL; (entry = tbox_table_next(table, entry)) != NULL;) {
        const counts_t *counts = tbox_entry_value(entry);
        sizes[start_of(entry).field][WEIGHT_BITS - 1 - __builtin_clzll(counts->weight)] +=
            sizeof *entry + tbox_align_word(entry->key_size) + sizeof *counts;
    }
    for (size_t field = 0; field < tally->field_count; field++)
        taken[field] = weight_to_take(sizes[field], table->entries_size / 2 / tally->field_count);
    free(sizes);
    for (size_t field = 0; field < tally->field_count; field++) {
        uint64_t **hashes = &tally->fields[field].least_hashes;
        if (taken[field] > 0 && *hashes == NULL &&
            (*hashes = tbox_new(tally->most_hashes, sizeof **hashes)) == NULL)
            return -1;
    }
    return 0;
}

static int keep_heavier(const tally_t *tally, const uint64_t taken[], tbox_table_t *thinned)
{
    for (const tbox_entry_t *entry = NULL; (entry = tbox_table_next(&tally->table, entry));) {
        const key_start_t start = start_of(entry);
        const counts_t *counts = tbox_entry_value(entry);
        if (taken[start.field] > 0)
            note_hash(&tally->fields[start.field], tally->most_hashes, start.hash);
        if (counts->weight <= taken[start.field])
            continue;
        counts_t *kept = find_or_add(thinned, tbox_entry_key(entry));
        if (kept == NULL)
            return -1;
        *kept = (counts_t){counts->count, counts->weight - taken[start.field]};
    }
    return 0;
}

static int thin(tally_t *tally)
{
    tbox_table_t thinned = {0};
    uint64_t *taken = tbox_new(tally->field_count, sizeof *taken);
    const bool failed = taken == NULL || plan_thinning(tally, taken) < 0 ||
                        tbox_table_init(&thinned) < 0 || keep_heavier(tally, taken, &thinned) < 0;
    tbox_table_free(failed ? &thinned : &tally->table);
    if (!failed)
        tally->table = thinned;
    free(taken);
    return failed ? -1 : 0;
}

int flow_tally_start(tally_t *tally, size_t field_count, size_t memory)
{
    const size_t hashes = memory / 8 / field_count / sizeof(uint64_t);
    field_tally_t *fields = tbox_new(field_count, sizeof *fields);
    if (fields == NULL)
        return -1;
    *tally = (tally_t){fields, field_count, memory,
                       .most_hashes = tbox_max(tbox_min(hashes, MOST_HASHES), FEWEST_HASHES)};
    return tbox_table_init(&tally->table);
}

static int add_value(tally_t *tally, size_t field, tbox_slice_t value)
{
    const key_start_t start = {tbox_hash(value_seed, value), field};
    const size_t kept = tbox_min(value.size, LONGEST_KEPT);
    char key[sizeof start + LONGEST_KEPT + TBOX_PADDING];
    memcpy(key, &start, sizeof start);
    tbox_padded_copy(key + sizeof start, value.data, kept + sizeof start);

    counts_t *counts = find_or_add(&tally->table, (tbox_slice_t){key, sizeof start + kept});
    if (counts == NULL)
        return -1;
    counts->count++;
    counts->weight++;
    if (tally->fields[field].least_hashes != NULL)
        note_hash(&tally->fields[field], tally->most_hashes, start.hash);

    /* Thinning takes half as much again. */
    return tbox_table_memory(&tally->table) > tally->memory / 2 ? thin(tally) : 0;
}

int flow_tally_add(tally_t *tally, const dfile_frame_t *frame, size_t field)
{
    const dfile_texts_t texts = frame->vectors[field].texts;
    for (size_t position = 0; position < frame->count; position++) {
        const tbox_slice_t value = dfile_text_at(texts, frame->rows[position]);
        if (value.size > 0 && add_value(tally, field, value) < 0)
            return -1;
    }
    return 0;
}

/* Of two that are as common, the one that came first stays ahead. */
static void rank(flow_common_value_t commonest[FLOW_COMMONEST_COUNT], flow_common_value_t candidate)
{
    size_t place = FLOW_COMMONEST_COUNT;
    for (; place > 0 && commonest[place - 1].count < candidate.count; place--)
        if (place < FLOW_COMMONEST_COUNT)
            commonest[place] = commonest[place - 1];
    if (place < FLOW_COMMONEST_COUNT)
        commonest[place] = candidate;
}

void flow_tally_report(const tally_t *tally, flow_field_profile_t profiles[])
{
    for (const tbox_entry_t *entry = NULL; (entry = tbox_table_next(&tally->table, entry));) {
        flow_field_profile_t *profile = &profiles[start_of(entry).field];
        const counts_t *counts = tbox_entry_value(entry);
        profile->distinct++;
        rank(profile->commonest,
             (flow_common_value_t){tbox_slice_from(tbox_entry_key(entry), sizeof(key_start_t)),
                                   counts->count});
    }
    for (size_t i = 0; i < tally->field_count; i++) {
        const field_tally_t *field = &tally->fields[i];
        const size_t count = field->hash_count;
        if (field->least_hashes == NULL)
            continue;
        profiles[i].is_estimate = true;
        profiles[i].distinct =
            count < tally->most_hashes
                ? count
                : (uint64_t)(((__uint128_t)(count - 1) << 64) / field->least_hashes[count - 1]);
    }
}

void flow_tally_free(tally_t *tally)
{
    for (size_t field = 0; field < tally->field_count; field++)
        free(tally->fields[field].least_hashes);
    free(tally->fields);
    tbox_table_free(&tally->table);
}
