/* When a bad record fails the run: if a run that took one record at a time would have met it.
 *
 * Mostly that is always. But a limit lets the reading stop, and the batch in which it does so has
 * records past that point, as many as chance and --memory would have it. So in a pipeline that may
 * stop, a fault only ends the stream: the steps below get the records before it, and later batches
 * are passed over. The fault counts if some step then still needs more.
 *
 * A join that has spilled takes all of its input before the limit below it sees a record. It keeps
 * the fault, which then ends the stream that it produces, and is judged there in the same way. */
#include "slots.h"

/* A step's own records come from those before any fault above it, so its fault is the earlier. */
static const node_work_t *find_fault(const flow_pipeline_t *pipeline, const slot_t *slot)
{
    for (size_t i = pipeline->node_count; i-- > 0;)
        if (slot->works[i].work.origin.failed)
            return &slot->works[i];
    return NULL;
}

int flow_check_faults(const flow_pipeline_t *pipeline, const slot_t *slot)
{
    const node_work_t *faulted = find_fault(pipeline, slot);
    return faulted != NULL ? dfile_origin_check(&faulted->work.origin) : 0;
}

static void end_with(flow_pipeline_t *pipeline, const slot_t *slot)
{
    uint64_t last = pipeline->last_number;
    while (slot->number < last &&
           !atomic_compare_exchange_weak(&pipeline->last_number, &last, slot->number))
        continue;
}

static void note_taken(node_work_t *own, const dfile_frame_t *frame)
{
    if (frame->count > 0) {
        own->taken_from = frame->origin;
        own->taken = flow_rows_spanned(frame);
    }
}

void flow_watch_stage(const stage_t *stage, slot_t *slot, const dfile_frame_t *before)
{
    node_work_t *own = &slot->works[stage->node];
    const dfile_frame_t *frame = &own->work.frame;
    if (before->origin == NULL) /* the step that diverts has had no records */
        return;
    if (frame->origin != before->origin) {
        own->makes_records = true;
        note_taken(own, before);
    } else if (stage->timing != FLOW_PARALLEL && frame->origin != &own->work.origin) {
        note_taken(own, frame);
    }
    if (before->origin->failed || frame->origin->failed)
        end_with(stage->pipeline, slot);
}

/* The passes that are still to come may find an earlier one of the producer's records at fault. */
int flow_review_faults(flow_pipeline_t *pipeline, slot_t *slot)
{
    const node_work_t *faulted = find_fault(pipeline, slot);
    if (faulted == NULL || (faulted == slot->works && slot->repeats_due > 0))
        return 0;
    if (!pipeline->may_stop)
        return dfile_origin_check(&faulted->work.origin);
    end_with(pipeline, slot);
    slot->faulted = faulted;
    return 0;
}

static bool has_passed_fault(const node_work_t *own, const node_work_t *faulted)
{
    return faulted != NULL && own->taken_from == &faulted->work.origin &&
           own->taken > faulted->work.origin.failed_row;
}

/* A step is content if it has had all that it wants, or can keep the fault for later. */
static int find_content(flow_pipeline_t *pipeline, const slot_t *slot, const char *reason)
{
    for (size_t i = 1; i < pipeline->node_count; i++) {
        node_t *node = &pipeline->nodes[i];
        flow_step_t *step = node->step;
        const node_work_t *own = &slot->works[i];
        if ((node->is_content = pipeline->nodes[node->parent].is_content) ||
            (slot->faulted != NULL && own <= slot->faulted) || has_passed_fault(own, slot->faulted))
            continue;
        if (step->is_delaying && !node->edge->closed) {
            if (!(step->fault = tbox_arena_string(&step->run->arena, tbox_slice_of(reason))))
                return -1;
            flow_close_input(step, (size_t)(node->edge - step->inputs));
        }
        node->is_content = node->edge->closed;
    }
    return 0;
}

/* What a step has made or kept from records past the fault lacks the bad one, and so is wrong. */
static bool is_needed(flow_pipeline_t *pipeline, const slot_t *slot)
{
    for (size_t i = pipeline->node_count; i-- > 1;) {
        const node_t *node = &pipeline->nodes[i];
        const node_work_t *own = &slot->works[i];
        const bool is_spoilt =
            (own->makes_records || node->step->is_delaying) && has_passed_fault(own, slot->faulted);
        pipeline->nodes[node->parent].needs_fault |=
            !node->is_content &&
            (node->needs_fault || node->child_count == 0 || node->step->sees_all || is_spoilt);
    }
    return pipeline->nodes[0].needs_fault;
}

int flow_judge_faults(flow_pipeline_t *pipeline, const slot_t *slot)
{
    const char *reason = slot->faulted != NULL         ? slot->faulted->work.origin.reason
                         : slot->works[0].work.is_last ? pipeline->nodes[0].step->fault
                                                       : NULL;
    if (reason == NULL)
        return 0;
    if (find_content(pipeline, slot, reason) < 0)
        return -1;
    return is_needed(pipeline, slot) ? tbox_fail("%s", reason) : 0;
}

void flow_pass_on_need(const flow_pipeline_t *pipeline)
{
    for (size_t i = 1; i < pipeline->node_count && !pipeline->may_stop; i++)
        if (pipeline->nodes[i].step->is_delaying)
            pipeline->nodes[i].step->sees_all = pipeline->run->has_new_closure = true;
}
