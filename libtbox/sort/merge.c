/* Merging sorted runs on many threads.
 *
 * Two pages of each run are in memory. The caller's thread cuts the pages into slices, such that
 * every key of one slice precedes every key of the next. Each slice is then merged on its own
 * (tournament.c), by any thread, and the results are delivered in order.
 *
 * To cut a slice, it looks a step ahead in every run, and takes the lowest key seen there as the
 * bound. A binary search finds what each run has up to the bound. With a step of two pairs:
 *
 *     run 0:  1  4 (7) 9        The lowest key in brackets is 5, so the slice is
 *     run 1:  2  3 (5) 8        1 4 from run 0 and 2 3 5 from run 1. Nothing that is
 *     run 2:  6  6 (8) 9        still unread can precede it.
 *
 * Keys equal to the bound are taken from the runs before the bound's own, and left in those after
 * it, which keeps the merge stable. The merging tasks also read each run's next page in advance.
 *
 * A cut costs a search in every run, so slices must not shrink with the pages as the runs grow in
 * number. A slice therefore goes on into a run's second page. And a run that is used faster than
 * the rest, as one from an earlier pass is, gets longer pages. */
#include "merge.h"

#include <assert.h>

#include "tournament.h"

enum {
    SMALLEST_PAGE = 4 << 10,
    GOOD_PAGE = 32 << 10,
    LARGEST_PAGE = 512 << 10,
    GOOD_TAKE = 2 << 10, /* what a slice has of each run */
    LEAST_DEPTH = 2,
    LEAST_MEMORY = 768 << 10, /* is taken however little is given, or the passes would be many */
    MOST_WIDTH = TOURNAMENT_MOST_CURSORS / 2, /* a slice has a cursor for each page */
};

typedef struct input {
    run_t *run;
    page_t *page;      /* NULL before the first and after the last */
    size_t next;       /* the first pair that is in no slice; the numbers go on into `ahead` */
    size_t cut;        /* the first that is not in the slice being planned */
    page_t *ahead;     /* the page after, once asked for; empty at the end */
    size_t ahead_size; /* what was asked for */
    size_t extra;      /* by which its pages are to be longer than the merge's */
    bool awaited;      /* the task that reads `ahead` has not been collected */
    struct input *also_read; /* the next in a task's `to_read` */
} input_t;

typedef struct {
    input_t *to_read; /* a list of the inputs whose next page this task reads */
    cursor_t *cursors;
    size_t cursor_count, pair_count, size;
    page_t *spent; /* pages that no later slice has a part of */
    tbox_buffer_t merged;
} task_t;

typedef struct {
    stream_t stream;
    tbox_delivery_t delivery;
    input_t *inputs;
    size_t input_count; /* those opened */
    page_t *idle;
    size_t page_size, block_size;
    size_t spare; /* what is left to lengthen pages by */
    size_t step;  /* in bytes */

    tbox_pipeline_t *pipeline;
    size_t depth, submitted, pending_size;
    task_t tasks[]; /* those pending, and the one whose block the caller has */
} merge_t;

/* A run has two pages. Each has a list of its pairs, which grows by half at a time. */
static size_t run_memory(const run_t *run, size_t page_size)
{
    if (run->kind == RUN_FROM_SOURCE)
        return run->source.memory + 2 * LARGEST_PAGE;
    const size_t most_pairs = page_size / tbox_max(run->pair_sizes.smallest, PAIR_SHORT_HEADER);
    return 2 * page_size + 3 * most_pairs * sizeof(char *) + 3 * run->pair_sizes.largest;
}

/* What is left for the runs, after the pending tasks' blocks and spent pages, and longer pages. */
static size_t memory_for_runs(const tbox_sort_plan_t *plan)
{
    return plan->memory - tbox_min(3 * stream_memory(plan), plan->memory / 2);
}

/* Small pages cost less than another pass over all the pairs. */
static size_t least_page_size(const tbox_sort_plan_t *plan)
{
    return tbox_max(SMALLEST_PAGE, tbox_min(memory_for_runs(plan) / 3 / MOST_WIDTH, GOOD_PAGE));
}

size_t tbox_merge_width(const run_t runs[], size_t count, const tbox_sort_plan_t *plan)
{
    const size_t most = tbox_max(memory_for_runs(plan), LEAST_MEMORY);
    size_t width = 0, memory = 0, sources = 0;
    for (; width < tbox_min(count, MOST_WIDTH); width++) {
        memory += run_memory(&runs[width], least_page_size(plan));
        sources += runs[width].kind == RUN_FROM_SOURCE;
        if (width >= 2 && (memory > most || sources > tbox_max(plan->most_open_sources, 2)))
            break;
    }
    return width;
}

static size_t choose_page_size(const run_t runs[], size_t count, const tbox_sort_plan_t *plan)
{
    size_t left = memory_for_runs(plan), for_largest_pages = 0;
    for (size_t i = 0; i < count; i++) {
        left -= tbox_min(run_memory(&runs[i], 0), left);
        for_largest_pages += run_memory(&runs[i], LARGEST_PAGE) - run_memory(&runs[i], 0);
    }
    const size_t share =
        left < for_largest_pages ? left * LARGEST_PAGE / for_largest_pages : LARGEST_PAGE;
    return tbox_max(least_page_size(plan), tbox_min(share, stream_block_size(plan)));
}

/* Every slice costs a search in each run, so a wide merge has larger ones, and fewer at once. */
static size_t choose_block_size(size_t count, const tbox_sort_plan_t *plan)
{
    const size_t most = stream_memory(plan) / (LEAST_DEPTH + 1);
    return tbox_max(stream_block_size(plan), tbox_min(count * GOOD_TAKE, most));
}

static int run_task(void *context, void *item, unsigned worker)
{
    (void)worker;
    const merge_t *merge = context;
    task_t *task = item;
    for (input_t *input = task->to_read; input != NULL; input = input->also_read)
        if (tbox_run_read(input->run, input->ahead, input->ahead_size) < 0)
            return -1;

    if (task->merged.capacity > 4 * merge->block_size)
        tbox_buffer_free(&task->merged);
    task->merged.size = 0;
    if (task->cursor_count == 0)
        return 0;
    if (tbox_buffer_reserve(&task->merged, task->size) < 0)
        return -1;
    task->merged.size =
        tbox_tournament(task->cursors, task->cursor_count, merge->delivery, task->merged.data);
    return 0;
}

static void push_page(page_t **list, page_t *page)
{
    page->next = *list;
    *list = page;
}

/* Has the task read the input's next page. */
static int read_ahead(merge_t *merge, input_t *input, task_t *task)
{
    if ((input->ahead = merge->idle) != NULL)
        merge->idle = input->ahead->next;
    else if ((input->ahead = tbox_new(1, sizeof *input->ahead)) == NULL)
        return -1;
    input->ahead->next = NULL;
    input->ahead_size = merge->page_size + input->extra;
    input->awaited = true;
    input->also_read = task->to_read;
    task->to_read = input;
    return 0;
}

/* The long pages of a run that has ended would lie idle to the last. */
static void take_back_extra(merge_t *merge, input_t *input)
{
    if (input->extra == 0)
        return;
    merge->spare += input->extra;
    input->extra = 0;
    tbox_pages_free(merge->idle);
    merge->idle = NULL;
}

/* Returns 1 if the input has pairs to cut or has ended, and 0 if its next page is awaited. */
static int turn_page(merge_t *merge, input_t *input, task_t *task)
{
    if (input->ahead == NULL && read_ahead(merge, input, task) < 0)
        return -1;
    if (input->page != NULL)
        return 1;
    if (input->awaited)
        return 0;
    if (input->ahead->count == 0) {
        take_back_extra(merge, input);
        return 1;
    }
    input->page = input->ahead;
    return read_ahead(merge, input, task) < 0 ? -1 : 1;
}

static const char *pair_at(const input_t *input, size_t number)
{
    const size_t count = input->page->count;
    return number < count ? input->page->pairs[number] : input->ahead->pairs[number - count];
}

/* How many pairs a slice may reach. The last of the page ahead is kept back, so that a slice uses
 * up one page at most. */
static size_t pairs_in_reach(const input_t *input)
{
    return input->page->count + (input->awaited ? 0 : tbox_max(input->ahead->count, 1) - 1);
}

/* A pair that is about `step` bytes on from the input's next. */
static size_t pair_after_step(const input_t *input, size_t step)
{
    const page_t *page = input->page;
    assert(input->next < page->count);
    return tbox_min(input->next + step * page->count / page->bytes.size, pairs_in_reach(input) - 1);
}

/* Moves the input's cut back, so that the slice has only the pairs below the bound, and with
 * `takes_equal` those equal to it too. */
static void cut_at(input_t *input, const char *bound, bool takes_equal)
{
    size_t low = input->next;
    if (pair_compare(pair_at(input, low), bound, 0) >= takes_equal)
        input->cut = low; /* as in most runs, if the keys are few or were nearly in order */
    while (low < input->cut) {
        size_t middle = low + (input->cut - low) / 2;
        __builtin_prefetch(pair_at(input, (low + middle) / 2));
        __builtin_prefetch(pair_at(input, (middle + input->cut) / 2));
        if (pair_compare(pair_at(input, middle), bound, 0) < takes_equal)
            low = middle + 1;
        else
            input->cut = middle;
    }
}

static void add_cursor(task_t *task, const page_t *page, size_t first, size_t end)
{
    if (first >= end)
        return;
    const char *const *pairs = page->pairs;
    task->cursors[task->cursor_count++] = (cursor_t){pairs[first], pairs[end - 1], pairs[end]};
    task->pair_count += end - first;
    task->size += (size_t)(pairs[end] - pairs[first]);
}

/* Sets each input's cut, and gives the task the pairs before those. Returns the input that had the
 * bound, or NULL if all have ended. */
static input_t *plan_slice(merge_t *merge, task_t *task)
{
    input_t *end = merge->inputs + merge->input_count, *lowest = NULL;
    const char *bound = NULL;
    for (input_t *input = merge->inputs; input < end; input++) {
        if (input->page == NULL)
            continue;
        input->cut = pair_after_step(input, merge->step);
        const char *pair = pair_at(input, input->cut);
        if (lowest == NULL || pair_compare(pair, bound, 0) < 0) {
            lowest = input;
            bound = pair;
        }
    }
    task->cursor_count = task->pair_count = task->size = 0;
    for (input_t *input = merge->inputs; input < end; input++) {
        if (input->page == NULL)
            continue;
        if (input == lowest)
            input->cut++;
        else
            cut_at(input, bound, input < lowest);
        const size_t on_page = tbox_min(input->cut, input->page->count);
        add_cursor(task, input->page, input->next, on_page);
        add_cursor(task, input->ahead, 0, input->cut - on_page);
    }
    return lowest;
}

static void lengthen_pages(merge_t *merge, input_t *input)
{
    const size_t size = merge->page_size + input->extra;
    if (input->run->kind != RUN_ON_DISK || size >= merge->block_size)
        return;
    const size_t more = tbox_min(tbox_min(size, merge->block_size - size), merge->spare);
    merge->spare -= more;
    input->extra += more;
}

/* Gives the task a slice of about a block. The step must adapt to that end, since a slice may come
 * evenly from all the runs or wholly from one. */
static void cut_slice(merge_t *merge, task_t *task)
{
    input_t *lowest;
    while ((lowest = plan_slice(merge, task)) != NULL && task->size > merge->block_size &&
           merge->step > 1)
        merge->step -= (merge->step + 3) / 4;
    if (lowest != NULL && task->size < merge->block_size / 2) {
        if (lowest->cut == pairs_in_reach(lowest))
            lengthen_pages(merge, lowest);
        else
            merge->step = tbox_min(merge->step + merge->step / 4 + 1, merge->block_size);
    }

    for (input_t *input = merge->inputs; input < merge->inputs + merge->input_count; input++) {
        if (input->page == NULL)
            continue;
        input->next = input->cut;
        if (input->next >= input->page->count) {
            input->next -= input->page->count;
            push_page(&task->spent, input->page);
            input->page = NULL;
        }
    }
}

/* Returns 0 if there is nothing to do until more tasks have been collected. */
static int submit_task(merge_t *merge)
{
    if (tbox_pipeline_pending(merge->pipeline) == merge->depth ||
        merge->pending_size > merge->depth * merge->block_size)
        return 0;
    task_t *task = &merge->tasks[merge->submitted % (merge->depth + 1)];
    *task = (task_t){.cursors = task->cursors, .merged = task->merged};
    bool ready = true;
    for (size_t i = 0; i < merge->input_count; i++) {
        int status = turn_page(merge, &merge->inputs[i], task);
        if (status < 0)
            return -1;
        ready &= status > 0;
    }
    if (ready)
        cut_slice(merge, task);
    if (task->cursor_count == 0 && task->to_read == NULL)
        return 0;
    merge->submitted++;
    merge->pending_size += task->size;
    tbox_pipeline_submit(merge->pipeline, task);
    return 1;
}

static int submit_tasks(merge_t *merge)
{
    int status;
    while ((status = submit_task(merge)) > 0)
        continue;
    return status;
}

static void settle_task(merge_t *merge, task_t *task)
{
    assert(merge->pending_size >= task->size);
    merge->pending_size -= task->size;
    for (input_t *input = task->to_read; input != NULL; input = input->also_read)
        input->awaited = false;
    for (page_t *page; (page = task->spent) != NULL;) {
        task->spent = page->next;
        if (page->bytes.capacity > 2 * LARGEST_PAGE)
            tbox_buffer_free(&page->bytes);
        push_page(&merge->idle, page);
    }
}

static int next_block(stream_t *stream, tbox_sorted_block_t *block)
{
    merge_t *merge = (merge_t *)stream;
    if (merge->submitted == 0 && submit_tasks(merge) < 0)
        return -1;
    while (tbox_pipeline_pending(merge->pipeline) > 0) {
        task_t *task = tbox_pipeline_collect(merge->pipeline);
        if (task == NULL)
            return -1;
        settle_task(merge, task);
        if (submit_tasks(merge) < 0)
            return -1;
        *block = (tbox_sorted_block_t){tbox_buffer_slice(&task->merged), task->pair_count,
                                       &task->merged};
        if (block->count > 0)
            return 1;
    }
    return 0;
}

static void free_merge(stream_t *stream)
{
    merge_t *merge = (merge_t *)stream;
    tbox_pipeline_free(merge->pipeline);
    for (size_t i = 0; i < merge->input_count; i++) {
        tbox_run_close(merge->inputs[i].run);
        tbox_pages_free(merge->inputs[i].page);
        tbox_pages_free(merge->inputs[i].ahead);
    }
    for (size_t i = 0; i <= merge->depth; i++) {
        free(merge->tasks[i].cursors);
        tbox_pages_free(merge->tasks[i].spent);
        tbox_buffer_free(&merge->tasks[i].merged);
    }
    tbox_pages_free(merge->idle);
    free(merge->inputs);
    free(merge);
}

static int prepare(merge_t *merge, run_t runs[], size_t count, unsigned threads)
{
    if ((merge->inputs = tbox_new(count, sizeof *merge->inputs)) == NULL)
        return -1;
    for (run_t *run = runs; run < runs + count; run++) {
        if (tbox_run_open(run) < 0)
            return -1;
        merge->inputs[merge->input_count++].run = run;
    }
    for (size_t i = 0; i <= merge->depth; i++)
        if ((merge->tasks[i].cursors = tbox_new(2 * count, sizeof(cursor_t))) == NULL)
            return -1;
    const tbox_stage_t stage = {.run = run_task, .context = merge};
    merge->pipeline = tbox_pipeline_new(&stage, 1, merge->depth, threads);
    return merge->pipeline != NULL ? 0 : -1;
}

stream_t *tbox_merge_open(run_t runs[], size_t count, const tbox_sort_plan_t *plan,
                          tbox_delivery_t delivery)
{
    assert(count <= MOST_WIDTH);
    const size_t block_size = choose_block_size(count, plan);
    const size_t depth =
        tbox_min(tbox_pipeline_depth(plan->threads), stream_memory(plan) / block_size - 1);
    merge_t *merge = tbox_new(1, sizeof *merge + (depth + 1) * sizeof(task_t));
    if (merge == NULL)
        return NULL;
    merge->stream = (stream_t){next_block, free_merge};
    merge->delivery = delivery;
    merge->depth = depth;
    merge->page_size = choose_page_size(runs, count, plan);
    merge->step = merge->block_size = block_size;
    merge->spare = stream_memory(plan) / 3;
    if (prepare(merge, runs, count, plan->threads) < 0) {
        free_merge(&merge->stream);
        return NULL;
    }
    return &merge->stream;
}
