/* A pipeline's steps form a tree, listed parents first. Each batch in flight has a slot, which
 * holds a work for each step. The stages that tbox/pipeline.h runs on a slot are:
 *
 *     the producer's, (enter, the step's)..., review, the FLOW_OUTPUT ones
 *
 * Entering gives a step its own copy of its parent's frame, so one stream can feed many steps.
 * The review counts the records, and fails the batch if any step has found a fault (faults.c).
 *
 * When a stage asks to be called again, the slot makes another pass over the stages from there on.
 * Only the steps below that stage have anything new to see. So a work remembers the pass on which
 * it last had a frame, and a step runs only if its parent's pass is the present one. */
#include "slots.h"
#include "tbox/machine.h"

static int add_node(flow_pipeline_t *pipeline, node_t node)
{
    if (TBOX_RESERVE(pipeline->nodes, pipeline->node_capacity, pipeline->node_count + 1) < 0)
        return -1;
    pipeline->nodes[pipeline->node_count++] = node;
    return 0;
}

flow_pipeline_t *flow_pipeline_new(flow_step_t *producer)
{
    flow_pipeline_t *pipeline = tbox_new(1, sizeof *pipeline);
    if (pipeline == NULL || add_node(pipeline, (node_t){.step = producer}) < 0) {
        free(pipeline);
        return NULL;
    }
    pipeline->run = producer->run;
    pipeline->rejects_turn = -1;
    pipeline->may_stop = producer->may_stop;
    pipeline->last_number = UINT64_MAX;
    return pipeline;
}

int flow_add_stages(flow_pipeline_t *pipeline, flow_timing_t timing, flow_stage_t *stage,
                    size_t count)
{
    if (TBOX_RESERVE(pipeline->stages, pipeline->stage_capacity, pipeline->stage_count + count) < 0)
        return -1;
    for (size_t index = 0; index < count; index++)
        pipeline->stages[pipeline->stage_count++] =
            (stage_t){pipeline, stage, timing, pipeline->node_count - 1, index};
    return 0;
}

int flow_add_stage(flow_pipeline_t *pipeline, flow_timing_t timing, flow_stage_t *stage)
{
    return flow_add_stages(pipeline, timing, stage, 1);
}

/* Whether the last step begun may give more records than it takes. Its stages for output would be
 * run again for each portion. */
static bool may_need_portions(const flow_pipeline_t *pipeline)
{
    const size_t last = pipeline->node_count - 1;
    for (size_t i = pipeline->stage_count; i > 0 && pipeline->stages[i - 1].node == last; i--)
        if (pipeline->stages[i - 1].timing == FLOW_OUTPUT)
            return false;
    return last == 0 || pipeline->nodes[last].step->kind->consume != NULL;
}

ssize_t flow_pipeline_begin_step(flow_pipeline_t *pipeline, flow_edge_t *edge, size_t parent)
{
    if (pipeline->nodes[parent].child_count++ == 0 && may_need_portions(pipeline) &&
        flow_add_stage(pipeline, FLOW_PARALLEL, flow_give_portion) < 0)
        return -1;
    if (add_node(pipeline, (node_t){edge->step, edge, .parent = parent}) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, NULL) < 0)
        return -1;
    return (ssize_t)pipeline->node_count - 1;
}

void flow_pipeline_keep_frames(flow_pipeline_t *pipeline)
{
    pipeline->nodes[pipeline->node_count - 1].keeps = true;
}

/* A step with one stage and one taker has no more use for its frame's arrays. */
static bool gives_frame_away(const node_t *node)
{
    return node->edge != NULL && node->step->kind->consume == NULL && node->child_count == 1;
}

static int enter(const flow_pipeline_t *pipeline, const node_t *node, node_work_t *own,
                 slot_t *slot)
{
    const node_work_t *parent = &slot->works[node->parent];
    if (parent->pass != slot->pass)
        return 0;
    const flow_stream_t *stream = node->edge->stream;
    dfile_frame_t *frame = &own->work.frame;
    *frame = stream == &stream->step->diverted ? parent->work.diverted : parent->work.frame;
    frame->step = node->step->title;
    frame->rejects_none = node->step->rejects_none;
    own->work.diverted.count = 0;
    own->pass = slot->pass;
    flow_cut_at_fault(frame);
    own->in += frame->count;
    if (frame->count == 0 ||
        (frame->layout == stream->layout && gives_frame_away(&pipeline->nodes[node->parent])))
        return 0;
    uint32_t *rows = tbox_stack_push(&slot->stack, frame->count, sizeof *rows);
    if (rows == NULL)
        return -1;
    frame->rows = memcpy(rows, frame->rows, frame->count * sizeof *rows);
    return flow_widen(frame, stream->layout);
}

static int call(const stage_t *stage, slot_t *slot)
{
    const flow_pipeline_t *pipeline = stage->pipeline;
    flow_step_t *step = pipeline->nodes[stage->node].step;
    node_work_t *own = &slot->works[stage->node];
    const bool timed = pipeline->run->settings.timed;
    const double started = timed ? tbox_now() : 0;
    own->work.index = stage->index;
    slot->refused.count = 0;
    const int status = stage->run(step, &own->work);
    own->rejected += slot->refused.count;
    if (timed)
        own->seconds += tbox_now() - started;
    if (status >= 0)
        return status;
    return flow_check_faults(pipeline, slot) < 0 ? -1 : flow_fail_in(step);
}

static int run_stage(void *context, void *item, unsigned worker)
{
    const stage_t *stage = context;
    slot_t *slot = item;
    node_work_t *own = &slot->works[stage->node];
    flow_work_t *work = &own->work;
    const flow_pipeline_t *pipeline = stage->pipeline;
    repeat_t *repeat = &slot->repeats[stage - pipeline->stages];
    if (stage->node > 0 && slot->number > pipeline->last_number)
        return 0;
    if (slot->faulted != NULL && repeat->is_due) {
        slot->pass++; /* on which no step has anything to see */
        return 0;
    }
    if (stage->run == NULL)
        return enter(pipeline, &pipeline->nodes[stage->node], own, slot);

    if ((work->repeated = repeat->is_due)) {
        slot->repeats_due--;
        own->pass = ++slot->pass;
        work->frame = repeat->frame;
        work->diverted = repeat->diverted;
        tbox_stack_pop_to(&slot->stack, repeat->mark);
    } else if (own->pass != slot->pass || (work->frame.count + work->diverted.count == 0 &&
                                           stage->node > 0 && stage->timing != FLOW_OUTPUT)) {
        return 0;
    } else {
        *repeat = (repeat_t){false, work->frame, work->diverted, slot->stack.top};
    }
    work->worker = worker;
    const int status = call(stage, slot);
    repeat->is_due = status == TBOX_AGAIN;
    slot->repeats_due += repeat->is_due;
    if (pipeline->may_stop && status >= 0)
        flow_watch_stage(stage, slot, &repeat->frame);
    return status;
}

static int review(void *context, void *item, unsigned worker)
{
    (void)worker;
    flow_pipeline_t *pipeline = context;
    slot_t *slot = item;
    for (size_t i = 0; i < pipeline->node_count; i++) {
        node_work_t *own = &slot->works[i];
        if (own->pass == slot->pass && !pipeline->nodes[i].keeps) {
            own->out += own->work.frame.count;
            own->diverted += own->work.diverted.count;
        }
    }
    return flow_review_faults(pipeline, slot);
}

static int start_running(flow_pipeline_t *pipeline)
{
    const unsigned threads = flow_threads(pipeline->run);
    tbox_stage_t *stages = tbox_new(pipeline->stage_count + 1, sizeof *stages), *next = stages;
    pipeline->depth = tbox_pipeline_depth(threads);
    pipeline->slots = tbox_new(pipeline->depth, sizeof *pipeline->slots);
    if (stages != NULL && pipeline->slots != NULL) {
        stage_t *const end = pipeline->stages + pipeline->stage_count;
        for (stage_t *stage = pipeline->stages; stage < end; stage++)
            if (stage->timing <= FLOW_IN_ORDER)
                *next++ = (tbox_stage_t){run_stage, stage, stage->timing == FLOW_IN_ORDER};
        *next++ = (tbox_stage_t){review, pipeline, false};
        for (stage_t *stage = pipeline->stages; stage < end; stage++)
            if (stage->timing == FLOW_OUTPUT)
                *next++ = (tbox_stage_t){run_stage, stage, true};
        pipeline->running =
            tbox_pipeline_new(stages, (size_t)(next - stages), pipeline->depth, threads);
    }
    free(stages);
    return pipeline->running != NULL ? 0 : -1;
}

/* A slot gets its memory when it is first used, so that a small input costs little. */
static int equip(const flow_pipeline_t *pipeline, slot_t *slot)
{
    if ((slot->works = tbox_new(pipeline->node_count, sizeof *slot->works)) == NULL ||
        (slot->repeats = tbox_new(pipeline->stage_count, sizeof *slot->repeats)) == NULL)
        return -1;
    for (size_t i = 0; i < pipeline->node_count; i++) {
        const node_t *node = &pipeline->nodes[i];
        flow_work_t *work = &slot->works[i].work;
        work->input = node->edge != NULL ? (size_t)(node->edge - node->step->inputs) : 0;
        work->origin.refused = pipeline->run->rejects != NULL ? &slot->refused : NULL;
        if ((work->state = tbox_new(1, node->step->kind->state_size)) == NULL)
            return -1;
    }
    return 0;
}

static int submit(flow_pipeline_t *pipeline, uint64_t number)
{
    slot_t *slot = &pipeline->slots[number % pipeline->depth];
    if (number < pipeline->depth && equip(pipeline, slot) < 0)
        return -1;
    tbox_stack_pop_to(&slot->stack, (tbox_mark_t){0});
    slot->number = number;
    for (size_t i = 0; i < pipeline->node_count; i++) {
        slot->works[i].work.number = number;
        slot->works[i].taken_from = NULL;
    }

    const flow_step_t *producer = pipeline->nodes[0].step;
    flow_work_t *work = &slot->works[0].work;
    work->frame = (dfile_frame_t){.layout = producer->output.layout,
                                  .stack = &slot->stack,
                                  .origin = &work->origin,
                                  .step = producer->title};
    work->diverted = work->frame;
    slot->works[0].pass = ++slot->pass;
    tbox_pipeline_submit(pipeline->running, slot);
    return 0;
}

static int hand_in_rejects(flow_pipeline_t *pipeline, dfile_reject_list_t *list)
{
    dfile_rejects_t *rejects = pipeline->run->rejects;
    if (list->count == 0)
        return 0;
    if (pipeline->rejects_turn < 0 &&
        (pipeline->rejects_turn = dfile_rejects_take_turn(rejects, NULL)) < 0)
        return -1;
    return dfile_rejects_hand_in(rejects, (size_t)pipeline->rejects_turn, list, 0) < 0 ? -1 : 0;
}

/* Counts are taken here, in order, so that batches begun in vain never show in them. */
static int collect(flow_pipeline_t *pipeline, slot_t *slot)
{
    for (size_t i = 0; i < pipeline->stage_count; i++)
        if (pipeline->stages[i].timing == FLOW_COLLECT && call(&pipeline->stages[i], slot) < 0)
            return -1;
    for (size_t i = 0; i < pipeline->node_count; i++) {
        const node_t *node = &pipeline->nodes[i];
        node_work_t *own = &slot->works[i];
        if (node->edge != NULL)
            node->edge->count += own->in;
        node->step->output.count += own->out;
        node->step->diverted.count += own->diverted;
        node->step->unmatched += own->work.unmatched;
        node->step->seconds += own->seconds;
        node->step->rejected += own->rejected;
        own->in = own->rejected = own->out = own->diverted = own->work.unmatched = 0;
        own->seconds = 0;
    }
    if (dfile_rejects_hand_in_late(pipeline->run->rejects, &pipeline->late_rejects,
                                   &slot->refused.late) < 0)
        return -1;
    return hand_in_rejects(pipeline, &slot->refused.list);
}

int flow_pipeline_run(flow_pipeline_t *pipeline, bool (*is_wanted)(flow_step_t *producer))
{
    for (size_t i = pipeline->node_count; i-- > 0;)
        flow_weigh_step(pipeline->nodes[i].step);
    if (start_running(pipeline) < 0)
        return -1;
    for (uint64_t number = 0; is_wanted(pipeline->nodes[0].step);) {
        while (tbox_pipeline_has_room(pipeline->running))
            if (submit(pipeline, number++) < 0)
                return -1;
        slot_t *slot = tbox_pipeline_collect(pipeline->running);
        if (slot == NULL || collect(pipeline, slot) < 0 || flow_judge_faults(pipeline, slot) < 0)
            return -1;
        if (slot->works[0].work.is_last)
            break;
    }
    flow_pass_on_need(pipeline);
    return dfile_rejects_hand_in_late(pipeline->run->rejects, &pipeline->late_rejects, NULL);
}

static void free_slot(const flow_pipeline_t *pipeline, slot_t *slot)
{
    for (size_t i = 0; slot->works != NULL && i < pipeline->node_count; i++) {
        const flow_kind_t *kind = pipeline->nodes[i].step->kind;
        void *state = slot->works[i].work.state;
        if (state != NULL && kind->free_state != NULL)
            kind->free_state(state);
        free(state);
    }
    free(slot->works);
    free(slot->repeats);
    tbox_stack_free(&slot->stack);
    dfile_reject_list_free(&slot->refused.list);
    dfile_reject_list_free(&slot->refused.late);
}

void flow_pipeline_free(flow_pipeline_t *pipeline)
{
    if (pipeline == NULL)
        return;
    tbox_pipeline_free(pipeline->running);
    for (size_t i = 0; pipeline->slots != NULL && i < pipeline->depth; i++)
        free_slot(pipeline, &pipeline->slots[i]);
    dfile_reject_list_free(&pipeline->late_rejects);
    free(pipeline->slots);
    free(pipeline->stages);
    free(pipeline->nodes);
    free(pipeline);
}
