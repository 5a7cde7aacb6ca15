/* A loop on many threads: a pipeline with an item for each, which takes the tasks in turn. */
#include <stdatomic.h>

#include "tbox/memory.h"
#include "tbox/pipeline.h"

typedef struct {
    int (*task)(void *context, size_t index, unsigned worker);
    void *context;
    size_t count;
    atomic_size_t next;
} loop_t;

typedef struct {
    size_t failed_task;
    char reason[TBOX_ERROR_SIZE];
} runner_t;

static int run_tasks(void *context, void *item, unsigned worker)
{
    loop_t *loop = context;
    runner_t *runner = item;
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;) {
        if (loop->task(loop->context, index, worker) < 0) {
            runner->failed_task = index;
            snprintf(runner->reason, sizeof runner->reason, "%s", tbox_error());
            atomic_store(&loop->next, loop->count);
        }
    }
    return 0;
}

int tbox_parallel_for(size_t count, unsigned threads,
                      int (*task)(void *context, size_t index, unsigned worker), void *context)
{
    if (count == 0)
        return 0;
    threads = (unsigned)tbox_min(threads, count);
    loop_t loop = {.task = task, .context = context, .count = count};
    const tbox_stage_t stage = {.run = run_tasks, .context = &loop};
    runner_t *runners = tbox_new(threads, sizeof *runners);
    tbox_pipeline_t *pipeline = runners ? tbox_pipeline_new(&stage, 1, threads, threads) : NULL;
    if (pipeline == NULL) {
        free(runners);
        return -1;
    }

    for (unsigned i = 0; i < threads; i++) {
        runners[i].failed_task = count;
        tbox_pipeline_submit(pipeline, &runners[i]);
    }
    size_t earliest = count;
    for (unsigned i = 0; i < threads; i++)
        tbox_pipeline_collect(pipeline);
    for (unsigned i = 0; i < threads; i++) {
        if (runners[i].failed_task < earliest) {
            earliest = runners[i].failed_task;
            tbox_set_error("%s", runners[i].reason);
        }
    }
    tbox_pipeline_free(pipeline);
    free(runners);
    return earliest < count ? -1 : 0;
}
