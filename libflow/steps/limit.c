/* The limit step passes the first N records, and then lets the reading stop. */
#include "limit.h"

#include <inttypes.h>

#include "../execution/state.h"
#include "../language/syntax.h"
#include "../plan/node.h"
#include "flow/steps.h"

typedef struct {
    flow_step_t step;
    uint64_t limit;
    _Atomic uint64_t passed;
} limit_t;

static int cut(flow_step_t *step, flow_work_t *work)
{
    limit_t *self = (limit_t *)step;
    work->frame.count = tbox_min(work->frame.count, self->limit - self->passed);
    self->passed += work->frame.count;
    *(bool *)work->state = self->passed == self->limit;
    return 0;
}

/* `cut` runs ahead of this, so it is the batch that says whether the limit has been reached. */
static int stop_if_reached(flow_step_t *step, flow_work_t *work)
{
    if (*(bool *)work->state)
        flow_close_input(step, 0);
    return 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    const limit_t *self = (limit_t *)step;
    if (self->passed == self->limit)
        flow_close_input(step, input);
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, cut) < 0 ||
        flow_add_stage(pipeline, FLOW_COLLECT, stop_if_reached) < 0)
        return -1;
    return FLOW_PASSES;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return tbox_buffer_format(text, " %" PRIu64, ((const limit_t *)step)->limit);
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    flow_outline_passing(node);
    node->op = FLOW_LIMIT;
    node->limit = ((const limit_t *)step)->limit;
    return 0;
}

static const flow_kind_t kind = {
    .name = "limit",
    .size = sizeof(limit_t),
    .outline = outline,
    .state_size = sizeof(bool),
    .consume = consume,
    .describe = describe,
};

bool flow_is_past_limit(const flow_stream_t *stream)
{
    while (stream->edges != NULL && stream->edges->next == NULL &&
           stream->step->run->rejects == NULL) {
        const flow_step_t *step = stream->edges->step;
        if (step->kind == &kind &&
            ((const limit_t *)step)->passed == ((const limit_t *)step)->limit)
            return true;
        if (step->sees_all || step->gathers || step->diverted.edges != NULL)
            break;
        stream = &step->output;
    }
    return false;
}

flow_stream_t *flow_limit(flow_stream_t *input, uint64_t count)
{
    limit_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    self->limit = count;
    self->step.stops = true;
    return &self->step.output;
}

flow_stream_t *flow_parse_limit(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    uint64_t count;
    if (flow_parse_count(&clause->items[1], 0, UINT64_MAX, &count) < 0)
        return NULL;
    flow_rank_by_sort(input);
    return flow_limit(input, count);
}
