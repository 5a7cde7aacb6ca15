/* The wait step keeps a stream in a spool, places and all, until what it feeds is ready. */
#include "flow/steps.h"
#include "spooling.h"

/* Reading a spool back is quick wherever it lies, so it keeps only a little of its share. */
enum { SHARE_KEPT = 8 };

static int start(flow_step_t *step)
{
    const size_t share = flow_reserve(step);
    flow_give_back(step, share - share / SHARE_KEPT);
    return flow_spooling_start((flow_spooling_t *)step, share / SHARE_KEPT);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, flow_spooling_pack) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, flow_spooling_keep) < 0)
        return -1;
    return FLOW_KEEPS;
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    return flow_spooling_replay(step, pipeline, flow_spooling_fetch, flow_spooling_unpack);
}

static const flow_kind_t kind = {
    .name = "wait",
    .size = sizeof(flow_spooling_t),
    .state_size = sizeof(flow_replayed_t),
    .start = start,
    .consume = consume,
    .produce = produce,
    .free_state = flow_spooling_free_state,
    .free = flow_spooling_free,
};

flow_stream_t *flow_wait(flow_stream_t *input)
{
    flow_step_t *step = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (step == NULL)
        return NULL;
    step->is_delaying = true;
    return &step->output;
}
