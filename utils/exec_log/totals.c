/* Working out totals, critical paths and jobs' states from a log's attempts. */
#include "totals.h"

#include "tool.h"

/* A unit's further inputs or outputs of one tool are all added to the last sum. */
enum { MOST_SUMS_FOR_A_TOOL = 12, MOST_COUNTS_COMPARED = 200 };

static int by_job_and_start(const void *left, const void *right)
{
    const attempt_t *a = left, *b = right;
    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Attempts must come in order of their start. */
static void add_time(busy_time_t *busy, const attempt_t *attempt)
{
    if (attempt->end > busy->until) {
        busy->total += attempt->end - (attempt->start > busy->until ? attempt->start : busy->until);
        busy->until = attempt->end;
    }
}

static void add_unit(totals_t *totals, const attempt_t *attempt)
{
    totals->units[attempt->state]++;
    if (totals->slowest == NULL || attempt_duration(attempt) > attempt_duration(totals->slowest))
        totals->slowest = attempt;
}

static bool is_alike(const count_t *one, const count_t *other)
{
    return (one->figures[READ] < 0) == (other->figures[READ] < 0) &&
           strcmp(one->tool, other->tool) == 0;
}

/* Units that run one command mostly name files of their own, so counts are matched by their place:
 * the first input of dfile_join in one unit is added to the first in another. */
static void add_count(summary_t *summary, step_t *step, const count_t *count, unsigned position)
{
    count_t **link = &step->counts;
    while (*link != NULL && !(is_alike(*link, count) && (*link)->position == position))
        link = &(*link)->next;
    count_t *sum = *link;
    if (sum == NULL) {
        sum = *link = tool_need(tbox_arena_new(&summary->arena, 1, sizeof *sum));
        *sum = *count;
        sum->next = NULL;
        sum->position = position;
        return;
    }
    sum->more_dfiles += strcmp(sum->dfile, count->dfile) != 0;
    for (int i = 0; i < FIGURE_COUNT; i++)
        if (count->figures[i] > 0 && sum->figures[i] >= 0 &&
            __builtin_add_overflow(sum->figures[i], count->figures[i], &sum->figures[i]))
            sum->figures[i] = INT64_MAX;
}

static unsigned position_of(const attempt_t *attempt, const count_t *count)
{
    unsigned position = 0, compared = 0;
    for (const count_t *earlier = attempt->counts; earlier != count; earlier = earlier->next) {
        position += is_alike(earlier, count);
        if (position == MOST_SUMS_FOR_A_TOOL - 1 || ++compared == MOST_COUNTS_COMPARED)
            break;
    }
    return position;
}

static void add_attempt(summary_t *summary, attempt_t *attempt)
{
    job_t *job = &summary->jobs[attempt->job];
    step_t *step = &summary->steps[attempt->step];
    if (job->attempt_count++ == 0)
        job->attempts = attempt;
    add_time(&job->totals.elapsed, attempt);
    if (attempt->number > step->reset_at)
        add_time(&step->totals.elapsed, attempt);
    else
        attempt->is_current = false;
    if (!attempt->is_current)
        return;
    add_unit(&job->totals, attempt);
    add_unit(&step->totals, attempt);
    if (attempt->state == DONE)
        for (const count_t *count = attempt->counts; count != NULL; count = count->next)
            add_count(summary, step, count, position_of(attempt, count));
}

/* The critical path is the chain of dependent steps whose elapsed times have the greatest sum. A
 * step is logged after those that it waits for, so one pass in that order finds it. */
static void find_critical_path(summary_t *summary, job_t *job)
{
    size_t last = NO_STEP;
    for (size_t index = job->first_step; index != NO_STEP; index = summary->steps[index].next) {
        step_t *step = &summary->steps[index];
        step->path_previous = NO_STEP;
        int64_t before = 0;
        for (size_t i = 0; i < step->after_count; i++) {
            if (step->after[i] < index && summary->steps[step->after[i]].path_time >= before) {
                step->path_previous = step->after[i];
                before = summary->steps[step->after[i]].path_time;
            }
        }
        if (__builtin_add_overflow(before, step->totals.elapsed.total, &step->path_time))
            step->path_time = INT64_MAX;
        if (step->path_time > job->critical_time) {
            job->critical_time = step->path_time;
            last = index;
        }
    }
    for (; last != NO_STEP; last = summary->steps[last].path_previous)
        summary->steps[last].is_critical = true;
}

static size_t started_units(const totals_t *totals)
{
    return totals->units[DONE] + totals->units[FAILED] + totals->units[RUNNING] +
           totals->units[LOST];
}

/* An older release did not log how a job ended, so its units must speak for it. */
static state_t state_from_units(const summary_t *summary, const job_t *job)
{
    if (job->totals.units[FAILED] > 0)
        return FAILED;
    for (size_t step = job->first_step; step != NO_STEP; step = summary->steps[step].next)
        if (started_units(&summary->steps[step].totals) == 0)
            return LOST;
    return job->totals.units[LOST] > 0 ? LOST : DONE;
}

static void settle_state(const summary_t *summary, job_t *job)
{
    if (job->runner == RUNNER_FINISHED)
        return;
    if (job->totals.units[RUNNING] > 0 ||
        (summary->has_runner && job == &summary->jobs[summary->latest_job]))
        job->state = RUNNING;
    else
        job->state = job->runner == RUNNER_BEGAN ? LOST : state_from_units(summary, job);
}

void totals_add_up(summary_t *summary)
{
    if (summary->attempt_count > 0)
        qsort(summary->attempts, summary->attempt_count, sizeof(attempt_t), by_job_and_start);
    for (size_t i = 0; i < summary->attempt_count; i++)
        add_attempt(summary, &summary->attempts[i]);
    for (size_t i = summary->attempt_count; i-- > 0;) {
        attempt_t *attempt = &summary->attempts[i];
        if (attempt->is_current) {
            attempt->next_unit = summary->steps[attempt->step].first_unit;
            summary->steps[attempt->step].first_unit = attempt;
        }
    }
    for (size_t i = 0; i < summary->job_count; i++) {
        find_critical_path(summary, &summary->jobs[i]);
        settle_state(summary, &summary->jobs[i]);
    }
}

size_t totals_waiting(const step_t *step)
{
    return step->planned_units - tbox_min(started_units(&step->totals), step->planned_units);
}

int totals_check_latest_run(const summary_t *summary)
{
    static const char *const verdicts[STATE_COUNT] = {
        [FAILED] = "has failed", [RUNNING] = "is still running", [LOST] = "is incomplete"};
    if (summary->job_count == 0)
        return tbox_fail("no job has begun");
    const char *run = summary->jobs[summary->latest_job].run;
    for (const job_t *job = summary->jobs; job < summary->jobs + summary->job_count; job++)
        if (job->state != DONE && strcmp(job->run, run) == 0)
            return tbox_fail("job %s%s%s %s%s%s", tbox_show(tbox_slice_of(job->name)).text,
                             run[0] != '\0' ? " of run " : "",
                             run[0] != '\0' ? tbox_show(tbox_slice_of(run)).text : "",
                             verdicts[job->state], job->reason != NULL ? ": " : "",
                             job->reason != NULL ? job->reason : "");
    return 0;
}
