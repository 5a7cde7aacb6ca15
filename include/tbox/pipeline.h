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

typedef struct {
    /* `worker` is below the thread count, and no two calls at once have the same. */
    int (*run)(void *context, void *item, unsigned worker);
    void *context;
    bool in_order;
} tbox_stage_t;

typedef struct tbox_pipeline tbox_pipeline_t;

/* How many items keep that many threads busy. */
static inline size_t tbox_pipeline_depth(unsigned threads)
{
    return threads == 1 ? 1 : threads + threads / 2 + 3;
}

/* Copies the stages. At most `depth` items may be pending: submitted and not yet collected. */
tbox_pipeline_t *tbox_pipeline_new(const tbox_stage_t stages[], size_t stage_count, size_t depth,
                                   unsigned threads);

size_t tbox_pipeline_pending(const tbox_pipeline_t *pipeline);
void tbox_pipeline_submit(tbox_pipeline_t *pipeline, void *item);

/* The oldest pending item, or NULL if a stage failed on it. Only freeing may follow a failure. */
void *tbox_pipeline_collect(tbox_pipeline_t *pipeline);

/* Waits for the stages that are running, and starts no more. */
void tbox_pipeline_free(tbox_pipeline_t *pipeline);

/* Runs task 0 to task count - 1, starting them in order, and reports the earliest that fails. */
int tbox_parallel_for(size_t count, unsigned threads,
                      int (*task)(void *context, size_t index, unsigned worker), void *context);

#endif
