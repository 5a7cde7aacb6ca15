/* A stable external merge sort of pairs, each a key and a payload.
 *
 * Batches of pairs are held in memory (store.c). If all of them fit, they are sorted there and
 * delivered (gather.c). Otherwise, each time that memory is full, the held pairs are sorted and
 * written to scratch files as a run (run.c), and at the end the runs are merged (merge.c). A
 * source that the caller says is sorted already counts as a run too.
 *
 * Runs stand in one list, in the order that they were added. A merge takes only neighbours, and
 * prefers the earlier run when keys are equal, which keeps the sort stable. If the list is too
 * long to merge at once, passes over it shorten it. With seven runs, and memory to merge three:
 *
 *     A B C D E F G     too many, so the first three are merged into a new run
 *     ABC D E F G       still too many, so the next three are
 *     ABC DEF G         the last merge delivers these to the caller */
#include <assert.h>
#include <pthread.h>

#include "classic.h"
#include "gather.h"
#include "merge.h"

struct tbox_sorter {
    tbox_sort_plan_t plan;
    pthread_mutex_t adding;
    char failure[TBOX_ERROR_SIZE]; /* of adding; empty if there has been none */
    store_t *store;
    held_t held;
    size_t held_place; /* where the held pairs belong in the list of runs */

    run_t *runs;
    size_t run_count, run_capacity;
    scratch_t scratch, older_scratch;
    uint64_t spilled;

    stream_t *held_stream; /* when the held pairs are a run */
    stream_t *output;
    tbox_slice_t unread; /* of the block that tbox_sorter_next is taking apart */
};

tbox_sorter_t *tbox_sorter_new(const tbox_sort_plan_t *plan)
{
    tbox_sorter_t *sorter = tbox_new(1, sizeof *sorter);
    if (sorter == NULL)
        return NULL;
    *sorter = (tbox_sorter_t){.plan = *plan, .adding = PTHREAD_MUTEX_INITIALIZER};
    if ((sorter->store = tbox_store_new(plan->memory, plan->threads)) == NULL) {
        free(sorter);
        return NULL;
    }
    return sorter;
}

tbox_stored_t *tbox_sorter_store(tbox_sorter_t *sorter, const tbox_pairs_t *pairs, unsigned worker)
{
    return tbox_store_put(sorter->store, pairs, worker);
}

static int insert_run(tbox_sorter_t *sorter, size_t place, run_t run)
{
    if (TBOX_RESERVE(sorter->runs, sorter->run_capacity, sorter->run_count + 1) < 0)
        return -1;
    assert(place <= sorter->run_count);
    run_t *runs = sorter->runs;
    memmove(runs + place + 1, runs + place, (sorter->run_count++ - place) * sizeof *runs);
    runs[place] = run;
    return 0;
}

static void count_spilled(tbox_sorter_t *sorter, const run_t *run)
{
    for (size_t i = 0; i < SCRATCH_FILES; i++)
        sorter->spilled += run->extents[i].end - run->extents[i].offset;
}

uint64_t tbox_sorter_spilled(const tbox_sorter_t *sorter)
{
    return sorter->spilled;
}

static int spill(tbox_sorter_t *sorter)
{
    held_t *held = &sorter->held;
    assert(held->count > 0);
    tbox_store_trim(sorter->store);
    run_t run;
    if (tbox_run_spill(&run, &sorter->scratch, held, &sorter->plan) < 0)
        return -1;
    count_spilled(sorter, &run);

    for (size_t i = 0; i < held->batch_count; i++)
        tbox_store_release(sorter->store, held->batches[i]);
    *held = (held_t){.batches = held->batches, .capacity = held->capacity};
    return insert_run(sorter, sorter->held_place, run);
}

/* The memory needed to sort the held pairs. */
static size_t held_memory(const tbox_sorter_t *sorter)
{
    size_t overhead = tbox_store_slack(sorter->store) + stream_memory(&sorter->plan);
    return sorter->held.footprint + sorter->held.count * GATHER_BYTES_FOR_A_PAIR +
           tbox_min(overhead, sorter->plan.memory / 2);
}

static bool can_join_held(const tbox_sorter_t *sorter, const tbox_stored_t *stored)
{
    size_t memory = stored->footprint + stored->count * GATHER_BYTES_FOR_A_PAIR;
    return sorter->held_place == sorter->run_count &&
           held_memory(sorter) + memory <= sorter->plan.memory &&
           stored->count <= CLASSIC_MOST_ENTRIES - sorter->held.count;
}

static int hold(tbox_sorter_t *sorter, tbox_stored_t *stored)
{
    held_t *held = &sorter->held;
    if (stored->count == 0) {
        tbox_store_release(sorter->store, stored);
        return 0;
    }
    if (held->count > 0 && !can_join_held(sorter, stored) && spill(sorter) < 0)
        return -1;
    if (TBOX_RESERVE(held->batches, held->capacity, held->batch_count + 1) < 0)
        return -1;
    sorter->held_place = sorter->run_count;
    held->batches[held->batch_count++] = stored;
    stored->first = held->count;
    held->count += stored->count;
    held->size += stored->size;
    held->footprint += stored->footprint;
    pair_sizes_join(&held->pair_sizes, stored->pair_sizes);
    return 0;
}

int tbox_sorter_add(tbox_sorter_t *sorter, tbox_stored_t *stored)
{
    pthread_mutex_lock(&sorter->adding);
    if (sorter->failure[0] == '\0' && hold(sorter, stored) < 0)
        snprintf(sorter->failure, sizeof sorter->failure, "%s", tbox_error());
    const int status = sorter->failure[0] == '\0' ? 0 : tbox_fail("%s", sorter->failure);
    pthread_mutex_unlock(&sorter->adding);
    return status;
}

int tbox_sorter_add_source(tbox_sorter_t *sorter, const tbox_sorted_source_t *source)
{
    run_t run = {.kind = RUN_FROM_SOURCE, .source = *source};
    return insert_run(sorter, sorter->run_count, run);
}

/* Makes a run of the held pairs. They stay in memory if that leaves half of it for merging. */
static int list_held(tbox_sorter_t *sorter)
{
    if (sorter->held.count > 0 && held_memory(sorter) <= sorter->plan.memory / 2) {
        if (!(sorter->held_stream = tbox_gather_open(&sorter->held, &sorter->plan, TBOX_BY_PAIR)))
            return -1;
        sorter->plan.memory -= held_memory(sorter);
        run_t run = {RUN_IN_MEMORY, sorter->held.pair_sizes, .stream = sorter->held_stream};
        return insert_run(sorter, sorter->held_place, run);
    }
    if (sorter->held.count > 0 && spill(sorter) < 0)
        return -1;
    tbox_store_free(sorter->store);
    sorter->store = NULL;
    return 0;
}

/* How many more runs there are than can be merged at once. */
static size_t excess_runs(const tbox_sorter_t *sorter)
{
    return sorter->run_count - tbox_merge_width(sorter->runs, sorter->run_count, &sorter->plan);
}

/* Replaces runs from `first` on by one: as many as can be merged, but no more than need be, so that
 * one run too many does not double the work and the scratch space. */
static int merge_neighbours(tbox_sorter_t *sorter, size_t first)
{
    run_t *runs = sorter->runs + first, merged;
    size_t left = sorter->run_count - first, width = tbox_merge_width(runs, left, &sorter->plan);
    assert(width >= tbox_min(left, 2)); /* or the list would never get shorter */
    width = tbox_min(width, excess_runs(sorter) + 1);
    stream_t *stream = tbox_merge_open(runs, width, &sorter->plan, TBOX_BY_PAIR);
    if (tbox_run_write(&merged, &sorter->scratch, stream) < 0)
        return -1;
    count_spilled(sorter, &merged);
    for (size_t i = 0; i < width; i++) {
        pair_sizes_join(&merged.pair_sizes, runs[i].pair_sizes);
        tbox_run_discard(&runs[i]);
    }
    runs[0] = merged;
    memmove(runs + 1, runs + width, (left - width) * sizeof *runs);
    sorter->run_count -= width - 1;
    return 0;
}

/* Each pass writes new scratch files, and then closes those that it read. The last pass stops as
 * soon as the list is short enough, so some runs remain in the older files, which stay open. */
static int shorten_list(tbox_sorter_t *sorter)
{
    while (excess_runs(sorter) > 0) {
        sorter->older_scratch = sorter->scratch;
        sorter->scratch = (scratch_t){0};
        for (size_t first = 0; first < sorter->run_count; first++) {
            if (excess_runs(sorter) == 0)
                return 0;
            if (merge_neighbours(sorter, first) < 0)
                return -1;
        }
        tbox_scratch_close(&sorter->older_scratch);
    }
    return 0;
}

int tbox_sorter_finish(tbox_sorter_t *sorter, tbox_delivery_t delivery)
{
    tbox_store_trim(sorter->store);
    if (sorter->run_count == 0)
        sorter->output = tbox_gather_open(&sorter->held, &sorter->plan, delivery);
    else if (list_held(sorter) == 0 && shorten_list(sorter) == 0)
        sorter->output = tbox_merge_open(sorter->runs, sorter->run_count, &sorter->plan, delivery);
    return sorter->output != NULL ? 0 : -1;
}

int tbox_sorter_next_block(tbox_sorter_t *sorter, tbox_sorted_block_t *block)
{
    return sorter->output->next(sorter->output, block);
}

int tbox_sorter_take_block(tbox_sorter_t *sorter, tbox_buffer_t *bytes, size_t *count)
{
    tbox_sorted_block_t block;
    bytes->size = *count = 0;
    const int status = tbox_sorter_next_block(sorter, &block);
    if (status <= 0)
        return status;
    *count = block.count;
    if (block.buffer == NULL)
        return tbox_buffer_add(bytes, block.bytes) < 0 ? -1 : 1;
    tbox_buffer_swap(bytes, block.buffer);
    bytes->size = block.bytes.size;
    return 1;
}

void tbox_take_pair(tbox_slice_t *block, tbox_slice_t *key, tbox_slice_t *payload)
{
    const char *pair = block->data;
    const pair_header_t header = pair_header(pair);
    *key = (tbox_slice_t){pair + header.size, header.key_size};
    *payload = (tbox_slice_t){pair + header.size + header.key_size, header.payload_size};
    *block = tbox_slice_from(*block, header.size + header.key_size + header.payload_size);
}

int tbox_sorter_next(tbox_sorter_t *sorter, tbox_slice_t *key, tbox_slice_t *payload)
{
    if (sorter->unread.size == 0) {
        tbox_sorted_block_t block;
        int status = tbox_sorter_next_block(sorter, &block);
        if (status <= 0)
            return status;
        sorter->unread = block.bytes;
    }
    tbox_take_pair(&sorter->unread, key, payload);
    return 1;
}

void tbox_sorter_free(tbox_sorter_t *sorter)
{
    if (sorter == NULL)
        return;
    stream_free(sorter->output);
    stream_free(sorter->held_stream);
    tbox_scratch_close(&sorter->scratch);
    tbox_scratch_close(&sorter->older_scratch);
    tbox_store_free(sorter->store);
    pthread_mutex_destroy(&sorter->adding);
    free(sorter->held.batches);
    free(sorter->runs);
    free(sorter);
}
