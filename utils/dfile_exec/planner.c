#include "planner.h"

#include <errno.h>
#include <unistd.h>

#include "tool.h"

/* Marks the steps that -f passes over. Returns those and the ones that it resets, to free. */
static bool *mark_from(planner_t *planner, const step_t *from)
{
    const job_t *job = from->job;
    bool *marked = graph_descendants(from), *earlier = graph_ancestors(from);
    for (size_t number = 0; number < job->step_count; number++) {
        if (!marked[number] && (earlier[number] || number < step_number(from)))
            marked[number] = planner->passed_over[number] = !job->steps[number].always;
    }
    free(earlier);
    return marked;
}

void planner_init(planner_t *planner, const job_t *job, const step_t *from, plan_context_t context)
{
    *planner =
        (planner_t){.context = context,
                    .passed_over = tool_need(tbox_new(job->step_count, sizeof(bool))),
                    .last_worked = tool_need(tbox_new(job->step_count, sizeof(const step_t *))),
                    .from = from};
    graph_walk_start(&planner->walk, job);
    bool *excused = from != NULL ? mark_from(planner, from)
                                 : tool_need(tbox_new(job->step_count, sizeof *excused));
    edits_find(&planner->edits, job, context.history, excused, context.keeps_done);
    free(excused);
}

/* The last step is reset first, so that a crash leaves no step done after one that is not. */
static void reset_from(history_t *history, const step_t *from)
{
    const job_t *job = from->job;
    size_t *order = graph_order(job);
    bool *later = graph_descendants(from);
    for (size_t i = job->step_count; i-- > 0;)
        if (later[order[i]])
            history_reset(history, &job->steps[order[i]], NULL);
    free(later);
    free(order);
}

void planner_start(planner_t *planner)
{
    if (planner->from != NULL)
        reset_from(planner->context.history, planner->from);
    edits_apply(&planner->edits);
    history_sync(planner->context.history);
}

static bool lacks_partition_file(const step_t *step)
{
    return step->partition_file != NULL && access(step->partition_file, F_OK) < 0 &&
           errno == ENOENT;
}

/* A step that the job has gone past may have had its partition file removed by a later one. */
static bool is_cleared_away(const step_t *step, history_t *history)
{
    if (step->always || !history_has_begun(history, step) || !lacks_partition_file(step))
        return false;
    bool *later = graph_descendants(step), gone_past = false;
    later[step_number(step)] = false;
    for (size_t i = 0; i < step->job->step_count && !gone_past; i++)
        gone_past = later[i] && history_has_begun(history, &step->job->steps[i]);
    free(later);
    return gone_past;
}

/* -f has just reset the later steps, so they cannot vouch for a partition file that is gone. */
static bool is_done(planner_t *planner, const step_t *step)
{
    if (lacks_partition_file(step))
        return history_has_begun(planner->context.history, step);
    plan_t plan;
    bool done = plan_make(&plan, step, &planner->context) == 0 && plan.pending_count == 0;
    plan_free(&plan);
    return done;
}

/* Without a log, nothing is known of what is done. */
static verdict_t pass_over(planner_t *planner, const step_t *step)
{
    if (planner->context.history->path == NULL || is_done(planner, step))
        return PASSED_OVER;
    planner->leaves_undone = true;
    tbox_set_error("-f %s skips step %s, which is not done; leave out -f to run it",
                   planner->from->name, step->name);
    return plan_warn() < 0 ? UNPLANNABLE : PASSED_OVER;
}

/* A step that says what it reads has been checked, and needs no warning. */
static verdict_t skip(planner_t *planner, const step_t *step, verdict_t verdict)
{
    const step_t *worked = planner->last_worked[step_number(step)];
    planner->skipped = true;
    if (worked == NULL || planner->warned || (step->declares_reads && verdict == PLANNED))
        return verdict;
    planner->warned = true;
    tbox_set_error("step %s is skipped as done, though step %s had more to do; -f %s runs it again",
                   step->name, worked->name, step->name);
    return plan_warn() < 0 ? UNPLANNABLE : verdict;
}

static void note_work(planner_t *planner, const step_t *step)
{
    if (!step->always) {
        planner->last_worked[step_number(step)] = step;
        planner->worked = true;
    }
}

verdict_t planner_next(planner_t *planner, plan_t *plan)
{
    const step_t *step = graph_walk_next(&planner->walk);
    *plan = (plan_t){.step = step};
    if (step == NULL)
        return NONE_READY;
    if (planner->passed_over[step_number(step)])
        return pass_over(planner, step);
    if (is_cleared_away(step, planner->context.history))
        return skip(planner, step, CLEARED_AWAY);
    if (planner->context.dry_run && lacks_partition_file(step)) {
        note_work(planner, step);
        return UNFORESEEN;
    }
    if (plan_make(plan, step, &planner->context) < 0)
        return UNPLANNABLE;
    plan_commit(plan, &planner->context);
    if (plan->pending_count > 0)
        note_work(planner, step);
    else if (plan->unit_count > 0)
        return skip(planner, step, PLANNED);
    return PLANNED;
}

void planner_complete(planner_t *planner, const step_t *step)
{
    const step_t *worked = planner->last_worked[step_number(step)];
    for (size_t i = 0; worked != NULL && i < step->dependents.count; i++)
        planner->last_worked[step->dependents.numbers[i]] = worked;
    graph_walk_complete(&planner->walk, step);
}

void planner_end(planner_t *planner, bool succeeded)
{
    if (succeeded && planner->skipped && !planner->worked) {
        tbox_set_error("job %s is already done according to %s; to run it again, give a new run id "
                       "with -r, or a step with -f",
                       planner->walk.job->name, planner->context.history->path);
        tbox_report();
    }
    rewritten_free(&planner->context.rewritten);
    graph_walk_free(&planner->walk);
    free(planner->passed_over);
    free(planner->last_worked);
}
