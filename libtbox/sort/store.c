/* Batches are allocated end to end from slabs, which count their users.
 *
 * Every byte of a slab is charged to some batch, as its footprint, so that the sorter can add up
 * what it holds. If a batch of 30 KiB finds only 10 KiB left in its worker's slab, it starts
 * another slab and its footprint is 40 KiB. Only the ends of the slabs that are still being
 * filled are charged to none; tbox_store_slack bounds those. */
#include "store.h"

#include <assert.h>
#include <pthread.h>

#include "tbox/memory.h"

enum { SMALLEST_SLAB = 64 << 10, LARGEST_SLAB = 16 << 20 };

typedef struct slab {
    struct slab *next;
    tbox_region_t region;
    size_t used;
    size_t users; /* its batches, and the worker that is filling it; 0 when idle */
} slab_t;

struct store {
    pthread_mutex_t lock;
    slab_t *slabs;
    size_t slab_size, next_size; /* the first slabs are smaller, for the sake of small inputs */
    unsigned threads;
    slab_t *filling[]; /* for each worker */
};

store_t *tbox_store_new(size_t memory, unsigned threads)
{
    store_t *store = tbox_new(1, sizeof *store + threads * sizeof(slab_t *));
    if (store == NULL)
        return NULL;
    store->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    store->threads = threads;
    store->slab_size = store->next_size = SMALLEST_SLAB;
    while (store->slab_size < tbox_min(memory / threads / 24, LARGEST_SLAB))
        store->slab_size *= 2;
    return store;
}

size_t tbox_store_slack(const store_t *store)
{
    return 2 * store->slab_size * store->threads;
}

static size_t room_in(const slab_t *slab)
{
    return slab->region.capacity - slab->used;
}

static void free_idle_slabs(store_t *store)
{
    for (slab_t **link = &store->slabs, *slab; (slab = *link) != NULL;) {
        if (slab->users > 0) {
            link = &slab->next;
            continue;
        }
        *link = slab->next;
        tbox_region_free(&slab->region);
        free(slab);
    }
}

/* Returns an idle slab that is large enough, but not much too large, or else a new one. */
static slab_t *take_slab(store_t *store, size_t size)
{
    for (slab_t *slab = store->slabs; slab != NULL; slab = slab->next) {
        size_t capacity = slab->region.capacity;
        if (slab->users == 0 && capacity >= size && capacity - size <= store->slab_size)
            return slab;
    }
    free_idle_slabs(store);

    slab_t *slab = tbox_new(1, sizeof *slab);
    size_t capacity = tbox_max(size, store->next_size - TBOX_PADDING);
    if (slab == NULL || tbox_region_reserve(&slab->region, capacity) < 0) {
        free(slab);
        return NULL;
    }
    store->next_size = tbox_min(4 * store->next_size, store->slab_size);
    slab->next = store->slabs;
    return store->slabs = slab;
}

static tbox_stored_t *allocate(store_t *store, size_t size, unsigned worker)
{
    assert(worker < store->threads);
    slab_t *slab = store->filling[worker];
    size_t abandoned = 0;
    if (slab == NULL || room_in(slab) < size) {
        if (slab != NULL) {
            abandoned = room_in(slab);
            slab->users--;
        }
        if ((slab = store->filling[worker] = take_slab(store, size)) == NULL)
            return NULL;
        slab->used = 0;
        slab->users = 1;
    }
    tbox_stored_t *stored = (tbox_stored_t *)(slab->region.data + slab->used);
    slab->used += size;
    slab->users++;
    *stored = (tbox_stored_t){.slab = slab, .footprint = size + abandoned};
    if (slab->region.capacity > store->slab_size) {
        /* A slab made for one large batch takes no others, so that it can be freed with it. */
        stored->footprint += room_in(slab);
        store->filling[worker] = NULL;
        slab->users--;
    }
    return stored;
}

static void copy_pairs(tbox_stored_t *stored, tbox_pairs_t pairs)
{
    survey_t survey = {0};
    size_t smallest = SIZE_MAX, largest = 0;
    char *to = stored->pairs;
    for (size_t i = 0; i < pairs.count; i++) {
        tbox_slice_t key = tbox_value(pairs.keys, i), payload = tbox_value(pairs.payloads, i);
        survey_key(&survey, key);
        smallest = tbox_min(smallest, key.size + payload.size);
        largest = tbox_max(largest, key.size + payload.size);
        to = pair_write(to, key, payload);
    }
    stored->count = pairs.count;
    stored->size = (size_t)(to - stored->pairs);
    stored->pair_sizes = (pair_sizes_t){PAIR_SHORT_HEADER + smallest, PAIR_LONG_HEADER + largest};
    stored->survey = survey;
}

tbox_stored_t *tbox_store_put(store_t *store, const tbox_pairs_t *pairs, unsigned worker)
{
    size_t size = sizeof(tbox_stored_t) + (pairs->count > 0 ? pairs_size(pairs) : 0) + TBOX_PADDING;
    pthread_mutex_lock(&store->lock);
    tbox_stored_t *stored = allocate(store, (size / TBOX_CACHE_LINE + 1) * TBOX_CACHE_LINE, worker);
    pthread_mutex_unlock(&store->lock);
    if (stored != NULL)
        copy_pairs(stored, *pairs);
    return stored;
}

void tbox_store_release(store_t *store, tbox_stored_t *stored)
{
    pthread_mutex_lock(&store->lock);
    assert(stored->slab->users > 0);
    stored->slab->users--;
    pthread_mutex_unlock(&store->lock);
}

void tbox_store_trim(store_t *store)
{
    pthread_mutex_lock(&store->lock);
    free_idle_slabs(store);
    pthread_mutex_unlock(&store->lock);
}

void tbox_store_free(store_t *store)
{
    if (store == NULL)
        return;
    for (slab_t *slab = store->slabs; slab != NULL; slab = slab->next)
        slab->users = 0;
    free_idle_slabs(store);
    pthread_mutex_destroy(&store->lock);
    free(store);
}
