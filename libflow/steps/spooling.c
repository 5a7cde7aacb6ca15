/* The stages that spool a step's frames and replay them. */
#include "spooling.h"

#include "../execution/state.h"

int flow_spooling_start(flow_spooling_t *self, size_t memory)
{
    flow_step_t *step = &self->step;
    const flow_stream_t *input = flow_input(step, step->input_count - 1);
    self->spool = (flow_spool_t){.step = step, .memory = memory};
    self->keeps_originals = step->run->rejects != NULL;
    const int status =
        flow_packing_init(&self->packing, step->run, input->layout, input->used, true);
    self->packing.keeps_blocks = true;
    return status;
}

int flow_spooling_pack(flow_step_t *step, flow_work_t *work)
{
    const flow_spooling_t *self = (flow_spooling_t *)step;
    flow_packed_t *packed = work->state;
    if (flow_pack(&self->packing, &work->frame, packed) < 0)
        return -1;
    return self->keeps_originals ? dfile_frame_save_originals(&work->frame, &packed->bytes) : 0;
}

int flow_spooling_keep(flow_step_t *step, flow_work_t *work)
{
    const flow_packed_t *packed = work->state;
    return flow_spool_add(&((flow_spooling_t *)step)->spool, tbox_buffer_slice(&packed->bytes),
                          packed->count);
}

int flow_spooling_fetch(flow_step_t *step, flow_work_t *work)
{
    flow_spooling_t *self = (flow_spooling_t *)step;
    flow_replayed_t *state = work->state;
    const int status = flow_spool_next(&self->spool, &state->packed.bytes, &state->packed.count);
    state->first = self->fetched;
    self->fetched += state->packed.count;
    work->is_last = status == 0;
    return status < 0 ? -1 : 0;
}

int flow_spooling_unpack(flow_step_t *step, flow_work_t *work)
{
    const flow_spooling_t *self = (flow_spooling_t *)step;
    flow_packed_t *packed = work->state;
    if (flow_unpack(&self->packing, packed, work) < 0)
        return -1;
    return self->keeps_originals && packed->count > 0
               ? dfile_frame_restore_originals(&work->frame, tbox_buffer_slice(&packed->bytes))
               : 0;
}

int flow_spooling_replay(flow_step_t *step, flow_pipeline_t *pipeline, flow_stage_t *fetch,
                         flow_stage_t *unpack)
{
    flow_spooling_t *self = (flow_spooling_t *)step;
    if (self->has_replayed)
        return 0;
    self->has_replayed = true;
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, fetch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, unpack) < 0)
        return -1;
    return 1;
}

void flow_spooling_free_state(void *state)
{
    flow_packed_free(state);
}

void flow_spooling_free(flow_step_t *step)
{
    flow_spool_free(&((flow_spooling_t *)step)->spool);
}
