/* The pipeline: the order of its items, and of their failures. */
#include <sched.h>
#include <stdatomic.h>

#include "support.h"
#include "tbox/pipeline.h"

enum { ITEMS = 2000, NO_FAILURE = ITEMS };

typedef struct {
    size_t next_in_order, fails_from;
    atomic_size_t done[ITEMS];
} run_t;

static int in_any_order(void *context, void *item, unsigned worker)
{
    (void)worker;
    run_t *run = context;
    size_t number = (size_t)((atomic_size_t *)item - run->done);
    if (number % 7 == 0)
        sched_yield();
    run->done[number]++;
    return number >= run->fails_from ? tbox_fail("item %zu", number) : 0;
}

static int in_order(void *context, void *item, unsigned worker)
{
    (void)worker;
    run_t *run = context;
    return item == &run->done[run->next_in_order++] ? 0 : tbox_fail("out of turn");
}

/* Returns how many items came out. */
static size_t run_pipeline(run_t *run, unsigned threads)
{
    const tbox_stage_t stages[] = {
        {in_any_order, run, false}, {in_order, run, true}, {in_any_order, run, false}};
    size_t depth = tbox_pipeline_depth(threads), submitted = 0, collected = 0;
    tbox_pipeline_t *pipeline = tbox_pipeline_new(stages, TBOX_COUNT(stages), depth, threads);
    require(pipeline != NULL);
    for (; collected < ITEMS; collected++) {
        while (submitted < ITEMS && tbox_pipeline_pending(pipeline) < depth)
            tbox_pipeline_submit(pipeline, &run->done[submitted++]);
        void *item = tbox_pipeline_collect(pipeline);
        if (item == NULL)
            break;
        require(item == &run->done[collected] && run->done[collected] == 2);
    }
    tbox_pipeline_free(pipeline);
    return collected;
}

static void items_come_out_in_order(void **state)
{
    (void)state;
    for (unsigned threads = 1; threads <= 9; threads += 2)
        assert_int_equal(run_pipeline(&(run_t){.fails_from = NO_FAILURE}, threads), ITEMS);
}

static int as_task(void *context, size_t index, unsigned worker)
{
    return in_any_order(context, &((run_t *)context)->done[index], worker);
}

static void the_earliest_failure_is_the_one_reported(void **state)
{
    (void)state;
    for (unsigned threads = 1; threads <= 9; threads += 2) {
        assert_int_equal(run_pipeline(&(run_t){.fails_from = 700}, threads), 700);
        assert_string_equal(tbox_error(), "item 700");
        assert_int_equal(tbox_parallel_for(ITEMS, threads, as_task, &(run_t){.fails_from = 70}),
                         -1);
        assert_string_equal(tbox_error(), "item 70");
    }
}

static void a_loop_runs_each_task_once(void **state)
{
    (void)state;
    run_t run = {.fails_from = NO_FAILURE};
    assert_int_equal(tbox_parallel_for(ITEMS, 5, as_task, &run), 0);
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(run.done[i], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_come_out_in_order),
        cmocka_unit_test(the_earliest_failure_is_the_one_reported),
        cmocka_unit_test(a_loop_runs_each_task_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
