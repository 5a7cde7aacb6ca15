/* Measures how much of a tool's processor time cannot be spread over threads.
 *
 * All of a tool's threads work in the stages of pipelines. Linked with --wrap=tbox_pipeline_new,
 * this file puts a clock around each stage. Every moment of a thread's processor time is charged to
 * the innermost stage that it is in, so a parallel sort within an in-order stage counts as
 * parallel. A pipeline of one thread adds no parallelism: its time stays with whoever runs it.
 *
 * Time that a parallel stage spends holding a lock is what other threads would wait for, so it is
 * charged apart. Waits themselves say little where there are more threads than cores.
 *
 * Two things are charged to nobody: reading the clock, and a thread's going to sleep and waking,
 * which is dear where there are more threads than cores, and holds up no other. Waking another
 * counts only if it is done under a lock.
 *
 * At exit, a line of seconds is appended to the file that STAGE_CLOCK_LOG names: in parallel stages
 * and child processes; in in-order stages; in the busiest in-order stage of each pipeline; under
 * a lock in parallel stages; and outside any stage. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "tbox/pipeline.h"

enum { MOST_STAGES = 1 << 16 };

typedef struct {
    tbox_stage_t stage;
    bool ends_pipeline;
    atomic_llong nanoseconds;
} timed_stage_t;

static timed_stage_t timed_stages[MOST_STAGES];
static atomic_size_t timed_count;
static timed_stage_t sleeping, locked;
static long long clock_cost;
static atomic_llong clock_readings;

static _Thread_local timed_stage_t *current, *before_lock;
static _Thread_local long long current_since;
static _Thread_local int locks_held;

static long long nanoseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

__attribute__((constructor)) static void time_the_clock(void)
{
    enum { READINGS = 200 };
    const long long start = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 1; i < READINGS; i++)
        nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
    clock_cost = (nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) - start) / READINGS;
    clock_readings = READINGS;
}

/* Returns the stage that this thread was in before. Either may be NULL. */
static timed_stage_t *switch_to(timed_stage_t *next)
{
    const long long now = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
    timed_stage_t *previous = current;
    if (previous != NULL)
        previous->nanoseconds += now - current_since - clock_cost;
    clock_readings++;
    current = next;
    current_since = now;
    return previous;
}

static int run_timed(void *context, void *item, unsigned worker)
{
    timed_stage_t *timed = context, *outer = switch_to(timed);
    const int status = timed->stage.run(timed->stage.context, item, worker);
    switch_to(outer);
    return status;
}

/* These are the names that the linker's --wrap gives to a function and to its stand-in. */
#define WRAP(function, name)                                       \
    __typeof__(function) real_##name __asm__("__real_" #function), \
        timed_##name __asm__("__wrap_" #function)
WRAP(tbox_pipeline_new, pipeline_new);
WRAP(pthread_mutex_lock, lock);
WRAP(pthread_mutex_unlock, unlock);
WRAP(pthread_cond_wait, wait);
WRAP(pthread_cond_signal, signal);
WRAP(pthread_cond_broadcast, broadcast);

int timed_lock(pthread_mutex_t *mutex)
{
    int error = pthread_mutex_trylock(mutex);
    if (error != 0) {
        timed_stage_t *outer = switch_to(&sleeping);
        error = real_lock(mutex);
        switch_to(outer);
    }
    if (locks_held++ == 0 && current != NULL && !current->stage.in_order)
        before_lock = switch_to(&locked);
    return error;
}

int timed_unlock(pthread_mutex_t *mutex)
{
    if (--locks_held == 0 && current == &locked)
        switch_to(before_lock);
    if (locks_held > 0 || current != NULL)
        return real_unlock(mutex);
    switch_to(&sleeping); /* it wakes a waiter, but only once the lock is free */
    const int error = real_unlock(mutex);
    switch_to(NULL);
    return error;
}

int timed_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    timed_stage_t *outer = switch_to(&sleeping);
    const int error = real_wait(condition, mutex);
    switch_to(outer);
    return error;
}

static int wake(int (*real)(pthread_cond_t *), pthread_cond_t *condition)
{
    if (locks_held > 0 || current != NULL)
        return real(condition);
    switch_to(&sleeping);
    const int error = real(condition);
    switch_to(NULL);
    return error;
}

int timed_signal(pthread_cond_t *condition)
{
    return wake(real_signal, condition);
}

int timed_broadcast(pthread_cond_t *condition)
{
    return wake(real_broadcast, condition);
}

tbox_pipeline_t *timed_pipeline_new(const tbox_stage_t stages[], size_t stage_count, size_t depth,
                                    unsigned threads)
{
    if (threads == 1)
        return real_pipeline_new(stages, stage_count, depth, threads);
    const size_t first = atomic_fetch_add(&timed_count, stage_count);
    tbox_stage_t *wrapped = calloc(stage_count, sizeof *wrapped);
    if (wrapped == NULL || first + stage_count > MOST_STAGES) {
        fputs("stage_clock: too many stages to time\n", stderr);
        abort();
    }
    for (size_t i = 0; i < stage_count; i++) {
        timed_stages[first + i].stage = wrapped[i] = stages[i];
        wrapped[i].run = run_timed;
        wrapped[i].context = &timed_stages[first + i];
    }
    timed_stages[first + stage_count - 1].ends_pipeline = true;
    tbox_pipeline_t *pipeline = real_pipeline_new(wrapped, stage_count, depth, threads);
    free(wrapped);
    return pipeline;
}

static double children_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

__attribute__((destructor)) static void log_times(void)
{
    double parallel = 0, in_order = 0, busiest = 0, all_busiest = 0;
    for (size_t i = 0; i < timed_count; i++) {
        const double seconds = (double)timed_stages[i].nanoseconds / 1e9;
        *(timed_stages[i].stage.in_order ? &in_order : &parallel) += seconds;
        if (timed_stages[i].stage.in_order && seconds > busiest)
            busiest = seconds;
        if (timed_stages[i].ends_pipeline) {
            all_busiest += busiest;
            busiest = 0;
        }
    }
    const double all = (double)(nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID) - sleeping.nanoseconds -
                                clock_readings * clock_cost) /
                       1e9;

    const char *path = getenv("STAGE_CLOCK_LOG");
    FILE *log = path != NULL ? fopen(path, "a") : NULL;
    if (log == NULL)
        return;
    const double under_lock = (double)locked.nanoseconds / 1e9;
    fprintf(log, "%f %f %f %f %f\n", parallel + children_seconds(), in_order, all_busiest,
            under_lock, all - parallel - in_order - under_lock);
    if (fclose(log) != 0)
        perror(path);
}
