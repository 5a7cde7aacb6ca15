/* Pending items sit in a ring, each with the stage it has reached. Under the pool's lock, a free
 * thread picks an item: one that is due at an in-order stage, since those bound the speed of the
 * whole; or else one that it touched last, which is still in its cache; or else the oldest. It then
 * takes the item through all the parallel stages that follow without asking again. No thread waits
 * for its turn while there is other work, so a slow or descheduled one delays the rest little.
 *
 * Each in-order stage has a turn: the number of the item that it will see next. Say that stage B of
 * A, B, C returns TBOX_AGAIN once for item 7. The item runs A, B, C, B, C; and C's turn moves on to
 * 8 only after its second visit, when no stage up to C is waiting to see item 7 again. */
#include <assert.h>

#include "pool.h"
#include "tbox/memory.h"

#define NONE UINT64_MAX

typedef struct {
    void *item;
    size_t stage;
    size_t *repeats; /* the stages to come back to, rising */
    size_t repeat_count;
    const void *last_thread;
    bool running;
} slot_t;

struct tbox_pipeline {
    tbox_queue_t queue; /* first, so that it leads back here */
    tbox_pool_t *pool;

    tbox_stage_t *stages;
    uint64_t *turns;
    size_t stage_count;

    slot_t *slots;
    size_t *repeats; /* those of all the slots */
    size_t depth;
    uint64_t oldest, submitted; /* items are numbered from 0 */

    uint64_t failed; /* the earliest item to have failed */
    char reason[TBOX_ERROR_SIZE];

    unsigned *idle_workers; /* the numbers that other threads than the caller may take */
    unsigned idle_count, threads;
    bool stopping;
};

/* How many stages this thread is inside. Its address also tells the threads apart. */
static _Thread_local unsigned nesting;

static slot_t *slot_of(const tbox_pipeline_t *pipeline, uint64_t number)
{
    return &pipeline->slots[number % pipeline->depth];
}

static uint64_t choose_item(const tbox_pipeline_t *pipeline)
{
    const uint64_t end = pipeline->failed != NONE ? pipeline->failed : pipeline->submitted;
    const slot_t *slot = slot_of(pipeline, pipeline->oldest);
    uint64_t oldest = NONE, warm = NONE;
    for (uint64_t number = pipeline->oldest; number < end; number++, slot++) {
        if (slot == pipeline->slots + pipeline->depth)
            slot = pipeline->slots;
        if (slot->running || slot->stage == pipeline->stage_count)
            continue;
        if (pipeline->stages[slot->stage].in_order) {
            if (pipeline->turns[slot->stage] == number)
                return number;
            continue;
        }
        if (oldest == NONE)
            oldest = number;
        if (warm == NONE && slot->last_thread == &nesting)
            warm = number;
    }
    return warm != NONE ? warm : oldest;
}

static bool oldest_is_settled(const tbox_pipeline_t *pipeline)
{
    const slot_t *slot = slot_of(pipeline, pipeline->oldest);
    return pipeline->failed == pipeline->oldest ||
           (!slot->running && slot->stage == pipeline->stage_count);
}

static void offer_work(tbox_pool_t *pool)
{
    pthread_cond_signal(&pool->work_ready);
    pthread_cond_broadcast(&pool->caller_needed);
}

/* Waking a thread is a system call, and so is best done without the lock. */
static void unlock_and_offer_work(const tbox_pipeline_t *pipeline)
{
    tbox_pool_t *pool = pipeline->pool;
    const bool has_work = choose_item(pipeline) != NONE, is_caller_due = pool->is_caller_due;
    pool->is_caller_due = false;
    pthread_mutex_unlock(&pool->lock);
    if (has_work)
        offer_work(pool);
    else if (is_caller_due)
        pthread_cond_broadcast(&pool->caller_needed);
}

/* Runs one in-order stage, or a row of parallel ones, without the lock. */
static int run_stages(const tbox_pipeline_t *pipeline, slot_t *slot, unsigned worker)
{
    const tbox_stage_t *stage, *const end = pipeline->stages + pipeline->stage_count;
    do {
        stage = &pipeline->stages[slot->stage];
        nesting++;
        const int status = stage->run(stage->context, slot->item, worker);
        nesting--;
        if (status < 0)
            return -1;
        if (status == TBOX_AGAIN)
            slot->repeats[slot->repeat_count++] = slot->stage;
        slot->stage++;
    } while (!stage->in_order && stage + 1 < end && !stage[1].in_order);
    return 0;
}

/* Called, and returns, with the lock held. */
static void advance(tbox_pipeline_t *pipeline, uint64_t number, unsigned worker)
{
    slot_t *slot = slot_of(pipeline, number);
    const size_t first = slot->stage;
    slot->running = true;
    slot->last_thread = &nesting;

    unlock_and_offer_work(pipeline);
    const int status = run_stages(pipeline, slot, worker);
    pthread_mutex_lock(&pipeline->pool->lock);

    slot->running = false;
    if (status < 0 && number < pipeline->failed) {
        pipeline->failed = number;
        snprintf(pipeline->reason, sizeof pipeline->reason, "%s", tbox_error());
    }
    if (status == 0 && slot->repeat_count == 0)
        pipeline->turns[first]++;
    if (slot->stage == pipeline->stage_count && slot->repeat_count > 0)
        slot->stage = slot->repeats[--slot->repeat_count];
    pipeline->pool->is_caller_due |= pipeline->stopping || oldest_is_settled(pipeline);
}

static bool serve(tbox_queue_t *queue)
{
    tbox_pipeline_t *pipeline = (tbox_pipeline_t *)queue;
    const uint64_t number =
        pipeline->idle_count > 0 && !pipeline->stopping ? choose_item(pipeline) : NONE;
    if (number == NONE)
        return false;
    const unsigned worker = pipeline->idle_workers[--pipeline->idle_count];
    advance(pipeline, number, worker);
    pipeline->idle_workers[pipeline->idle_count++] = worker;
    if (queue != pipeline->pool->newest && choose_item(pipeline) != NONE)
        offer_work(pipeline->pool); /* this thread may turn to a newer queue */
    return true;
}

static void free_pipeline(tbox_pipeline_t *pipeline)
{
    free(pipeline->idle_workers);
    free(pipeline->repeats);
    free(pipeline->slots);
    free(pipeline->turns);
    free(pipeline->stages);
    free(pipeline);
}

tbox_pipeline_t *tbox_pipeline_new(const tbox_stage_t stages[], size_t stage_count, size_t depth,
                                   unsigned threads)
{
    tbox_pipeline_t *pipeline = tbox_new(1, sizeof *pipeline);
    if (pipeline == NULL)
        return NULL;
    *pipeline = (tbox_pipeline_t){
        .queue = {serve, NULL},
        .stages = tbox_new(stage_count, sizeof *stages),
        .turns = tbox_new(stage_count, sizeof *pipeline->turns),
        .stage_count = stage_count,
        .slots = tbox_new(depth, sizeof *pipeline->slots),
        .repeats = tbox_new(depth * stage_count, sizeof *pipeline->repeats),
        .depth = depth,
        .failed = NONE,
        .idle_workers = tbox_new(threads, sizeof *pipeline->idle_workers),
        .threads = threads,
    };
    if (pipeline->stages && pipeline->turns && pipeline->slots && pipeline->repeats &&
        pipeline->idle_workers) {
        memcpy(pipeline->stages, stages, stage_count * sizeof *stages);
        for (unsigned worker = threads - 1; worker > 0; worker--)
            pipeline->idle_workers[pipeline->idle_count++] = worker;
        if ((pipeline->pool = tbox_pool_join(&pipeline->queue, threads)) != NULL)
            return pipeline;
    }
    free_pipeline(pipeline);
    return NULL;
}

size_t tbox_pipeline_pending(const tbox_pipeline_t *pipeline)
{
    return (size_t)(pipeline->submitted - pipeline->oldest);
}

bool tbox_pipeline_has_room(const tbox_pipeline_t *pipeline)
{
    return tbox_pipeline_pending(pipeline) < (pipeline->oldest == 0 ? 1 : pipeline->depth);
}

void tbox_pipeline_submit(tbox_pipeline_t *pipeline, void *item)
{
    tbox_pool_t *pool = pipeline->pool;
    assert(tbox_pipeline_pending(pipeline) < pipeline->depth);
    pthread_mutex_lock(&pool->lock);
    const size_t index = pipeline->submitted++ % pipeline->depth;
    pipeline->slots[index] =
        (slot_t){.item = item, .repeats = pipeline->repeats + index * pipeline->stage_count};
    tbox_pool_grow(pool, tbox_min(pipeline->threads, tbox_pipeline_pending(pipeline)));
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->work_ready);
    if (nesting > 0)
        pthread_cond_broadcast(&pool->caller_needed);
}

/* A caller that is inside a stage may hold that stage's locks and worker number, so it helps only
 * with its own pipeline. */
void *tbox_pipeline_collect(tbox_pipeline_t *pipeline)
{
    tbox_pool_t *pool = pipeline->pool;
    pthread_mutex_lock(&pool->lock);
    while (!oldest_is_settled(pipeline)) {
        const uint64_t number = choose_item(pipeline);
        if (number != NONE)
            advance(pipeline, number, 0);
        else if (nesting > 0 || !tbox_pool_serve(pool))
            tbox_pool_wait(pool, &pool->caller_needed);
    }

    void *item = NULL;
    if (pipeline->failed == pipeline->oldest)
        tbox_set_error("%s", pipeline->reason);
    else
        item = slot_of(pipeline, pipeline->oldest++)->item;
    unlock_and_offer_work(pipeline);
    return item;
}

void tbox_pipeline_free(tbox_pipeline_t *pipeline)
{
    if (pipeline == NULL)
        return;
    tbox_pool_t *pool = pipeline->pool;
    pthread_mutex_lock(&pool->lock);
    pipeline->stopping = true;
    while (pipeline->idle_count < pipeline->threads - 1)
        tbox_pool_wait(pool, &pool->caller_needed);
    pthread_mutex_unlock(&pool->lock);
    tbox_pool_leave(pool, &pipeline->queue);
    free_pipeline(pipeline);
}
