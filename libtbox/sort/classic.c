/* The comparison sorts, made stable.
 *
 * The low 32 bits of each prefix are replaced by the entry's position. Two entries compare by the
 * high halves of their prefixes, then by their whole keys, and then by position. So no two are
 * equal, and even heap sort and quick sort leave equal keys in the order that they came: b a b is
 * sorted as b0 a1 b2, which can only give a1 b0 b2. */
#include "classic.h"

#include <assert.h>

#include "tbox/pipeline.h"

enum { FEW_ENTRIES = 12, SMALLEST_PART = 4096 };

#define POSITION_MASK ((uint64_t)CLASSIC_MOST_ENTRIES)

static inline bool precedes(entry_t a, entry_t b, size_t shared)
{
    if ((a.prefix ^ b.prefix) <= POSITION_MASK) {
        int order = pair_compare(a.pair, b.pair, shared);
        if (order != 0)
            return order < 0;
    }
    return a.prefix < b.prefix;
}

static void swap(entry_t *a, entry_t *b)
{
    entry_t held = *a;
    *a = *b;
    *b = held;
}

static void insert_across(entry_t entries[], size_t count, size_t gap, size_t shared)
{
    for (size_t i = gap; i < count; i++) {
        entry_t entry = entries[i];
        size_t at = i;
        for (; at >= gap && precedes(entry, entries[at - gap], shared); at -= gap)
            entries[at] = entries[at - gap];
        entries[at] = entry;
    }
}

static void insertion_sort(entry_t entries[], size_t count, size_t shared)
{
    insert_across(entries, count, 1, shared);
}

/* The gaps grow by 9/4, much as Tokuda's do. */
static void shell_sort(entry_t entries[], size_t count, size_t shared)
{
    size_t gaps[32] = {1, 4}, used = 2;
    for (; gaps[used - 1] < count; used++)
        gaps[used] = gaps[used - 1] * 9 / 4 + 1;
    while (used > 0)
        insert_across(entries, count, gaps[--used], shared);
}

static void sift_down(entry_t heap[], size_t count, size_t at, size_t shared)
{
    entry_t entry = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(heap[child], heap[child + 1], shared);
        if (precedes(heap[child], entry, shared))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

static void heap_sort(entry_t entries[], size_t count, size_t shared)
{
    for (size_t at = count / 2; at-- > 0;)
        sift_down(entries, count, at, shared);
    while (count-- > 1) {
        swap(&entries[0], &entries[count]);
        sift_down(entries, count, 0, shared);
    }
}

/* Partitions around the median of three, and returns where that ends up. */
static size_t partition(entry_t entries[], size_t count, size_t shared)
{
    entry_t *low = &entries[count / 4], *middle = &entries[count / 2], *high = middle + count / 4;
    if (precedes(*middle, *low, shared))
        swap(middle, low);
    if (precedes(*high, *middle, shared))
        middle = precedes(*high, *low, shared) ? low : high;
    swap(middle, &entries[count - 1]);

    entry_t pivot = entries[count - 1];
    size_t smaller = 0;
    for (size_t i = 0; i < count - 1; i++) {
        bool is_smaller = precedes(entries[i], pivot, shared);
        swap(&entries[i], &entries[smaller]);
        smaller += is_smaller;
    }
    swap(&entries[smaller], &entries[count - 1]);
    return smaller;
}

/* Input that defeats the choice of pivot for `levels` levels is finished by heap sort. */
static void quick_sort(entry_t entries[], size_t count, size_t shared, unsigned levels)
{
    if (count <= FEW_ENTRIES) {
        insertion_sort(entries, count, shared);
    } else if (levels == 0) {
        heap_sort(entries, count, shared);
    } else {
        size_t pivot = partition(entries, count, shared);
        quick_sort(entries, pivot, shared, levels - 1);
        quick_sort(entries + pivot + 1, count - pivot - 1, shared, levels - 1);
    }
}

/* Merges the first `half` entries with the rest. */
static void merge(entry_t entries[], entry_t spare[], size_t half, size_t count, size_t shared)
{
    if (half >= count || precedes(entries[half - 1], entries[half], shared))
        return;
    memcpy(spare, entries, half * sizeof *entries);
    size_t left = 0, right = half, merged = 0;
    while (left < half && right < count)
        entries[merged++] =
            precedes(entries[right], spare[left], shared) ? entries[right++] : spare[left++];
    memcpy(entries + merged, spare + left, (half - left) * sizeof *entries);
}

static void merge_sort(entry_t entries[], entry_t spare[], size_t count, size_t shared)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    merge_sort(entries, spare, half, shared);
    merge_sort(entries + half, spare, count - half, shared);
    merge(entries, spare, half, count, shared);
}

typedef struct {
    tbox_algorithm_t algorithm;
    entry_t *entries, *spare;
    size_t count, shared, part_size;
} job_t;

static int sort_part(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const job_t *job = context;
    assert(job->count <= POSITION_MASK);
    size_t first = index * job->part_size, count = tbox_min(job->part_size, job->count - first);
    entry_t *entries = job->entries + first;
    for (size_t i = 0; i < count; i++)
        entries[i].prefix = (entries[i].prefix & ~POSITION_MASK) | (first + i);

    if (job->algorithm == TBOX_INSERTION_SORT)
        insertion_sort(entries, count, job->shared);
    else if (job->algorithm == TBOX_SHELL_SORT)
        shell_sort(entries, count, job->shared);
    else if (job->algorithm == TBOX_HEAP_SORT)
        heap_sort(entries, count, job->shared);
    else if (job->algorithm == TBOX_QUICK_SORT)
        quick_sort(entries, count, job->shared, 2 * (64 - (unsigned)__builtin_clzll(count | 1)));
    else
        merge_sort(entries, job->spare + first, count, job->shared);
    return 0;
}

static int merge_halves(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const job_t *job = context;
    size_t first = index * job->part_size, count = tbox_min(job->part_size, job->count - first);
    merge(job->entries + first, job->spare + first, job->part_size / 2, count, job->shared);
    return 0;
}

void tbox_classic_sort(tbox_algorithm_t algorithm, entry_t entries[], entry_t spare[], size_t count,
                       size_t shared)
{
    sort_part(&(job_t){algorithm, entries, spare, count, shared, count}, 0, 0);
}

static size_t part_count(const job_t *job)
{
    return (job->count + job->part_size - 1) / job->part_size;
}

int tbox_classic_sort_parallel(tbox_algorithm_t algorithm, entry_t entries[], entry_t spare[],
                               size_t count, size_t shared, unsigned threads)
{
    size_t part_size = tbox_max(count / threads + 1, SMALLEST_PART);
    job_t job = {algorithm, entries, spare, count, shared, part_size};
    int status = tbox_parallel_for(part_count(&job), threads, sort_part, &job);
    while (status == 0 && job.part_size < count) {
        job.part_size *= 2;
        status = tbox_parallel_for(part_count(&job), threads, merge_halves, &job);
    }
    return status;
}
