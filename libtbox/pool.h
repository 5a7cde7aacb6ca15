/* The inside of a pool: its threads, and the queues that they take work from. */
#ifndef TBOX_POOL_H
#define TBOX_POOL_H

#include <pthread.h>

#include "tbox/pipeline.h"

/* Something that has work for the pool. `serve` is called, and returns, with the pool's lock held.
 * It does one task, or returns false if it has none ready. */
typedef struct tbox_queue {
    bool (*serve)(struct tbox_queue *queue);
    struct tbox_queue *older;
} tbox_queue_t;

struct tbox_pool {
    pthread_mutex_t lock; /* guards the pool, and the state of each of its queues */
    pthread_cond_t work_ready, caller_needed;
    tbox_queue_t *newest;
    size_t references;
    bool is_private;    /* to the pipeline that made it */
    bool is_caller_due; /* whoever next gives up the lock is to wake the callers */

    unsigned started, threads; /* both count the thread that made the pool */
    pthread_t workers[];
};

/* Adds the queue to the pool in use, or to a private one with that many threads, and returns that.
 * Leaving, without the lock, releases it. */
tbox_pool_t *tbox_pool_join(tbox_queue_t *queue, unsigned threads);
void tbox_pool_leave(tbox_pool_t *pool, tbox_queue_t *queue);

/* The rest need the lock. This one starts another thread if there are fewer than `wanted`. */
void tbox_pool_grow(tbox_pool_t *pool, size_t wanted);

/* Waits for the condition, unless callers are due to be woken. Either way, look again after it. */
void tbox_pool_wait(tbox_pool_t *pool, pthread_cond_t *condition);

/* Does one task of any queue. The newest come first, since the older ones often wait for them. */
bool tbox_pool_serve(tbox_pool_t *pool);

#endif
