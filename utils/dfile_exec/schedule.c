/* One thread and one loop: collect the children that have ended, tend each slot, fill the free
 * ones, and sleep until a child ends, a signal comes or something falls due. A unit keeps its slot
 * while it waits to be tried again. */
#include "schedule.h"

#include <signal.h>
#include <sys/wait.h>

#include "tbox/machine.h"
#include "tbox/signals.h"
#include "tool.h"
#include "unit.h"

static const double PROGRESS_SECONDS = 0.5;

typedef struct {
    enum { FREE, RUNNING, RESTING } state;
    unit_t unit;
    unsigned retries;
    double retry_at;
    char *reason; /* for resting */
} slot_t;

typedef struct {
    const plan_t *plan;
    history_t *history;
    failure_t *failure;
    slot_t *slots;
    size_t begun, done, failed;
    bool doomed; /* a unit has failed for good, though it may not be over yet */
    int signals_seen;
    double pause; /* until something falls due */
} schedule_t;

void failure_keep(failure_t *failure, const step_t *step, const char *partition)
{
    if (failure->step == NULL)
        *failure = (failure_t){step, tool_need(tbox_string(tbox_slice_of(partition))),
                               tool_need(tbox_string(tbox_slice_of(tbox_error())))};
}

static size_t busy_count(const schedule_t *schedule)
{
    return schedule->begun - schedule->done - schedule->failed;
}

static bool is_halted(const schedule_t *schedule)
{
    return tbox_signals_count() > 0 || schedule->history->broken ||
           (schedule->doomed && !schedule->plan->step->keep_going);
}

static void wake_within(schedule_t *schedule, double seconds)
{
    if (seconds < schedule->pause)
        schedule->pause = seconds;
}

static void vacate(slot_t *slot)
{
    command_free(&slot->unit.command);
    free(slot->unit.partition);
    free(slot->reason);
    *slot = (slot_t){0};
}

/* Units that a signal has stopped all tell the same story, so only the first is heard. */
static void give_up(schedule_t *schedule, slot_t *slot)
{
    if (tbox_signals_count() == 0 || schedule->failure->step == NULL)
        tbox_report();
    failure_keep(schedule->failure, slot->unit.step, slot->unit.partition);
    schedule->failed++;
    schedule->doomed = true;
    vacate(slot);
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
    double pause = unit_advance(&slot->unit);
    bool last_try = slot->retries == slot->unit.step->retries;
    if (pause > 0) {
        schedule->doomed |= last_try && unit_is_failing(&slot->unit);
        wake_within(schedule, pause);
    } else if (unit_end(&slot->unit, schedule->history) == 0) {
        schedule->done++;
        vacate(slot);
    } else if (!last_try && !is_halted(schedule)) {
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
    if (is_halted(schedule)) {
        tbox_set_error("%s", slot->reason);
        give_up(schedule, slot);
    } else if (tbox_now() >= slot->retry_at) {
        start(schedule, slot);
    } else {
        wake_within(schedule, slot->retry_at - tbox_now());
    }
}

static void begin_unit(schedule_t *schedule, slot_t *slot)
{
    const plan_t *plan = schedule->plan;
    slot->unit.step = plan->step;
    slot->unit.partition = plan_command(plan, schedule->begun, &slot->unit.command);
    bool afresh = schedule->begun++ == 0 && plan->pending_count == plan->unit_count;
    if (afresh && launch_empty_shared(&slot->unit.command) < 0) {
        tbox_prefix_error("step %s", plan->step->name);
        give_up(schedule, slot);
    } else {
        start(schedule, slot);
    }
}

static void collect_children(schedule_t *schedule)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        for (size_t i = 0; i < schedule->plan->concurrency; i++)
            if (launch_note_end(&schedule->slots[i].unit.launch, pid, status))
                break;
}

/* A second signal means at once. */
static void pass_signal_on(schedule_t *schedule)
{
    if (tbox_signals_count() == schedule->signals_seen)
        return;
    int signal = schedule->signals_seen == 0 ? tbox_signals_latest() : SIGKILL;
    schedule->signals_seen = tbox_signals_count();
    for (size_t i = 0; i < schedule->plan->concurrency; i++)
        if (schedule->slots[i].state == RUNNING)
            unit_stop(&schedule->slots[i].unit, signal);
}

static void take_turn(schedule_t *schedule)
{
    const plan_t *plan = schedule->plan;
    slot_t *const end = schedule->slots + plan->concurrency;
    collect_children(schedule);
    for (slot_t *slot = schedule->slots; slot < end; slot++)
        if (slot->state == RUNNING)
            tend(schedule, slot);
    for (slot_t *slot = schedule->slots; slot < end; slot++) {
        if (slot->state == RESTING)
            wake(schedule, slot);
        else if (slot->state == FREE && schedule->begun < plan->pending_count &&
                 !is_halted(schedule))
            begin_unit(schedule, slot);
    }
    pass_signal_on(schedule);
    history_sync(schedule->history);
}

static void show_progress(const schedule_t *schedule)
{
    const plan_t *plan = schedule->plan;
    size_t done = plan->unit_count - plan->pending_count + schedule->done;
    tool_progress("step %s: %zu of %zu done, %zu running, %zu failed", plan->step->name, done,
                  plan->unit_count, busy_count(schedule), schedule->failed);
}

void schedule_run(const plan_t *plan, history_t *history, failure_t *failure)
{
    schedule_t schedule = {.plan = plan, .history = history, .failure = failure};
    schedule.slots = tool_need(tbox_new(plan->concurrency, sizeof *schedule.slots));
    for (;;) {
        schedule.pause = PROGRESS_SECONDS;
        take_turn(&schedule);
        if (busy_count(&schedule) > 0) {
            show_progress(&schedule);
            tbox_signals_wait(schedule.signals_seen, schedule.pause);
        } else if (schedule.begun == plan->pending_count || is_halted(&schedule)) {
            break;
        }
    }
    free(schedule.slots);
    tool_clear_progress();

    if (failure->step == NULL && history->broken) {
        tbox_set_error("%s: cannot write the job log", history->path);
        failure_keep(failure, plan->step, "");
    } else if (failure->step == NULL && schedule.done < plan->pending_count) {
        tbox_set_error("step %s was stopped by signal %d (%s)", plan->step->name,
                       tbox_signals_latest(), strsignal(tbox_signals_latest()));
        tbox_report();
        failure_keep(failure, plan->step, "");
    }
}
