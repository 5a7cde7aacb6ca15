/* Pending items sit in a ring, each with the stage it has reached. Under one lock, a free worker
 * picks a stage to run: an in-order one if any is ready, since those bound the speed of the whole;
 * then an item it touched last, which is still in its cache; then the oldest. No worker waits for
 * its turn while there is other work, so a slow or descheduled thread delays the rest little. */
#include "tbox/pipeline.h"

#include <pthread.h>
#include <signal.h>

#include "tbox/memory.h"

#define NONE UINT64_MAX

/* Filters and regexec(3) recurse; the usual 8 MiB each would exhaust a small address space. */
enum { WORKER_STACK_SIZE = 2 << 20 };

typedef struct {
    void *item;
    size_t stage;
    unsigned last_worker;
    bool running;
} slot_t;

typedef struct {
    tbox_pipeline_t *pipeline;
    unsigned number;
    pthread_t thread;
} worker_t;

struct tbox_pipeline {
    tbox_stage_t *stages;
    uint64_t *turns; /* for each stage, how many items have passed it */
    size_t stage_count;

    slot_t *slots;
    size_t depth;
    uint64_t oldest, submitted; /* items are numbered from 0 */

    uint64_t failed; /* the earliest item to have failed */
    char reason[TBOX_ERROR_SIZE];

    worker_t *workers;
    unsigned started, threads;
    bool stopping;
    pthread_mutex_t lock;
    pthread_cond_t work_ready, caller_needed;
};

static slot_t *slot_of(const tbox_pipeline_t *pipeline, uint64_t number)
{
    return &pipeline->slots[number % pipeline->depth];
}

static uint64_t choose_item(const tbox_pipeline_t *pipeline, unsigned worker)
{
    uint64_t oldest = NONE, warm = NONE;
    for (uint64_t number = pipeline->oldest;
         number < pipeline->submitted && number < pipeline->failed; number++) {
        const slot_t *slot = slot_of(pipeline, number);
        if (slot->running || slot->stage == pipeline->stage_count)
            continue;
        if (pipeline->stages[slot->stage].in_order) {
            if (pipeline->turns[slot->stage] == number)
                return number;
            continue;
        }
        if (oldest == NONE)
            oldest = number;
        if (warm == NONE && slot->last_worker == worker)
            warm = number;
    }
    return warm != NONE ? warm : oldest;
}

static bool oldest_is_settled(const tbox_pipeline_t *pipeline)
{
    return pipeline->failed == pipeline->oldest ||
           slot_of(pipeline, pipeline->oldest)->stage == pipeline->stage_count;
}

static void offer_spare_work(tbox_pipeline_t *pipeline)
{
    if (choose_item(pipeline, 0) != NONE) {
        pthread_cond_signal(&pipeline->work_ready);
        pthread_cond_signal(&pipeline->caller_needed);
    }
}

/* Called, and returns, with the lock held. False if there was nothing to run. */
static bool run_a_stage(tbox_pipeline_t *pipeline, unsigned worker)
{
    uint64_t number = choose_item(pipeline, worker);
    if (number == NONE)
        return false;
    slot_t *slot = slot_of(pipeline, number);
    const tbox_stage_t *stage = &pipeline->stages[slot->stage];
    slot->running = true;
    slot->last_worker = worker;
    offer_spare_work(pipeline);

    pthread_mutex_unlock(&pipeline->lock);
    int status = stage->run(stage->context, slot->item, worker);
    pthread_mutex_lock(&pipeline->lock);

    slot->running = false;
    if (status >= 0) {
        pipeline->turns[slot->stage++]++;
    } else if (number < pipeline->failed) {
        pipeline->failed = number;
        snprintf(pipeline->reason, sizeof pipeline->reason, "%s", tbox_error());
    }
    if (oldest_is_settled(pipeline))
        pthread_cond_signal(&pipeline->caller_needed);
    return true;
}

static void *work(void *argument)
{
    const worker_t *worker = argument;
    tbox_pipeline_t *pipeline = worker->pipeline;
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->stopping)
        if (!run_a_stage(pipeline, worker->number))
            pthread_cond_wait(&pipeline->work_ready, &pipeline->lock);
    pthread_mutex_unlock(&pipeline->lock);
    return NULL;
}

/* Workers leave the program's signals to its own threads. If one cannot be started, the work is
 * done by those that there are. */
static void start_worker(tbox_pipeline_t *pipeline)
{
    static const int raised_by_own_work[] = {SIGPIPE, SIGXFSZ, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < TBOX_COUNT(raised_by_own_work); i++)
        sigdelset(&blocked, raised_by_own_work[i]);

    worker_t *worker = &pipeline->workers[pipeline->started];
    *worker = (worker_t){.pipeline = pipeline, .number = pipeline->started};
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error == 0) {
        pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
        pthread_sigmask(SIG_BLOCK, &blocked, &before);
        error = pthread_create(&worker->thread, &attributes, work, worker);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        pthread_attr_destroy(&attributes);
    }
    if (error == 0)
        pipeline->started++;
    else
        pipeline->threads = pipeline->started;
}

tbox_pipeline_t *tbox_pipeline_new(const tbox_stage_t stages[], size_t stage_count, size_t depth,
                                   unsigned threads)
{
    tbox_pipeline_t *pipeline = tbox_new(1, sizeof *pipeline);
    if (pipeline == NULL)
        return NULL;
    *pipeline = (tbox_pipeline_t){
        .stages = tbox_new(stage_count, sizeof *stages),
        .turns = tbox_new(stage_count, sizeof *pipeline->turns),
        .stage_count = stage_count,
        .slots = tbox_new(depth, sizeof *pipeline->slots),
        .depth = depth,
        .failed = NONE,
        .workers = tbox_new(threads, sizeof *pipeline->workers),
        .started = 1,
        .threads = threads,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .work_ready = PTHREAD_COND_INITIALIZER,
        .caller_needed = PTHREAD_COND_INITIALIZER,
    };
    if (!pipeline->stages || !pipeline->turns || !pipeline->slots || !pipeline->workers) {
        tbox_pipeline_free(pipeline);
        return NULL;
    }
    memcpy(pipeline->stages, stages, stage_count * sizeof *stages);
    return pipeline;
}

size_t tbox_pipeline_pending(const tbox_pipeline_t *pipeline)
{
    return (size_t)(pipeline->submitted - pipeline->oldest);
}

void tbox_pipeline_submit(tbox_pipeline_t *pipeline, void *item)
{
    pthread_mutex_lock(&pipeline->lock);
    *slot_of(pipeline, pipeline->submitted++) = (slot_t){.item = item};
    pthread_mutex_unlock(&pipeline->lock);
    pthread_cond_signal(&pipeline->work_ready);
    if (pipeline->started < tbox_min(pipeline->threads, tbox_pipeline_pending(pipeline)))
        start_worker(pipeline);
}

void *tbox_pipeline_collect(tbox_pipeline_t *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    while (!oldest_is_settled(pipeline))
        if (!run_a_stage(pipeline, 0))
            pthread_cond_wait(&pipeline->caller_needed, &pipeline->lock);

    void *item = NULL;
    if (pipeline->failed == pipeline->oldest)
        tbox_set_error("%s", pipeline->reason);
    else
        item = slot_of(pipeline, pipeline->oldest++)->item;
    offer_spare_work(pipeline);
    pthread_mutex_unlock(&pipeline->lock);
    return item;
}

void tbox_pipeline_free(tbox_pipeline_t *pipeline)
{
    if (pipeline == NULL)
        return;
    pthread_mutex_lock(&pipeline->lock);
    pipeline->stopping = true;
    pthread_cond_broadcast(&pipeline->work_ready);
    pthread_mutex_unlock(&pipeline->lock);
    for (unsigned i = 1; i < pipeline->started; i++)
        pthread_join(pipeline->workers[i].thread, NULL);

    pthread_cond_destroy(&pipeline->caller_needed);
    pthread_cond_destroy(&pipeline->work_ready);
    pthread_mutex_destroy(&pipeline->lock);
    free(pipeline->workers);
    free(pipeline->slots);
    free(pipeline->turns);
    free(pipeline->stages);
    free(pipeline);
}
