/* Work on many threads, results in order.
 *
 * The caller submits items and collects them in the same order, each having passed through every
 * stage. A stage is either parallel, or sees the items one at a time and in order. The caller is
 * worker 0: it runs stages while it waits, so one thread means no other thread at all, and the
 * rest are started only as items pile up. Of several failures, the earliest item's is reported,
 * when that item's turn comes; so the outcome never depends on the number of threads. */
#ifndef TBOX_PIPELINE_H
#define TBOX_PIPELINE_H

#include <stdbool.h>
#include <stddef.h>

/* A stage that has more to give than fits in its item returns TBOX_AGAIN. The item goes through the
 * later stages and comes back to this one, before any later item passes one of them in order. */
enum { TBOX_AGAIN = 2 };

typedef struct {
    /* `worker` is below the thread count, and no two calls at once have the same. */
    int (*run)(void *context, void *item, unsigned worker);
    void *context;
    bool in_order;
} tbox_stage_t;

typedef struct tbox_pipeline tbox_pipeline_t;

/* Threads that several pipelines share, so that a sort within a join starts none of its own.
 * A pipeline takes the pool that is in use on the thread that makes it, which within a stage is the
 * stage's; where there is none, it makes one for itself. A pool ends once it has been released and
 * its pipelines are freed. */
typedef struct tbox_pool tbox_pool_t;

tbox_pool_t *tbox_pool_new(unsigned threads);
void tbox_pool_release(tbox_pool_t *pool);

/* Returns the pool that this thread used before. Either may be NULL. */
tbox_pool_t *tbox_pool_use(tbox_pool_t *pool);

/* How many items keep that many threads busy. */
static inline size_t tbox_pipeline_depth(unsigned threads)
{
    return threads == 1 ? 1 : threads + threads / 2 + 3;
}

/* Copies the stages, of which at most `threads` run at once.
 * At most `depth` items may be pending: submitted and not yet collected. */
tbox_pipeline_t *tbox_pipeline_new(const tbox_stage_t stages[], size_t stage_count, size_t depth,
                                   unsigned threads);

size_t tbox_pipeline_pending(const tbox_pipeline_t *pipeline);

/* Whether to submit another now. The first item goes alone: if it turns out to be the only one, no
 * thread need be started. */
bool tbox_pipeline_has_room(const tbox_pipeline_t *pipeline);
void tbox_pipeline_submit(tbox_pipeline_t *pipeline, void *item);

/* The oldest pending item, or NULL if a stage failed on it. Only freeing may follow a failure. */
void *tbox_pipeline_collect(tbox_pipeline_t *pipeline);

/* Waits for the stages that are running, and starts no more. */
void tbox_pipeline_free(tbox_pipeline_t *pipeline);

/* Runs task 0 to task count - 1, starting them in order, and reports the earliest that fails. */
int tbox_parallel_for(size_t count, unsigned threads,
                      int (*task)(void *context, size_t index, unsigned worker), void *context);

#endif
