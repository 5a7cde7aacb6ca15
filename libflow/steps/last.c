/* The last step keeps the last N records. They go to a spool; once that has N, it becomes the older
 * spool, and the one before it is dropped. So the two always hold the last N, and not much over 2N.
 */
#include <inttypes.h>

#include "../language/syntax.h"
#include "spooling.h"

typedef struct {
    flow_spooling_t spooling;
    flow_spool_t other; /* the older spool; and, while that is replayed, the newer */
    uint64_t count, surplus;
} last_t;

static int start(flow_step_t *step)
{
    last_t *self = (last_t *)step;
    const int status = flow_spooling_start(&self->spooling, flow_reserve(step) / 2);
    self->other = self->spooling.spool;
    return status;
}

static void drop_first(dfile_frame_t *frame, uint64_t count)
{
    count = tbox_min(count, frame->count);
    frame->rows += count;
    frame->count -= count;
}

static int pack(flow_step_t *step, flow_work_t *work)
{
    drop_first(&work->frame,
               work->frame.count - tbox_min(work->frame.count, ((last_t *)step)->count));
    return flow_spooling_pack(step, work);
}

static void swap_spools(last_t *self)
{
    const flow_spool_t other = self->other;
    self->other = self->spooling.spool;
    self->spooling.spool = other;
}

static int keep(flow_step_t *step, flow_work_t *work)
{
    last_t *self = (last_t *)step;
    if (self->spooling.spool.record_count >= self->count) {
        flow_spool_free(&self->other);
        swap_spools(self);
    }
    return flow_spooling_keep(step, work);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, pack) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, keep) < 0)
        return -1;
    return FLOW_KEEPS;
}

static int finish(flow_step_t *step, size_t input)
{
    (void)input;
    last_t *self = (last_t *)step;
    const uint64_t held = self->other.record_count + self->spooling.spool.record_count;
    self->surplus = held - tbox_min(held, self->count);
    swap_spools(self);
    return 0;
}

static int fetch(flow_step_t *step, flow_work_t *work)
{
    last_t *self = (last_t *)step;
    if (self->spooling.spool.next == self->spooling.spool.size)
        swap_spools(self);
    return flow_spooling_fetch(step, work);
}

static int unpack(flow_step_t *step, flow_work_t *work)
{
    const uint64_t surplus = ((last_t *)step)->surplus;
    if (flow_spooling_unpack(step, work) < 0)
        return -1;
    drop_first(&work->frame, surplus - tbox_min(surplus, ((flow_replayed_t *)work->state)->first));
    return 0;
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    return flow_spooling_replay(step, pipeline, fetch, unpack);
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return tbox_buffer_format(text, " %" PRIu64, ((const last_t *)step)->count);
}

static void free_step(flow_step_t *step)
{
    flow_spooling_free(step);
    flow_spool_free(&((last_t *)step)->other);
}

static const flow_kind_t kind = {
    .name = "last",
    .size = sizeof(last_t),
    .state_size = sizeof(flow_replayed_t),
    .holds = true,
    .start = start,
    .consume = consume,
    .finish = finish,
    .produce = produce,
    .describe = describe,
    .free_state = flow_spooling_free_state,
    .free = free_step,
};

flow_stream_t *flow_parse_last(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    last_t *self = flow_add_step(input->step->run, &kind, &input, 1);
    if (self == NULL || flow_parse_count(&clause->items[1], 0, UINT64_MAX, &self->count) < 0)
        return NULL;
    return &self->spooling.step.output;
}
