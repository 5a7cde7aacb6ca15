/* Sorting the pairs that are held in memory.
 *
 * The pairs themselves do not move. Each gets a 16-byte entry, which has a prefix of its key and
 * its address, and the entries are sorted. The pairs are then gathered, that is, copied into
 * blocks in the order of their entries.
 *
 * Opening a stream only makes the entries and splits them into segments (radix.h). The rest is
 * done as blocks are asked for, so that it overlaps with the caller's writing them. Each task
 * sorts some segments ahead, and gathers entries that earlier tasks have sorted:
 *
 *     entries:  | gathered | sorted | being sorted | in unsorted segments |
 *                          ^        ^              ^
 *                 next_entry        sorted         next_segment
 *
 * A spill has no caller to keep in step with. Its entries are cut into shards, and each shard is
 * sorted, gathered and written by one thread. */
#include "gather.h"

#include <assert.h>

#include "classic.h"
#include "radix.h"
#include "tbox/memory.h"

enum { PREFETCH_DISTANCE = 40 };

typedef struct {
    size_t first_segment, end_segment; /* to sort */
    size_t next, end;                  /* entries to copy */
    tbox_buffer_t buffer;
    tbox_sorted_block_t block;
} task_t;

typedef struct {
    stream_t stream;
    const held_t *held;
    tbox_delivery_t delivery;
    tbox_region_t arrays;
    radix_t radix;

    tbox_pipeline_t *pipeline;
    size_t depth, submitted, block_size;
    size_t step;         /* how many entries are expected to fill a block */
    size_t next_segment; /* the first that no task has */
    size_t next_entry;   /* the first that no task has */
    size_t sorted;       /* entries before this one are known to be in place */
    task_t *delivering;
    const shards_t *shards;
    task_t tasks[];
} gather_t;

static int start_sorting(gather_t *gather, const tbox_sort_plan_t *plan)
{
    const held_t *held = gather->held;
    survey_t survey = {0};
    for (size_t i = 0; i < held->batch_count; i++)
        tbox_survey_join(&survey, &held->batches[i]->survey);
    extractor_t extractor;
    tbox_extractor_make(&extractor, &survey, 0);

    assert(held->count <= CLASSIC_MOST_ENTRIES);
    if (tbox_region_reserve(&gather->arrays, held->count * GATHER_BYTES_FOR_A_PAIR) < 0)
        return -1;
    entry_t *entries = (entry_t *)gather->arrays.data, *spare = entries + held->count;
    gather->radix = (radix_t){entries, spare, held->count, .threads = plan->threads};
    if (plan->algorithm == TBOX_RADIX_SORT)
        return tbox_radix_split(&gather->radix, held, &extractor);
    if (tbox_radix_list(&gather->radix, held, &extractor) < 0)
        return -1;
    return tbox_classic_sort_parallel(plan->algorithm, entries, spare, held->count, 0,
                                      plan->threads);
}

/* A pair's size is in its first bytes. So this prefetches the start of a pair far ahead, and the
 * end of a nearer one, whose start is cached by now. The lines go to the outer caches, which can
 * have more misses outstanding than the first. */
TBOX_PREFETCHER void prefetch_pairs(const entry_t *entry)
{
    const char *far = entry[PREFETCH_DISTANCE].pair, *near = entry[PREFETCH_DISTANCE / 2].pair;
    __builtin_prefetch(far, 0, 1);
    __builtin_prefetch(far + TBOX_CACHE_LINE, 0, 1);
    size_t last = pair_size(near) - 1;
    __builtin_prefetch(near + tbox_min(last, 2 * TBOX_CACHE_LINE), 0, 1);
    __builtin_prefetch(near + last, 0, 1);
}

/* Makes a block of as many of the task's pairs as fit. A pair that is too large for any block is
 * delivered alone, without being copied. */
static int fill_block(const gather_t *gather, task_t *task)
{
    task->block.count = 0;
    if (task->next == task->end)
        return 0;
    size_t room = tbox_min(2 * gather->block_size, gather->held->size);
    if (tbox_buffer_reserve(&task->buffer, room) < 0)
        return -1;

    const tbox_delivery_t delivery = gather->delivery;
    const entry_t *first = gather->radix.entries + task->next, *entry = first;
    const entry_t *end = gather->radix.entries + task->end;
    char *block = task->buffer.data;
    size_t size = 0;
    for (; entry < end; entry++) {
        if (end - entry > PREFETCH_DISTANCE)
            prefetch_pairs(entry);
        tbox_slice_t bytes = pair_delivered(entry->pair, delivery);
        if (bytes.size > room - size)
            break;
        memcpy(block + size, bytes.data, bytes.size);
        size += bytes.size;
    }
    if (entry > first)
        task->block = (tbox_sorted_block_t){{block, size}, (size_t)(entry - first), &task->buffer};
    else
        task->block = (tbox_sorted_block_t){pair_delivered(first->pair, delivery), 1, NULL};
    task->next += task->block.count;
    return 0;
}

static int run_task(void *context, void *item, unsigned worker)
{
    const gather_t *gather = context;
    task_t *task = item;
    for (size_t i = task->first_segment; i < task->end_segment; i++)
        tbox_radix_finish(&gather->radix, &gather->radix.segments[i], worker);
    return fill_block(gather, task);
}

static size_t entries_before(const radix_t *radix, size_t segment)
{
    return segment < radix->segment_count ? radix->segments[segment].first : radix->count;
}

/* False if there is nothing to do until more tasks have been collected. */
static bool submit_task(gather_t *gather)
{
    const radix_t *radix = &gather->radix;
    assert(gather->next_entry <= gather->sorted);
    assert(gather->sorted <= entries_before(radix, gather->next_segment));
    size_t end = tbox_min(gather->next_entry + gather->step, gather->sorted);
    size_t goal = tbox_min(entries_before(radix, gather->next_segment) + 2 * gather->step,
                           end + (gather->depth + 1) * gather->step);
    size_t end_segment = gather->next_segment;
    while (end_segment < radix->segment_count && radix->segments[end_segment].first < goal)
        end_segment++;
    if (end == gather->next_entry && end_segment == gather->next_segment)
        return false;

    task_t *task = &gather->tasks[gather->submitted++ % gather->depth];
    task->first_segment = gather->next_segment;
    task->end_segment = gather->next_segment = end_segment;
    task->next = gather->next_entry;
    task->end = gather->next_entry = end;
    tbox_pipeline_submit(gather->pipeline, task);
    return true;
}

/* The size of pairs may change along the order, so the step is estimated from the last block. */
static void set_step(gather_t *gather, size_t size, size_t count)
{
    gather->step = gather->block_size / (size / tbox_max(count, 1) + 1) + 1;
}

static int next_block(stream_t *stream, tbox_sorted_block_t *block)
{
    gather_t *gather = (gather_t *)stream;
    task_t *task = gather->delivering;
    if (task != NULL && fill_block(gather, task) < 0)
        return -1;
    while (task == NULL || task->block.count == 0) {
        while (tbox_pipeline_pending(gather->pipeline) < gather->depth && submit_task(gather))
            continue;
        if (tbox_pipeline_pending(gather->pipeline) == 0)
            return 0;
        if ((task = gather->delivering = tbox_pipeline_collect(gather->pipeline)) == NULL)
            return -1;
        gather->sorted = entries_before(&gather->radix, task->end_segment);
    }
    *block = task->block;
    set_step(gather, block->bytes.size, block->count);
    return 1;
}

static void free_gather(stream_t *stream)
{
    gather_t *gather = (gather_t *)stream;
    tbox_pipeline_free(gather->pipeline);
    for (size_t i = 0; i < gather->depth; i++)
        tbox_buffer_free(&gather->tasks[i].buffer);
    free(gather->radix.segments);
    tbox_region_free(&gather->arrays);
    free(gather);
}

stream_t *tbox_gather_open(const held_t *held, const tbox_sort_plan_t *plan,
                           tbox_delivery_t delivery)
{
    size_t depth = tbox_pipeline_depth(plan->threads);
    gather_t *gather = tbox_new(1, sizeof *gather + depth * sizeof(task_t));
    if (gather == NULL)
        return NULL;
    gather->stream = (stream_t){next_block, free_gather};
    gather->held = held;
    gather->delivery = delivery;
    gather->depth = depth;
    gather->block_size = stream_block_size(plan);
    set_step(gather, held->size, held->count);

    const tbox_stage_t stage = {.run = run_task, .context = gather};
    gather->pipeline = tbox_pipeline_new(&stage, 1, depth, plan->threads);
    if (gather->pipeline == NULL || start_sorting(gather, plan) < 0) {
        free_gather(&gather->stream);
        return NULL;
    }
    gather->sorted = entries_before(&gather->radix, 0);
    return &gather->stream;
}

/* Gives each shard's task about the same number of entries, without cutting a segment. */
static void share_out(gather_t *gather, size_t shard_count)
{
    const radix_t *radix = &gather->radix;
    assert(shard_count <= gather->depth);
    size_t entry = 0, segment = 0;
    for (size_t shard = 0; shard < shard_count; shard++) {
        task_t *task = &gather->tasks[shard];
        task->next = entry;
        task->first_segment = segment;
        entry = tbox_max(entry, radix->count * (shard + 1) / shard_count);
        for (; entries_before(radix, segment) < entry; segment++)
            entry =
                tbox_max(entry, radix->segments[segment].first + radix->segments[segment].count);
        task->end = entry;
        task->end_segment = segment;
    }
    assert(entry == radix->count && segment == radix->segment_count);
}

static int write_shard(void *context, size_t shard, unsigned worker)
{
    gather_t *gather = context;
    const radix_t *radix = &gather->radix;
    task_t *task = &gather->tasks[shard];
    for (size_t i = task->first_segment; i < task->end_segment; i++)
        tbox_radix_finish(radix, &radix->segments[i], worker);
    while (task->next < task->end)
        if (fill_block(gather, task) < 0 ||
            gather->shards->write(gather->shards->context, shard, task->block.bytes) < 0)
            return -1;
    return 0;
}

int tbox_gather_into(const held_t *held, const tbox_sort_plan_t *plan, const shards_t *shards)
{
    gather_t *gather = (gather_t *)tbox_gather_open(held, plan, TBOX_BY_PAIR);
    if (gather == NULL)
        return -1;
    gather->shards = shards;
    gather->block_size /= 2; /* a block has room for twice this, and a shard fills it */
    share_out(gather, shards->count);
    int status = tbox_parallel_for(shards->count, plan->threads, write_shard, gather);
    free_gather(&gather->stream);
    return status;
}
