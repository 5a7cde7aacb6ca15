/* Deciding what each of a job's steps has to do, as it becomes ready. */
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
    *planner = (planner_t){.context = context,
                           .passed_over = tool_need(tbox_new(job->step_count, sizeof(bool))),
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
    planner->has_past = planner->context.history->units.count > 0;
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
    if (tool_settings.strict) {
        tbox_set_error("%s (an error under --strict)", tbox_error());
        return UNPLANNABLE;
    }
    tbox_notify("%s", tbox_error());
    return PASSED_OVER;
}

/* Returns 1 if some unit of the step is done, 0 if none is, or -1 if one cannot run again. */
static int check_outdated(history_t *history, const step_t *cause, const step_t *step)
{
    int any_done = 0;
    for (const known_unit_t *unit = history_units(history, step); unit != NULL; unit = unit->next) {
        const past_t past = history_of_unit(history, step, unit->partition);
        if (past.state != PAST_SUCCEEDED)
            continue;
        if (!edits_may_repeat(step, &past))
            return tbox_fail(
                "step %s has more to do, but %s, which depends on it and is done, %s, so "
                "it may not be safe to run again; give --keep-done to do only the new "
                "work, and afterwards -f %s if that is to run again",
                cause->name, unit_name(step->name, unit->partition).text, tbox_error(), step->name);
        any_done = 1;
    }
    return any_done;
}

/* The steps that were done after `cause` have not seen the work that it is about to do, so they are
 * forgotten, the last first. One that says what it reads finds out for itself, when it is reached.
 */
static int outdate_later_steps(planner_t *planner, const step_t *cause)
{
    const job_t *job = cause->job;
    history_t *history = planner->context.history;
    if (cause->always || planner->context.keeps_done || !planner->has_past)
        return 0;
    enum { UNTOUCHED, FOLLOWS, OUTDATED };
    char *marks = tool_need(tbox_new(job->step_count, sizeof *marks));
    size_t *order = graph_order(job);
    int status = 0;
    marks[step_number(cause)] = FOLLOWS;
    for (size_t i = 0; i < job->step_count && status >= 0; i++) {
        const step_t *step = &job->steps[order[i]];
        if (marks[order[i]] == UNTOUCHED || (step != cause && step->declares_reads))
            continue;
        if (step != cause && !step->always && !planner->passed_over[order[i]] &&
            (status = check_outdated(history, cause, step)) > 0)
            marks[order[i]] = OUTDATED;
        for (size_t j = 0; j < step->dependents.count; j++)
            marks[step->dependents.numbers[j]] = FOLLOWS;
    }
    for (size_t i = job->step_count; i-- > 0 && status >= 0;) {
        if (marks[order[i]] != OUTDATED)
            continue;
        tbox_set_error("it depends on step %s, which had more to do", cause->name);
        history_reset(history, &job->steps[order[i]], tbox_error());
        history_sync(history);
    }
    free(order);
    free(marks);
    return status < 0 ? -1 : 0;
}

verdict_t planner_next(planner_t *planner, plan_t *plan)
{
    const step_t *step = graph_walk_next(&planner->walk);
    *plan = (plan_t){.step = step};
    if (step == NULL)
        return NONE_READY;
    if (planner->passed_over[step_number(step)])
        return pass_over(planner, step);
    if (is_cleared_away(step, planner->context.history)) {
        planner->skipped = true;
        return CLEARED_AWAY;
    }
    if (planner->context.dry_run && lacks_partition_file(step)) {
        planner->worked |= !step->always;
        return UNFORESEEN;
    }
    if (plan_make(plan, step, &planner->context) < 0 ||
        (plan->pending_count > 0 && outdate_later_steps(planner, step) < 0))
        return UNPLANNABLE;
    plan_commit(plan, &planner->context);
    planner->worked |= plan->pending_count > 0 && !step->always;
    planner->skipped |= plan->pending_count == 0 && plan->unit_count > 0;
    return PLANNED;
}

void planner_complete(planner_t *planner, const step_t *step)
{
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
}
