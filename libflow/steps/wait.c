/* The wait step keeps a stream in a spool, places and all, until what it feeds is ready. */
#include "flow/pack.h"
#include "flow/spill.h"
#include "flow/steps.h"

/* Reading a spool back is quick wherever it lies, so it takes only a little of its share. */
enum { SHARE_KEPT = 8 };

typedef struct {
    flow_step_t step;
    flow_packing_t packing;
    flow_spool_t spool;
    bool replayed;
} wait_t;

static int start(flow_step_t *step)
{
    wait_t *self = (wait_t *)step;
    const size_t share = flow_reserve(step);
    self->spool = (flow_spool_t){.step = step, .memory = share / SHARE_KEPT};
    flow_give_back(step, share - self->spool.memory);
    return flow_packing_init(&self->packing, step->run, step->output.layout, step->output.used,
                             true);
}

static int pack(flow_step_t *step, flow_work_t *work)
{
    return flow_pack(&((wait_t *)step)->packing, &work->frame, work->state);
}

static int keep(flow_step_t *step, flow_work_t *work)
{
    const flow_packed_t *packed = work->state;
    return flow_spool_add(&((wait_t *)step)->spool, tbox_buffer_slice(&packed->bytes),
                          packed->count);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, pack) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, keep) < 0)
        return -1;
    return FLOW_KEEPS;
}

static int fetch(flow_step_t *step, flow_work_t *work)
{
    flow_packed_t *packed = work->state;
    const int status = flow_spool_next(&((wait_t *)step)->spool, &packed->bytes, &packed->count);
    work->is_last = status == 0;
    return status < 0 ? -1 : 0;
}

static int unpack(flow_step_t *step, flow_work_t *work)
{
    return flow_unpack(&((wait_t *)step)->packing, work->state, work);
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    wait_t *self = (wait_t *)step;
    if (self->replayed)
        return 0;
    self->replayed = true;
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, fetch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, unpack) < 0)
        return -1;
    return 1;
}

static void free_state(void *state)
{
    flow_packed_free(state);
}

static void free_step(flow_step_t *step)
{
    flow_spool_free(&((wait_t *)step)->spool);
}

static const flow_kind_t kind = {
    .name = "wait",
    .size = sizeof(wait_t),
    .state_size = sizeof(flow_packed_t),
    .start = start,
    .consume = consume,
    .produce = produce,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_wait(flow_stream_t *input)
{
    wait_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    return self != NULL ? &self->step.output : NULL;
}
