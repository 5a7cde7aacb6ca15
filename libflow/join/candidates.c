/* Neighbouring partitions are taken together, in ranges of about a chunk, and each range is one
 * thread's task. It indexes a chunk of the range's join records, looks up all the range's input
 * records, and goes on to the next chunk. There is only one chunk unless keys are badly skewed.
 *
 * A candidate is an input record's number and a held record. Its key in the sorter is the number;
 * and then, where only the nearest bound matches, the bound inverted, so that the best of all the
 * chunks comes first. The sorter is stable, so the rest of the order is the join side's. */
#include "candidates.h"

#include "flow/spill.h"
#include "index.h"

/* A chunk of about this cost stays in the processor's cache. */
enum { BEST_CHUNK_COST = 4 << 20 };

enum { MOST_PROBES = 2048 };

/* What a thread takes beside its chunk. */
enum { WORKER_MEMORY = 1 << 20 };

typedef struct {
    index_t index;
    tbox_buffer_t spilled; /* a section's entries in the range, of either side */
    join_keys_t keys;
    uint64_t numbers[MOST_PROBES];
    tbox_stack_t stack;
    records_t spare;
    tbox_buffer_t candidate;
    tbox_feed_t feed;
} worker_t;

typedef struct {
    const join_t *join;
    partitions_t *side, *input;
    atomic_size_t ranges_left[PARTITION_FILES];
    partition_range_t *ranges;
    size_t range_count, chunk_cost;
    worker_t *workers;
    tbox_sorter_t *sorter;
} search_t;

static inline int add_candidate(const join_t *join, worker_t *worker, uint64_t number,
                                const char *record)
{
    const size_t size = held_size(join, record);
    const tbox_slice_t bound =
        seeks_nearest(&join->plan) ? flow_flat_value(record, join->bounds_at) : (tbox_slice_t){0};
    const size_t payload_size = NUMBER_SIZE + size, key_size = NUMBER_SIZE + bound.size;
    if (tbox_buffer_reserve(&worker->candidate, payload_size + key_size) < 0)
        return -1;
    char *payload = worker->candidate.data, *key = payload + payload_size;
    tbox_store_word(payload, number);
    tbox_padded_copy(payload + NUMBER_SIZE, record, size);
    tbox_store_word(key, __builtin_bswap64(number << (64 - 8 * NUMBER_SIZE)));
    for (size_t at = 0; at < bound.size; at += 8)
        tbox_store_word(key + NUMBER_SIZE + at, ~tbox_load_word(bound.data + at));
    return tbox_feed_add(&worker->feed, (tbox_slice_t){key, key_size},
                         (tbox_slice_t){payload, payload_size});
}

static int look_up(const join_t *join, worker_t *worker, size_t count)
{
    round_t round = {0};
    while (round.end < count) {
        tbox_stack_pop_to(&worker->stack, (tbox_mark_t){0});
        if (round_start(&round, &worker->stack, count, true) < 0 ||
            flow_index_find(&worker->index, &worker->keys, count, &round, &worker->spare) < 0)
            return -1;
        for (size_t i = round.first; i < round.end; i++) {
            const char *const *more = round.matches[i].more;
            for (const char *record = round.matches[i].first; record != NULL;
                 record = more != NULL ? *more++ : NULL)
                if (add_candidate(join, worker, worker->numbers[i], record) < 0)
                    return -1;
        }
    }
    return 0;
}

static inline int put_key(dfile_keys_t *keys, size_t position, tbox_slice_t key)
{
    keys->bytes.size = keys->offsets[position];
    if (tbox_buffer_reserve(&keys->bytes, key.size) < 0)
        return -1;
    tbox_padded_copy(keys->bytes.data + keys->bytes.size, key.data, key.size);
    keys->offsets[position + 1] = (uint32_t)(keys->bytes.size + key.size);
    return 0;
}

static int probe_section(const search_t *search, worker_t *worker, size_t section,
                         partition_range_t range)
{
    if (flow_partitions_read(search->input, section, range, &worker->spilled) < 0)
        return -1;
    size_t count = 0;
    for (const char *at = worker->spilled.data, *end = at + worker->spilled.size; at < end;) {
        const spilled_entry_t entry = take_spilled(&at);
        worker->numbers[count] = entry.word;
        if (put_key(&worker->keys.own, count, entry.key) < 0 ||
            (entry.rest.size > 0 && put_key(&worker->keys.values[0], count, entry.rest) < 0))
            return -1;
        if (++count < MOST_PROBES)
            continue;
        if (look_up(search->join, worker, count) < 0)
            return -1;
        count = 0;
    }
    return look_up(search->join, worker, count);
}

/* Reads sections, from *section on, until the chunk is full. */
static int load_chunk(const search_t *search, worker_t *worker, partition_range_t range,
                      size_t *section)
{
    const partitions_t *side = search->side;
    index_t *index = &worker->index;
    entries_t *entries = &index->entries;
    flow_index_clear(index);
    while (*section < side->section_count &&
           flow_index_cost(search->join, entries->table.entries_size, entries->count) <
               search->chunk_cost) {
        if (flow_partitions_read(side, (*section)++, range, &worker->spilled) < 0 ||
            flow_partitions_restore(tbox_buffer_slice(&worker->spilled), entries) < 0)
            return -1;
    }
    return flow_index_build(index, 1);
}

static int equip(const search_t *search, worker_t *worker, unsigned number)
{
    worker->feed = (tbox_feed_t){search->sorter, .worker = number};
    worker->index = (index_t){search->join, .entries.section_size = SIZE_MAX};
    worker->keys.keys = &worker->keys.own;
    worker->keys.own.offsets = tbox_new(MOST_PROBES + 1, sizeof(uint32_t));
    worker->keys.values[0].offsets = tbox_new(MOST_PROBES + 1, sizeof(uint32_t));
    return worker->keys.own.offsets != NULL && worker->keys.values[0].offsets != NULL ? 0 : -1;
}

static int search_range(void *context, size_t task, unsigned number)
{
    search_t *search = context;
    worker_t *worker = &search->workers[number];
    const partition_range_t range = search->ranges[task];
    if (worker->index.join == NULL && equip(search, worker, number) < 0)
        return -1;
    for (size_t section = 0; section < search->side->section_count;) {
        if (load_chunk(search, worker, range, &section) < 0)
            return -1;
        for (size_t i = 0; i < search->input->section_count && worker->index.entries.count > 0; i++)
            if (probe_section(search, worker, i, range) < 0)
                return -1;
    }
    const size_t file = file_of_partition(search->side, range.first);
    if (--search->ranges_left[file] == 0) {
        flow_partitions_close(search->side, file);
        flow_partitions_close(search->input, file);
    }
    return tbox_feed_flush(&worker->feed);
}

/* Returns how many threads to use: fewer, if that lets each hold its partition in one chunk. */
static unsigned plan_ranges(search_t *search, size_t memory)
{
    const partitions_t *side = search->side;
    uint64_t spilled = 0;
    for (size_t i = 0; i < PARTITION_FILES; i++)
        spilled += side->files[i].size;
    const double cost_of_a_byte =
        (double)flow_index_cost(search->join, side->size, side->entry_count) / (double)spilled;
    const unsigned most = flow_threads(search->join->step->run);
    const double best = (double)tbox_min(BEST_CHUNK_COST, memory / most / 2);
    double cost = 0, largest = 0;
    for (size_t partition = 0, first = 0; partition < side->count; partition++) {
        uint64_t size = 0;
        for (size_t section = 0; section < side->section_count; section++)
            size += range_size(side, section, (partition_range_t){partition, partition + 1});
        if (file_of_partition(side, partition) != file_of_partition(side, first) ||
            (cost > 0 && cost + (double)size * cost_of_a_byte > best)) {
            first = partition;
            cost = 0;
            search->range_count++;
        }
        cost += (double)size * cost_of_a_byte;
        largest = cost > largest ? cost : largest;
        search->ranges[search->range_count] = (partition_range_t){first, partition + 1};
    }
    search->range_count++;
    for (size_t i = 0; i < search->range_count; i++)
        search->ranges_left[file_of_partition(side, search->ranges[i].first)]++;
    const size_t fitting = memory / ((size_t)largest + WORKER_MEMORY);
    const unsigned threads = (unsigned)tbox_max(tbox_min(fitting, most), 1);
    search->chunk_cost =
        tbox_max(memory / threads - tbox_min(WORKER_MEMORY, memory / threads / 2), 1);
    return threads;
}

static void free_worker(worker_t *worker)
{
    flow_index_free(&worker->index);
    flow_join_keys_free(&worker->keys);
    tbox_buffer_free(&worker->spilled);
    tbox_buffer_free(&worker->candidate);
    (void)tbox_feed_end(&worker->feed, -1); /* each task has flushed it, or failed */
    tbox_stack_free(&worker->stack);
    free(worker->spare.items);
}

int flow_candidates_search(candidates_t *candidates, partitions_t *side, partitions_t *input,
                           size_t memory)
{
    const join_t *join = candidates->join;
    search_t search = {join, side, .input = input};
    if ((search.sorter = candidates->sorter = flow_sorter_new(join->step, memory / 2)) == NULL ||
        (search.ranges = tbox_new(side->count, sizeof *search.ranges)) == NULL)
        return -1;
    const unsigned threads = plan_ranges(&search, memory / 2);
    search.workers = tbox_new(threads, sizeof *search.workers);
    const int status = search.workers != NULL
                           ? tbox_parallel_for(search.range_count, threads, search_range, &search)
                           : -1;
    for (size_t i = 0; search.workers != NULL && i < threads; i++)
        free_worker(&search.workers[i]);
    free(search.workers);
    free(search.ranges);
    return status < 0 ? -1 : tbox_sorter_finish(search.sorter, TBOX_BY_BLOCK);
}

/* Returns 1 if the next candidate is for this input record, 0 if not, or -1. */
static inline int has_candidate(candidates_t *candidates, uint64_t number)
{
    while (candidates->rest.size == 0) {
        tbox_sorted_block_t block;
        const int status =
            candidates->has_ended ? 0 : tbox_sorter_next_block(candidates->sorter, &block);
        if ((candidates->has_ended = status <= 0))
            return status;
        candidates->rest = block.bytes;
    }
    return (tbox_load_word(candidates->rest.data) & tbox_first_bytes(NUMBER_SIZE)) == number;
}

/* Moves the next candidate to the round, and lists it unless an earlier one had a nearer bound. */
static inline int take_candidate(candidates_t *candidates, bool is_first, round_t *round)
{
    const join_t *join = candidates->join;
    const char *from = candidates->rest.data + NUMBER_SIZE;
    const size_t size = held_size(join, from);
    char *record = round_take(round, size);
    if (record == NULL)
        return -1;
    tbox_padded_copy(record, from, size);
    candidates->rest = tbox_slice_from(candidates->rest, NUMBER_SIZE + size);
    if (seeks_nearest(&join->plan)) {
        const tbox_slice_t bound = flow_flat_value(record, join->bounds_at);
        if (is_first) {
            candidates->bound.size = 0;
            if (tbox_buffer_add(&candidates->bound, bound) < 0)
                return -1;
        } else if (!tbox_padded_equal(bound, tbox_buffer_slice(&candidates->bound))) {
            return 0;
        }
    }
    return records_add(&candidates->records, record);
}

int flow_candidates_find(candidates_t *candidates, uint64_t number, size_t count, bool is_open,
                         round_t *round)
{
    for (; round->end < count && round->taken < ROUND_SIZE; is_open = false) {
        int status;
        for (bool is_first = !is_open;
             (status = has_candidate(candidates, number + round->end)) > 0 &&
             round->taken < ROUND_SIZE;
             is_first = false)
            if (take_candidate(candidates, is_first, round) < 0)
                return -1;
        if (status < 0 || round_add(round, &candidates->records, FLOW_EVERY_MATCH) < 0)
            return -1;
        round->is_open = status > 0;
    }
    return 0;
}

void flow_candidates_free(candidates_t *candidates)
{
    if (candidates->sorter != NULL)
        flow_sorter_free(candidates->join->step, candidates->sorter);
    tbox_buffer_free(&candidates->bound);
    free(candidates->records.items);
    *candidates = (candidates_t){.join = candidates->join};
}
