/* Matching the partitions of a spilled join, and handing out what is found.
 *
 * Neighbouring partitions are taken together, in ranges that suit the cache, and each range is one
 * thread's task. It indexes the range's join records, and looks up all its input records.
 *
 * A partition that is too large for that may fit once its redundant records are dropped. If not, it
 * is divided, and its own partitions are matched in the same way. But one that is far larger than
 * the mean has a few huge keys, which nothing would divide; it is left to slabs.c. */
#include "candidates.h"

#include "flow/spill.h"
#include "groups.h"
#include "prober.h"
#include "slabs.h"

/* An index of about this cost stays in the processor's cache. */
enum { BEST_COST = 4 << 20 };

/* What a thread takes beside its index. */
enum { WORKER_MEMORY = 1 << 20 };

/* An index may cost so much however small the memory is, rather than be divided. */
enum { LEAST_ROOM = 128 << 10 };

typedef struct {
    partition_range_t range;
    bool is_too_large; /* as it is estimated, and then as it proves */
    bool is_skewed;    /* it costs more than two partitions do on average */
} task_t;

typedef struct {
    const join_t *join;
    partitions_t *sides;
    uint64_t *marks;
    tbox_sorter_t *sorter;
    task_t *tasks;
    size_t task_count, task_capacity;
    atomic_size_t tasks_left[MOST_PARTITION_FILES];
    size_t most_cost; /* of an index */
    prober_t **probers;
} search_t;

/* Whether the records that can be dropped are known as they are read. */
static bool can_shrink(const join_t *join)
{
    return may_be_redundant(join) && join->needed != FLOW_LAST_MATCH &&
           join->plan.search == FLOW_NO_SEARCH;
}

static int drop_redundant(const join_t *join, seen_t *seen, tbox_buffer_t *bytes)
{
    const char *at = bytes->data, *const end = at + bytes->size;
    int status = 0;
    bytes->size = 0;
    while (at < end && status >= 0) {
        const char *start = at;
        const spilled_entry_t entry = take_spilled(&at);
        if ((status = flow_is_redundant(join, seen, entry.key, entry.rest.data)) != 0)
            continue;
        memmove(bytes->data + bytes->size, start, (size_t)(at - start));
        bytes->size += (size_t)(at - start);
    }
    return status < 0 ? -1 : 0;
}

/* Returns 1 having built the index, 0 if the records do not fit, or -1. */
static int load(const search_t *search, prober_t *prober, task_t task)
{
    const partitions_t *side = &search->sides[SIDE];
    tbox_buffer_t bytes = {0};
    seen_t seen = {0};
    const size_t most = tbox_max(search->most_cost, task.is_skewed ? 0 : LEAST_ROOM);
    int status = 1;
    flow_index_clear(&prober->index);
    for (size_t section = 0; section < side->section_count && status > 0; section++) {
        if (flow_partitions_read(side, section, task.range, &bytes) < 0 ||
            (task.is_too_large && drop_redundant(search->join, &seen, &bytes) < 0) ||
            flow_partitions_restore(tbox_buffer_slice(&bytes), &prober->index.entries) < 0)
            status = -1;
        else
            status = prober_cost(prober) <= most;
    }
    tbox_buffer_free(&bytes);
    flow_seen_free(&seen);
    return status > 0 && flow_index_build(&prober->index, 1) < 0 ? -1 : status;
}

static int add_probe(void *context, spilled_entry_t probe)
{
    prober_t *prober = context;
    if (flow_prober_add(prober, probe, 0) < 0)
        return -1;
    return prober->count < MOST_PROBES && prober->size < ROUND_SIZE / 4 ? 0
                                                                        : flow_prober_run(prober);
}

static void end_task(search_t *search, task_t *task)
{
    const size_t file = file_of_partition(search->sides, task->range.first);
    task->is_too_large = false;
    if (--search->tasks_left[file] == 0) {
        flow_partitions_close(&search->sides[SIDE], file);
        flow_partitions_close(&search->sides[INPUT], file);
    }
}

static int run_task(void *context, size_t index, unsigned worker)
{
    search_t *search = context;
    task_t *task = &search->tasks[index];
    prober_t **prober = &search->probers[worker];
    if (task->is_too_large && !can_shrink(search->join))
        return 0;
    if (*prober == NULL &&
        !(*prober = flow_prober_new(search->join, search->marks, search->sorter, worker)))
        return -1;
    const int status = load(search, *prober, *task);
    if ((task->is_too_large = status <= 0))
        return status;
    const partition_list_t list = {search->sides, &task->range, 1};
    if ((*prober)->index.entries.count > 0 &&
        (flow_partitions_visit(&list, INPUT, false, add_probe, *prober) < 0 ||
         flow_prober_run(*prober) < 0))
        return -1;
    end_task(search, task);
    return tbox_feed_flush(&(*prober)->feed);
}

static uint64_t spilled_bytes(const partitions_t *partitions, size_t first, size_t end)
{
    uint64_t size = 0;
    for (size_t section = 0; section < partitions->section_count; section++)
        size += range_size(partitions, section, (partition_range_t){first, end});
    return size;
}

static size_t room_for_index(size_t memory)
{
    return tbox_max(memory - tbox_min(WORKER_MEMORY, memory / 2), 1);
}

static int add_task(search_t *search, task_t task)
{
    if (TBOX_RESERVE(search->tasks, search->task_capacity, search->task_count + 1) < 0)
        return -1;
    search->tasks[search->task_count++] = task;
    search->tasks_left[file_of_partition(search->sides, task.range.first)]++;
    return 0;
}

/* Returns about the cost of the largest task, or -1. */
static ssize_t plan_tasks(search_t *search, size_t memory)
{
    const partitions_t *side = &search->sides[SIDE];
    const double total = (double)flow_index_cost(search->join, side->size, side->entry_count);
    const double cost_of_a_byte = total / (double)spilled_bytes(side, 0, side->count);
    const size_t room = room_for_index(memory) / 4 * 3 + 1;
    const size_t best = tbox_min(BEST_COST, memory / flow_threads(search->join->step->run) / 2);
    size_t largest = 0;
    for (size_t first = 0, end; first < side->count; first = end) {
        size_t cost = 0;
        for (end = first;
             end < side->count && file_of_partition(side, end) == file_of_partition(side, first);
             end++) {
            const size_t more =
                (size_t)((double)spilled_bytes(side, end, end + 1) * cost_of_a_byte);
            if (end > first && cost + more > tbox_min(best, room))
                break;
            cost += more;
        }
        if (cost == 0 || spilled_bytes(&search->sides[INPUT], first, end) == 0)
            continue;
        const bool is_skewed = (double)cost > 2 * total / (double)side->count;
        const bool is_too_large = cost > tbox_max(room, is_skewed ? 0 : LEAST_ROOM / 4 * 3);
        if (add_task(search, (task_t){{first, end}, is_too_large, is_skewed}) < 0)
            return -1;
        largest = tbox_max(largest, is_too_large ? 0 : tbox_min(cost, room));
    }
    return (ssize_t)largest;
}

/* It uses fewer threads, if that lets each hold its index. */
static int run_tasks(search_t *search, size_t memory)
{
    const ssize_t largest = plan_tasks(search, memory);
    if (largest < 0)
        return -1;
    const size_t fitting = memory / ((size_t)largest / 3 * 4 + WORKER_MEMORY);
    const unsigned threads =
        (unsigned)tbox_max(tbox_min(fitting, flow_threads(search->join->step->run)), 1);
    search->most_cost = room_for_index(memory / threads);
    if ((search->probers = tbox_new(threads, sizeof(prober_t *))) == NULL)
        return -1;
    const int status = tbox_parallel_for(search->task_count, threads, run_task, search);
    for (size_t i = 0; i < threads; i++)
        flow_prober_free(search->probers[i]);
    free(search->probers);
    return status;
}

static int match_in_slabs(const search_t *search, size_t memory)
{
    partition_range_t *ranges = tbox_new(search->task_count + 1, sizeof *ranges);
    if (ranges == NULL)
        return -1;
    partition_list_t list = {search->sides, ranges, 0};
    for (size_t i = 0; i < search->task_count; i++)
        if (search->tasks[i].is_too_large)
            ranges[list.count++] = search->tasks[i].range;
    const int status = list.count > 0 ? flow_match_in_slabs(search->join, &list, search->marks,
                                                            search->sorter, memory)
                                      : 0;
    free(ranges);
    return status;
}

static int match_partitions(search_t *search, size_t memory);

static int divide_and_match(search_t *search, task_t *task, size_t memory)
{
    partitions_t sides[2] = {0};
    search_t finer = {search->join, sides, search->marks, .sorter = search->sorter};
    const bool is_divided =
        flow_partitions_divide(&search->sides[SIDE], task->range, &sides[SIDE]) == 0 &&
        flow_partitions_divide(&search->sides[INPUT], task->range, &sides[INPUT]) == 0;
    end_task(search, task);
    const int status = is_divided ? match_partitions(&finer, memory) : -1;
    flow_partitions_free(&sides[SIDE]);
    flow_partitions_free(&sides[INPUT]);
    return status;
}

static int match_partitions(search_t *search, size_t memory)
{
    flow_partitions_coarsen(&search->sides[SIDE], search->sides[INPUT].count);
    flow_partitions_coarsen(&search->sides[INPUT], search->sides[SIDE].count);
    int status = run_tasks(search, memory);
    for (size_t i = 0; i < search->task_count && status == 0; i++)
        if (search->tasks[i].is_too_large && !search->tasks[i].is_skewed)
            status = divide_and_match(search, &search->tasks[i], memory);
    if (status == 0)
        status = match_in_slabs(search, memory);
    free(search->tasks);
    return status;
}

int flow_candidates_search(candidates_t *candidates, partitions_t sides[2], uint64_t marks[],
                           size_t memory)
{
    const join_t *join = candidates->join;
    search_t search = {join, sides, marks, .sorter = flow_sorter_new(join->step, memory / 2)};
    if ((candidates->sorter = search.sorter) == NULL)
        return -1;
    const int status = match_partitions(&search, memory / 2);
    flow_partitions_free(&sides[SIDE]);
    flow_partitions_free(&sides[INPUT]);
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

/* Moves the next candidate to the round, unless its input record has had all that it needs. */
static inline int take_candidate(candidates_t *candidates, round_t *round)
{
    const join_t *join = candidates->join;
    const char *from = candidates->rest.data + NUMBER_SIZE;
    const size_t size = held_size(join, from);
    candidates->rest = tbox_slice_from(candidates->rest, NUMBER_SIZE + size);
    if (candidates->taken++ >= most_matches(join->needed))
        return 0;
    char *record = round_take(round, size);
    if (record == NULL)
        return -1;
    tbox_padded_copy(record, from, size);
    return records_add(&candidates->records, record);
}

int flow_candidates_find(candidates_t *candidates, uint64_t number, size_t count, round_t *round)
{
    while (round->end < count && round->taken < ROUND_SIZE) {
        int status;
        while ((status = has_candidate(candidates, number + round->end)) > 0 &&
               round->taken < ROUND_SIZE)
            if (take_candidate(candidates, round) < 0)
                return -1;
        if (status < 0 || round_add(round, &candidates->records) < 0)
            return -1;
        if (!(round->is_open = status > 0))
            candidates->taken = 0;
    }
    return 0;
}

void flow_candidates_free(candidates_t *candidates)
{
    if (candidates->sorter != NULL)
        flow_sorter_free(candidates->join->step, candidates->sorter);
    free(candidates->records.items);
    *candidates = (candidates_t){.join = candidates->join};
}
