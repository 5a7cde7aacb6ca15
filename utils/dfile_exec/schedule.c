/* The scheduler is one thread and one loop. In each turn it
 *
 *   1. collects the children that have ended, and tends each unit that is running;
 *   2. closes the steps whose units have all ended, which may make others ready;
 *   3. opens ready steps, until the open ones can fill all of the job's places;
 *   4. starts units in the free places, those of the earliest open step first;
 *
 * and then sleeps until a child ends, a signal comes or something falls due. A unit occupies a slot
 * from its first attempt to its last, pauses included. A turn visits only the slots and the open
 * steps, so its cost does not grow with the size of the job. */
#include "schedule.h"

#include <assert.h>
#include <signal.h>
#include <sys/wait.h>

#include "signals.h"
#include "tbox/machine.h"
#include "timing.h"
#include "tool.h"
#include "unit.h"

static const double PROGRESS_SECONDS = 0.5;

typedef struct open_step {
    struct open_step *next;
    plan_t plan;
    size_t begun, done, failed; /* of its pending units */
    timing_t timing;
} open_step_t;

typedef struct slot {
    struct slot *next;
    enum { RUNNING, RESTING, VACATED } state;
    open_step_t *owner;
    unit_t unit;
    share_t share;
    unsigned retries;
    double retry_at;
    char *reason; /* for resting */
} slot_t;

typedef struct {
    const job_t *job;
    planner_t *planner; /* NULL for a step alone */
    history_t *history;
    failure_t failure;
    open_step_t *steps;
    slot_t *slots;
    size_t slot_count;
    size_t local_count; /* of the slots whose units run on this machine */
    share_t held;       /* by those */
    bool halted;        /* by a failure, though the unit that failed may not be over yet */
    int signals_seen;
    double pause; /* until something falls due */
} schedule_t;

/* Keeps the current reason, unless an earlier one is kept. */
static void keep_failure(schedule_t *schedule, const step_t *step, const char *partition)
{
    if (schedule->failure.step == NULL)
        schedule->failure = (failure_t){step, tool_need(tbox_string(tbox_slice_of(partition))),
                                        tool_need(tbox_string(tbox_slice_of(tbox_error())))};
}

static size_t busy_count(const open_step_t *step)
{
    return step->begun - step->done - step->failed;
}

static bool is_local(const open_step_t *step)
{
    return step->plan.step->launcher == NULL;
}

static bool may_start(const schedule_t *schedule)
{
    return !schedule->halted && !schedule->history->broken && signals_count() == 0;
}

static void wake_within(schedule_t *schedule, double seconds)
{
    if (seconds < schedule->pause)
        schedule->pause = seconds;
}

static void vacate(schedule_t *schedule, slot_t *slot)
{
    slot->state = VACATED;
    schedule->slot_count--;
    schedule->local_count -= is_local(slot->owner);
    schedule->held.threads -= slot->share.threads;
    schedule->held.memory -= slot->share.memory;
    unit_free(&slot->unit);
    free(slot->reason);
    slot->reason = NULL;
}

/* All units that a signal has stopped have the same reason, so only the first is reported. */
static void give_up(schedule_t *schedule, slot_t *slot)
{
    if (signals_count() == 0 || schedule->failure.step == NULL)
        tbox_report();
    keep_failure(schedule, slot->unit.step, slot->unit.partition);
    schedule->halted |= !slot->unit.step->keep_going;
    slot->owner->failed++;
    vacate(schedule, slot);
}

static void rest(slot_t *slot)
{
    const step_t *step = slot->unit.step;
    free(slot->reason);
    slot->reason = tool_need(tbox_string(tbox_slice_of(tbox_error())));
    slot->state = RESTING;
    slot->retry_at = tbox_now() + step->retry_delay;
    tbox_notify("%s (retry %u of %u follows)", slot->reason, ++slot->retries, step->retries);
}

static void tend(schedule_t *schedule, slot_t *slot)
{
    const step_t *step = slot->unit.step;
    double pause = unit_advance(&slot->unit);
    bool last_try = slot->retries == step->retries;
    if (pause > 0) {
        schedule->halted |= last_try && !step->keep_going && unit_is_failing(&slot->unit);
        wake_within(schedule, pause);
    } else if (unit_end(&slot->unit, schedule->history) == 0) {
        slot->owner->done++;
        vacate(schedule, slot);
    } else if (!last_try && may_start(schedule)) {
        rest(slot);
    } else {
        give_up(schedule, slot);
    }
}

static void start(schedule_t *schedule, slot_t *slot)
{
    unit_start(&slot->unit, schedule->history);
    slot->state = RUNNING;
    if (slot->unit.launch.running > 0) {
        wake_within(schedule, slot->unit.deadline - tbox_now());
    } else {
        tend(schedule, slot);
        wake_within(schedule, 0);
    }
}

static void wake(schedule_t *schedule, slot_t *slot)
{
    if (!may_start(schedule)) {
        tbox_set_error("%s", slot->reason);
        give_up(schedule, slot);
    } else if (tbox_now() >= slot->retry_at) {
        start(schedule, slot);
    } else {
        wake_within(schedule, slot->retry_at - tbox_now());
    }
}

static void collect_children(schedule_t *schedule)
{
    int status;
    struct rusage used;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &used)) > 0;) {
        monitor_forget_spare(pid);
        for (slot_t *slot = schedule->slots; slot != NULL; slot = slot->next) {
            if (slot->state == RUNNING && launch_note_end(&slot->unit.launch, pid, status)) {
                timing_add(&slot->owner->timing, &used);
                break;
            }
        }
    }
}

static void tend_slots(schedule_t *schedule)
{
    for (slot_t *slot = schedule->slots; slot != NULL; slot = slot->next)
        if (slot->state == RUNNING)
            tend(schedule, slot);
    for (slot_t **link = &schedule->slots, *slot; (slot = *link) != NULL;) {
        if (slot->state == RESTING)
            wake(schedule, slot);
        if (slot->state == VACATED) {
            *link = slot->next;
            free(slot);
        } else {
            link = &slot->next;
        }
    }
}

static void open_step(open_step_t **end, plan_t plan)
{
    *end = tool_need(tbox_new(1, sizeof **end));
    **end = (open_step_t){.plan = plan, .timing = timing_start()};
}

static void remove_step(open_step_t **link)
{
    open_step_t *step = *link;
    *link = step->next;
    plan_free(&step->plan);
    free(step);
}

/* A step's successes must be on disk before another builds on them. */
static void close_steps(schedule_t *schedule)
{
    for (open_step_t **link = &schedule->steps, *step; (step = *link) != NULL;) {
        const bool over = step->done + step->failed == step->plan.pending_count;
        if (over)
            history_sync(schedule->history);
        if (!over || schedule->history->broken) {
            link = &step->next;
            continue;
        }
        if (step->failed == 0 && schedule->planner != NULL) {
            timing_print(&step->timing, step->plan.step->name);
            planner_complete(schedule->planner, step->plan.step);
        }
        remove_step(link);
    }
}

/* Steps are opened even after a signal, so that there is one to name as stopped. */
static void open_steps(schedule_t *schedule)
{
    size_t filled = 0;
    open_step_t **end = &schedule->steps;
    for (; *end != NULL; end = &(*end)->next)
        filled += tbox_min((*end)->plan.concurrency,
                           (*end)->plan.pending_count - (*end)->done - (*end)->failed);

    while (filled < schedule->job->max_processes && !schedule->halted) {
        plan_t plan;
        const verdict_t verdict = planner_next(schedule->planner, &plan);
        if (verdict == NONE_READY)
            return;
        if (verdict == PLANNED && plan.pending_count > 0) {
            open_step(end, plan);
            end = &(*end)->next;
            filled += plan.concurrency;
            continue;
        }
        if (verdict == UNPLANNABLE) {
            tbox_report();
            keep_failure(schedule, plan.step, "");
            schedule->halted = true;
        } else {
            planner_complete(schedule->planner, plan.step);
        }
        plan_free(&plan);
    }
}

static slot_t *occupy(schedule_t *schedule, open_step_t *step, size_t local_places)
{
    slot_t *slot = tool_need(tbox_new(1, sizeof *slot));
    *slot = (slot_t){.next = schedule->slots, .owner = step};
    schedule->slots = slot;
    schedule->slot_count++;
    if (is_local(step)) {
        slot->share = share_next(local_places, schedule->local_count++, schedule->held);
        schedule->held.threads += slot->share.threads;
        schedule->held.memory += slot->share.memory;
    }
    return slot;
}

static void begin_unit(schedule_t *schedule, open_step_t *step, size_t local_places)
{
    const plan_t *plan = &step->plan;
    slot_t *slot = occupy(schedule, step, local_places);
    unit_init(&slot->unit, plan, plan->pending[step->begun], slot->share);
    bool afresh = step->begun++ == 0 && plan->pending_count == plan->unit_count;
    if (afresh && launch_empty_shared(&slot->unit.command) < 0) {
        tbox_prefix_error("step %s", plan->step->name);
        give_up(schedule, slot);
    } else {
        start(schedule, slot);
    }
}

static void begin_units(schedule_t *schedule)
{
    const size_t places = schedule->job->max_processes;
    size_t local_places = 0;
    for (const open_step_t *step = schedule->steps; step != NULL; step = step->next)
        local_places += is_local(step) ? step->plan.concurrency : 0;
    for (open_step_t *step = schedule->steps; step != NULL; step = step->next)
        while (step->begun < step->plan.pending_count &&
               busy_count(step) < step->plan.concurrency && schedule->slot_count < places &&
               may_start(schedule))
            begin_unit(schedule, step, tbox_min(local_places, places));
    assert(schedule->slot_count <= places);
}

/* A second signal kills the units at once. */
static void pass_signal_on(schedule_t *schedule)
{
    if (signals_count() == schedule->signals_seen)
        return;
    int signal = schedule->signals_seen == 0 ? signals_latest() : SIGKILL;
    schedule->signals_seen = signals_count();
    for (slot_t *slot = schedule->slots; slot != NULL; slot = slot->next)
        if (slot->state == RUNNING)
            unit_stop(&slot->unit, signal);
}

static void show_progress(const open_step_t *first)
{
    size_t others = 0;
    for (const open_step_t *step = first->next; step != NULL; step = step->next)
        others++;
    char more[48] = "";
    if (others > 0)
        snprintf(more, sizeof more, "; %zu more step%s", others, tbox_plural(others));
    const plan_t *plan = &first->plan;
    tool_progress("step %s: %zu of %zu done, %zu running, %zu failed%s", plan->step->name,
                  plan->unit_count - plan->pending_count + first->done, plan->unit_count,
                  busy_count(first), first->failed, more);
}

/* If no unit has failed, what left a step open is a broken log or a signal. */
static void blame_open_step(schedule_t *schedule)
{
    const step_t *step = schedule->steps->plan.step;
    if (schedule->history->broken) {
        tbox_set_error("%s: cannot write the job log", schedule->history->path);
    } else {
        tbox_set_error("step %s was stopped by signal %d (%s)", step->name, signals_latest(),
                       strsignal(signals_latest()));
        tbox_report();
    }
    keep_failure(schedule, step, "");
}

static failure_t run_turns(schedule_t *schedule)
{
    do {
        schedule->pause = PROGRESS_SECONDS;
        collect_children(schedule);
        tend_slots(schedule);
        close_steps(schedule);
        if (schedule->planner != NULL)
            open_steps(schedule);
        begin_units(schedule);
        pass_signal_on(schedule);
        history_sync(schedule->history);
        if (schedule->slot_count > 0) {
            show_progress(schedule->steps);
            signals_wait(schedule->signals_seen, schedule->pause);
        }
    } while (schedule->slots != NULL || (schedule->steps != NULL && may_start(schedule)));
    monitor_end_spares();
    tool_clear_progress();

    if (schedule->steps != NULL && schedule->failure.step == NULL)
        blame_open_step(schedule);
    while (schedule->steps != NULL)
        remove_step(&schedule->steps);
    return schedule->failure;
}

failure_t schedule_job(planner_t *planner)
{
    return run_turns(&(schedule_t){
        .job = planner->walk.job, .planner = planner, .history = planner->context.history});
}

failure_t schedule_alone(const step_t *step)
{
    history_t no_log = {0};
    schedule_t schedule = {.job = step->job, .history = &no_log};
    plan_t plan;
    tool_check(plan_make(&plan, step, &(plan_context_t){.history = &no_log}));
    open_step(&schedule.steps, plan);
    return run_turns(&schedule);
}
