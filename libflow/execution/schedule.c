/* Running a plan, one pipeline at a time.
 *
 * A step can run once all its inputs have finished, as a step that reads can from the start. The
 * run picks such a step, lets it produce all that it has, and ends it; that finishes an input of
 * each step that it feeds, and so others can run.
 *
 * A step takes its inputs one after another: a join must have all of its join side before the
 * first record of the other. So the run prefers a step whose frames can go all the way. If
 * there is none, frames that come too early go to a wait step, which is put in on the spot.
 *
 * For example, let A be grouped as T, and then be joined to T. A is read once, and goes both to the
 * group and, as the join is not ready, to a wait. The group then gives the join its join side, and
 * last the wait gives it A. */
#include <assert.h>

#include "flow/steps.h"
#include "pipeline.h"
#include "tbox/machine.h"

static bool is_ready(const flow_edge_t *edge)
{
    return edge == edge->step->inputs + edge->step->inputs_finished;
}

static bool stream_is_wanted(const flow_stream_t *stream)
{
    for (const flow_edge_t *edge = stream->edges; edge != NULL; edge = edge->next)
        if (!edge->closed && edge->step->wanted)
            return true;
    return false;
}

static bool stream_may_stop(const flow_stream_t *stream)
{
    for (const flow_edge_t *edge = stream->edges; edge != NULL; edge = edge->next)
        if (!edge->step->stops && (!edge->step->may_stop || edge->step->gathers))
            return false;
    return true;
}

/* A stream that leads nowhere is run to its end all the same, for the sake of its checks. */
static bool is_wanted(flow_step_t *producer)
{
    flow_run_t *run = producer->run;
    for (size_t i = run->has_new_closure ? run->step_count : 0; i-- > 0;) {
        flow_step_t *step = run->steps[i];
        step->wanted = step->sees_all || step->output.edges == NULL ||
                       stream_is_wanted(&step->output) || stream_is_wanted(&step->diverted);
        step->may_stop = run->rejects == NULL && !step->sees_all && step->output.edges != NULL &&
                         stream_may_stop(&step->output) && stream_may_stop(&step->diverted);
    }
    run->has_new_closure = false;
    return producer->wanted;
}

/* The edge leaves its stream, and takes that of a new wait step. */
static int insert_wait(flow_edge_t *edge)
{
    flow_run_t *run = edge->step->run;
    flow_stream_t *early = edge->stream;
    run->title = edge->step->title;
    flow_stream_t *waited = flow_wait(early);
    run->title = NULL;
    if (waited == NULL)
        return -1;
    flow_step_t *wait = waited->step;
    wait->prepared = true;
    run->has_new_closure = true; /* so that it is marked like the rest */
    waited->used = early->used;
    waited->place_used = early->place_used;

    flow_edge_t **link = &early->edges;
    while (*link != edge)
        link = &(*link)->next;
    *link = edge->next;
    flow_connect(edge, waited);

    size_t place = run->step_count - 1;
    do
        run->steps[place] = run->steps[place - 1];
    while (run->steps[place--] != edge->step); /* it goes just before the step that it feeds */
    run->steps[place] = wait;
    return 0;
}

static int start(flow_step_t *step)
{
    const bool is_due = !step->started && step->kind->start != NULL;
    step->started = true;
    return is_due && step->kind->start(step) < 0 ? flow_fail_in(step) : 0;
}

static int consume(flow_edge_t *edge, flow_pipeline_t *pipeline)
{
    flow_step_t *step = edge->step;
    const flow_kind_t *kind = step->kind;
    if (kind->consume != NULL)
        return kind->consume(step, (size_t)(edge - step->inputs), pipeline);
    if (kind->process != NULL && flow_add_stage(pipeline, FLOW_PARALLEL, kind->process) < 0)
        return -1;
    return FLOW_PASSES;
}

/* Adds every step that the stream's frames reach. `node` is the number of the stream's own step. */
static int extend(flow_pipeline_t *pipeline, flow_stream_t *stream, size_t node)
{
    /* A wait joins the end of the list, and so is met in its turn. */
    for (flow_edge_t **link = &stream->edges; *link != NULL;) {
        flow_edge_t *edge = *link;
        if (!is_ready(edge)) {
            if (insert_wait(edge) < 0)
                return -1;
            continue;
        }
        link = &edge->next;
        flow_step_t *step = edge->step;
        const ssize_t own = start(step) < 0 ? -1 : flow_pipeline_begin_step(pipeline, edge, node);
        if (own < 0)
            return -1;
        const int status = consume(edge, pipeline);
        if (status < 0)
            return flow_fail_in(step);
        if (status == FLOW_KEEPS)
            flow_pipeline_keep_frames(pipeline);
        else if (extend(pipeline, &step->diverted, (size_t)own) < 0 ||
                 extend(pipeline, &step->output, (size_t)own) < 0)
            return -1;
    }
    return 0;
}

/* Returns 1 if it has run a pipeline, 0 if the step had nothing more, or -1. */
static int produce_once(flow_step_t *step)
{
    flow_pipeline_t *pipeline = flow_pipeline_new(step);
    if (pipeline == NULL)
        return -1;
    const double started = tbox_now();
    int status = step->kind->produce(step, pipeline);
    step->seconds += tbox_now() - started;
    if (status < 0)
        flow_fail_in(step);
    else if (status > 0 &&
             (extend(pipeline, &step->diverted, 0) < 0 || extend(pipeline, &step->output, 0) < 0 ||
              flow_pipeline_run(pipeline, is_wanted) < 0))
        status = -1;
    flow_pipeline_free(pipeline);
    return status;
}

static int finish_inputs(flow_step_t *step)
{
    for (; step->inputs_finished < step->input_count && step->inputs[step->inputs_finished].ended;
         step->inputs_finished++) {
        if (start(step) < 0)
            return -1;
        const double started = tbox_now();
        if (step->kind->finish != NULL && step->kind->finish(step, step->inputs_finished) < 0)
            return flow_fail_in(step);
        step->seconds += tbox_now() - started;
    }
    return 0;
}

static int end_stream(const flow_stream_t *stream)
{
    for (flow_edge_t *edge = stream->edges; edge != NULL; edge = edge->next) {
        edge->ended = true;
        if (finish_inputs(edge->step) < 0)
            return -1;
    }
    return 0;
}

static int drain(flow_step_t *step)
{
    int status = start(step) < 0 ? -1 : step->kind->produce != NULL;
    while (status > 0 && is_wanted(step))
        status = produce_once(step);
    if (status < 0)
        return -1;
    step->ended = true;
    if (step->kind->free != NULL)
        step->kind->free(step);
    flow_give_back(step, step->reserved);
    return end_stream(&step->diverted) < 0 ? -1 : end_stream(&step->output);
}

/* Whether some step below is still waiting for an earlier input. */
static bool is_blocked(flow_step_t *step)
{
    if (step->visit == step->run->visit)
        return false;
    step->visit = step->run->visit;
    for (const flow_stream_t *stream = &step->output; stream != NULL;
         stream = stream == &step->output ? &step->diverted : NULL)
        for (const flow_edge_t *edge = stream->edges; edge != NULL; edge = edge->next)
            if (!is_ready(edge) || is_blocked(edge->step))
                return true;
    return false;
}

static bool would_only_wait(const flow_step_t *step)
{
    const flow_edge_t *edge = step->output.edges;
    return edge != NULL && edge->next == NULL && !is_ready(edge) && step->diverted.edges == NULL;
}

/* Returns NULL when nothing is left. Steps before *first are known to have ended. */
static flow_step_t *choose_step(flow_run_t *run, size_t *first)
{
    flow_step_t *fallback = NULL;
    while (*first < run->step_count && run->steps[*first]->ended)
        ++*first;
    for (size_t i = *first; i < run->step_count; i++) {
        flow_step_t *step = run->steps[i];
        if (step->ended || step->postponed || step->inputs_finished < step->input_count)
            continue;
        run->visit++;
        if (step->kind->produce == NULL || !is_blocked(step))
            return step;
        if (fallback == NULL && !would_only_wait(step))
            fallback = step;
    }
    return fallback;
}

int flow_execute(flow_run_t *run)
{
    if (flow_begin(run) < 0 || flow_prepare(run) < 0 || flow_make_budget(run) < 0)
        return -1;
    tbox_pool_t *before = tbox_pool_use(run->pool);
    run->has_new_closure = true;
    int status = 0;
    size_t first = 0;
    for (flow_step_t *step; status == 0 && (step = choose_step(run, &first)) != NULL;)
        status = drain(step);
    tbox_pool_use(before);

    for (size_t i = first; i < run->step_count && status == 0; i++) {
        assert(run->steps[i]->ended || run->steps[i]->postponed);
        run->steps[i]->postponed = false;
    }
    return status;
}
