/* The pool of worker threads that pipelines share. */
#include "pool.h"

#include <signal.h>

#include "tbox/memory.h"

/* Expressions and regexec(3) recurse; the usual 8 MiB each would exhaust a small address space. */
enum { WORKER_STACK_SIZE = 2 << 20 };

static _Thread_local tbox_pool_t *in_use;

tbox_pool_t *tbox_pool_use(tbox_pool_t *pool)
{
    tbox_pool_t *before = in_use;
    in_use = pool;
    return before;
}

tbox_pool_t *tbox_pool_new(unsigned threads)
{
    tbox_pool_t *pool = tbox_new(1, sizeof *pool + threads * sizeof pool->workers[0]);
    if (pool != NULL)
        *pool = (tbox_pool_t){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .work_ready = PTHREAD_COND_INITIALIZER,
                              .caller_needed = PTHREAD_COND_INITIALIZER,
                              .references = 1,
                              .started = 1,
                              .threads = threads};
    return pool;
}

void tbox_pool_release(tbox_pool_t *pool)
{
    if (pool == NULL)
        return;
    pthread_mutex_lock(&pool->lock);
    const bool ends = --pool->references == 0;
    if (ends)
        pthread_cond_broadcast(&pool->work_ready);
    pthread_mutex_unlock(&pool->lock);
    if (!ends)
        return;
    for (unsigned i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->caller_needed);
    pthread_cond_destroy(&pool->work_ready);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

tbox_pool_t *tbox_pool_join(tbox_queue_t *queue, unsigned threads)
{
    tbox_pool_t *pool = in_use != NULL ? in_use : tbox_pool_new(threads);
    if (pool == NULL)
        return NULL;
    pthread_mutex_lock(&pool->lock);
    if (pool == in_use)
        pool->references++;
    else
        pool->is_private = true;
    queue->older = pool->newest;
    pool->newest = queue;
    pthread_mutex_unlock(&pool->lock);
    return pool;
}

void tbox_pool_leave(tbox_pool_t *pool, tbox_queue_t *queue)
{
    pthread_mutex_lock(&pool->lock);
    tbox_queue_t **link = &pool->newest;
    while (*link != queue)
        link = &(*link)->older;
    *link = queue->older;
    pthread_mutex_unlock(&pool->lock);
    tbox_pool_release(pool);
}

bool tbox_pool_serve(tbox_pool_t *pool)
{
    for (tbox_queue_t *queue = pool->newest; queue != NULL; queue = queue->older)
        if (queue->serve(queue))
            return true;
    return false;
}

void tbox_pool_wait(tbox_pool_t *pool, pthread_cond_t *condition)
{
    if (!pool->is_caller_due) {
        pthread_cond_wait(condition, &pool->lock);
        return;
    }
    pool->is_caller_due = false;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->caller_needed);
    pthread_mutex_lock(&pool->lock);
}

static void *work(void *argument)
{
    tbox_pool_t *pool = argument;
    pthread_mutex_lock(&pool->lock);
    in_use = pool->is_private ? NULL : pool;
    while (pool->references > 0)
        if (!tbox_pool_serve(pool))
            tbox_pool_wait(pool, &pool->work_ready);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Workers leave the program's signals to its own threads. If one cannot be started, the work is
 * done by those that there are. */
void tbox_pool_grow(tbox_pool_t *pool, size_t wanted)
{
    static const int raised_by_own_work[] = {SIGPIPE, SIGXFSZ, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    if (pool->started >= tbox_min(pool->threads, wanted))
        return;
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < TBOX_COUNT(raised_by_own_work); i++)
        sigdelset(&blocked, raised_by_own_work[i]);

    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error == 0) {
        pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
        pthread_sigmask(SIG_BLOCK, &blocked, &before);
        error = pthread_create(&pool->workers[pool->started], &attributes, work, pool);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        pthread_attr_destroy(&attributes);
    }
    if (error == 0)
        pool->started++;
    else
        pool->threads = pool->started;
}
