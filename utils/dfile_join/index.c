/* Open addressing, at most half full. A slot has some bits of the hash and a reference: to the
 * key's one record or, for a key with several, to a head link whose `next` is the first of them and
 * whose `place` is the index of the last. Both building and probing run ahead of themselves, asking
 * for the slots and then for the records that they will need. */
#include "index.h"

#include <inttypes.h>

#include "shelf.h"
#include "tbox/pipeline.h"

enum { LOOKAHEAD = 16, SLAB_SIZE = 128 << 10 };

#define CHAINED (UINT64_C(1) << 46)
#define REFERENCE_MASK (CHAINED - 1)
#define HASH_SHIFT 47

static inline uint64_t *home_of(const index_t *index, uint64_t hash)
{
    return (uint64_t *)index->slots.data + (size_t)((__uint128_t)hash * index->slot_count >> 64);
}

/* The next slot from here on that is empty or may hold the hash. */
static inline uint64_t *next_candidate(const index_t *index, uint64_t *slot, uint64_t hash)
{
    uint64_t *const first = (uint64_t *)index->slots.data;
    for (;; slot++) {
        if (slot == first + index->slot_count)
            slot = first;
        if (*slot == 0 || (*slot ^ hash << HASH_SHIFT) >> HASH_SHIFT == 0)
            return slot;
    }
}

static inline match_t first_match(const index_t *index, uint64_t slot)
{
    const match_t *links = index->links.items;
    if ((slot & CHAINED) != 0)
        return links[links[slot & REFERENCE_MASK].next];
    return (match_t){(slot & REFERENCE_MASK) - 1, 0}; /* an empty slot gives NO_PLACE */
}

/* The key's slot, or the empty one that it would take. */
static inline uint64_t *find_slot(const index_t *index, uint64_t *from, uint64_t hash,
                                  const dfile_key_t *key, dfile_record_t record)
{
    for (uint64_t *slot = from;; slot++) {
        slot = next_candidate(index, slot, hash);
        if (*slot == 0 ||
            dfile_key_equal(key, record, index->key,
                            shelf_record(index->records, first_match(index, *slot).place)))
            return slot;
    }
}

void index_probe(const index_t *index, const dfile_key_t *key, const dfile_batch_t *batch,
                 const dfile_keys_t *keys, size_t first, size_t end, match_t matches[])
{
    enum { RING = 4 * LOOKAHEAD };
    const index_t self = *index;
    uint64_t hashes[RING] = {0}, *slots[RING] = {0};
    for (size_t i = first; i < end + 2 * (size_t)LOOKAHEAD; i++) {
        if (i < end) {
            hashes[i % RING] = tbox_hash(self.seed, dfile_keys_at(keys, i));
            __builtin_prefetch(slots[i % RING] = home_of(&self, hashes[i % RING]));
        }
        size_t at = i - LOOKAHEAD; /* it may wrap */
        if (at >= first && at < end) {
            const uint64_t *slot = slots[at % RING] =
                next_candidate(&self, slots[at % RING], hashes[at % RING]);
            const char *record = self.records + (*slot != 0 ? first_match(&self, *slot).place : 0);
            __builtin_prefetch(record);
            __builtin_prefetch(record + 56);
        }
        at -= LOOKAHEAD;
        if (at >= first && at < end)
            matches[at] = first_match(&self, *find_slot(&self, slots[at % RING], hashes[at % RING],
                                                        key, dfile_batch_record(batch, at)));
    }
}

static int chain(index_t *index, uint64_t *slot, size_t place)
{
    links_t *links = &index->links;
    if ((*slot & CHAINED) == 0) {
        size_t first = links_add(links, first_match(index, *slot));
        size_t head = first != 0 ? links_add(links, (match_t){first, first}) : 0;
        if (head == 0)
            return -1;
        *slot = (*slot & ~REFERENCE_MASK) | CHAINED | head;
    }
    size_t last = links_add(links, (match_t){place, 0});
    if (last == 0)
        return -1;
    match_t *head = &links->items[*slot & REFERENCE_MASK];
    links->items[head->place].next = last;
    head->place = last;
    return 0;
}

static int insert(index_t *index, uint64_t hash, size_t place)
{
    uint64_t *slot = find_slot(index, home_of(index, hash), hash, index->key,
                               shelf_record(index->records, place));
    if (*slot == 0 || index->choice == LAST_MATCH)
        *slot = hash << HASH_SHIFT | (place + 1);
    else if (index->choice == EVERY_MATCH)
        return chain(index, slot, place);
    return 0;
}

/* Some neighbouring records, made into a batch so that filters and keys work on them. */
typedef struct {
    uint64_t records_before;
    size_t *places;   /* for each row */
    uint64_t *hashes; /* for each position */
    size_t count, places_capacity, hashes_capacity;
    dfile_builder_t builder;
    dfile_keys_t keys;
    size_t first_disorder;
} slab_t;

typedef struct {
    index_t *index;
    uint64_t records_taken;
    size_t next_place;
    tbox_buffer_t last_key;
} building_t;

static int take_slab(building_t *building, slab_t *slab)
{
    const index_t *index = building->index;
    const size_t most = index->record_count - building->records_taken;
    size_t place = building->next_place, end = place + SLAB_SIZE;
    if (TBOX_RESERVE(slab->places, slab->places_capacity, tbox_min(most, SLAB_SIZE / 8)) < 0)
        return -1;
    size_t count = 0;
    for (; count < most && place < end; count++) {
        slab->places[count] = place;
        place += shelf_record_size(shelf_record(index->records, place), index->key->layout->count);
    }
    slab->count = count;
    slab->records_before = building->records_taken;
    building->records_taken += count;
    building->next_place = place;
    return 0;
}

static int hash_slab(void *context, void *item, unsigned worker)
{
    (void)worker;
    const index_t *index = ((const building_t *)context)->index;
    const size_t field_count = index->key->layout->count;
    slab_t *slab = item;
    int status = dfile_builder_start(&slab->builder, field_count, NULL);
    for (size_t i = 0; i < slab->count && status == 0; i++)
        if ((status = dfile_builder_add_fields(&slab->builder,
                                               shelf_record(index->records, slab->places[i]), 0,
                                               field_count)) == 0)
            status = dfile_builder_end_record(&slab->builder, 0);
    if (status < 0)
        return -1;

    dfile_batch_t *batch = dfile_builder_batch(&slab->builder);
    const dfile_filter_t filter = index->cache != NULL ? index->cache->filter : (dfile_filter_t){0};
    if ((filter.narrow != NULL && filter.narrow(filter.context, batch) < 0) ||
        dfile_key_encode(index->key, batch, &slab->keys) < 0 ||
        TBOX_RESERVE(slab->hashes, slab->hashes_capacity, batch->count) < 0)
        return tbox_fail_within("%s", index->key->layout->owner);
    for (size_t position = 0; position < batch->count; position++)
        slab->hashes[position] = tbox_hash(index->seed, dfile_keys_at(&slab->keys, position));
    if (index->cache != NULL)
        slab->first_disorder = dfile_keys_first_disorder(&slab->keys, batch->count);
    return 0;
}

static int check_cache(building_t *building, const slab_t *slab)
{
    const index_t *index = building->index;
    const dfile_batch_t *batch = &slab->builder.batch;
    index->cache->counts.read += slab->count;
    index->cache->counts.filtered += slab->count - batch->count;
    if (batch->count == 0)
        return 0;
    size_t position = slab->first_disorder;
    if (tbox_slice_compare(tbox_buffer_slice(&building->last_key), dfile_keys_at(&slab->keys, 0)) >
        0)
        position = 0;
    if (position < batch->count) {
        dfile_explain_disorder(index->key, dfile_batch_record(batch, position), "use -H");
        return tbox_fail_within("%s, in shared memory: record %" PRIu64, index->key->layout->owner,
                                slab->records_before + batch->rows[position] + 1);
    }
    building->last_key.size = 0;
    return tbox_buffer_add(&building->last_key, dfile_keys_at(&slab->keys, batch->count - 1));
}

static int insert_slab(void *context, void *item, unsigned worker)
{
    (void)worker;
    building_t *building = context;
    index_t *index = building->index;
    const slab_t *slab = item;
    const dfile_batch_t *batch = &slab->builder.batch;
    if (index->cache != NULL && check_cache(building, slab) < 0)
        return -1;
    for (size_t position = 0; position < batch->count; position++) {
        if (position + LOOKAHEAD < batch->count)
            __builtin_prefetch(home_of(index, slab->hashes[position + LOOKAHEAD]));
        if (insert(index, slab->hashes[position], slab->places[batch->rows[position]]) < 0)
            return -1;
    }
    return 0;
}

static int run_slabs(building_t *building, tbox_pipeline_t *pipeline, slab_t slabs[], size_t depth)
{
    for (size_t i = 0; building->records_taken < building->index->record_count; i++) {
        if ((tbox_pipeline_pending(pipeline) == depth && tbox_pipeline_collect(pipeline) == NULL) ||
            take_slab(building, &slabs[i % depth]) < 0)
            return -1;
        tbox_pipeline_submit(pipeline, &slabs[i % depth]);
    }
    while (tbox_pipeline_pending(pipeline) > 0)
        if (tbox_pipeline_collect(pipeline) == NULL)
            return -1;
    return 0;
}

int index_build(index_t *index)
{
    index->seed = tbox_hash_seed();
    index->slot_count = index->record_count * INDEX_BYTES_A_RECORD / sizeof(uint64_t) + 1;
    if (tbox_region_reserve(&index->slots, index->slot_count * sizeof(uint64_t)) < 0)
        return -1;

    building_t building = {.index = index};
    const tbox_stage_t stages[] = {{hash_slab, &building, false}, {insert_slab, &building, true}};
    const size_t depth = tbox_pipeline_depth(tool_settings.threads);
    slab_t *slabs = tbox_new(depth, sizeof *slabs);
    tbox_pipeline_t *pipeline =
        tbox_pipeline_new(stages, TBOX_COUNT(stages), depth, tool_settings.threads);
    int status =
        slabs != NULL && pipeline != NULL ? run_slabs(&building, pipeline, slabs, depth) : -1;

    tbox_pipeline_free(pipeline);
    for (size_t i = 0; slabs != NULL && i < depth; i++) {
        free(slabs[i].places);
        free(slabs[i].hashes);
        dfile_builder_free(&slabs[i].builder);
        dfile_keys_free(&slabs[i].keys);
    }
    free(slabs);
    tbox_buffer_free(&building.last_key);
    return status;
}

void index_free(index_t *index)
{
    tbox_region_free(&index->slots);
    free(index->links.items);
}
