/* Starting, ending and logging the attempts at a unit. */
#include "unit.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gather.h"
#include "joblog/hash.h"
#include "receipts.h"
#include "report.h"
#include "signals.h"
#include "slurm.h"
#include "tail.h"
#include "tbox/machine.h"
#include "tool.h"

/* Processes that are not our children must be polled for their end. */
static const double POLL_SECONDS = 0.02;

void unit_init(unit_t *unit, const plan_t *plan, size_t number, share_t share)
{
    digits_t digits;
    const partition_t partition = plan_partition(plan, number, &digits);
    *unit = (unit_t){.step = plan->step,
                     .gathers = plan->form.gathers,
                     .partition = tool_need(tbox_string(tbox_slice_of(partition_name(partition))))};
    plan_command(plan, number, share, &unit->command);
    declaration_build(&unit->declaration, plan->step, partition);
}

void unit_free(unit_t *unit)
{
    declaration_free(&unit->declaration);
    command_free(&unit->command);
    free(unit->partition);
}

/* srun cancels its job on TERM. Should it be killed, a helper in its group does so. */
void unit_signal(const step_t *step, pid_t leader, int signal)
{
    if (step->launcher != NULL) {
        kill(leader, signal == SIGKILL ? SIGKILL : SIGTERM);
    } else {
        kill(-leader, signal);
        kill(-leader, SIGCONT);
    }
}

void unit_stop(unit_t *unit, int signal)
{
    if (unit->launch.leader > 0 && (unit->record == NULL || !unit->judged))
        unit_signal(unit->step, unit->launch.leader, signal);
    launch_signal_stages(&unit->launch, signal, unit->launch.leader);
    unit->launch.stopping = true;
    unit->last_signal = signal;
    unit->deadline = signal == SIGKILL ? INFINITY : tbox_now() + launch_grace();
}

static void start_processes(unit_t *unit, history_t *history, uint64_t attempt)
{
    int claim = -1;
    if ((unit->gathers && gather_begin(&unit->command, attempt) < 0) ||
        (history->log != NULL && (claim = joblog_claim(history->log, attempt)) < 0)) {
        launch_note_trouble(&unit->launch);
        return;
    }
    const bool on_cluster = unit->step->launcher != NULL;
    unsigned flags = LAUNCH_NEW_GROUP;
    if (history->log != NULL) {
        unit->tail_location = tail_locate(&unit->command, on_cluster);
        if (unit->tail_location == TAIL_IN_MONITOR || on_cluster)
            flags |= LAUNCH_KEEPS_STDERR;
        unit->fingerprint = fingerprint_begin(&unit->declaration);
    }
    report_offer(history, attempt, &unit->command);
    receipts_offer(history, unit->step, unit->partition, &unit->command);
    unit->began = fingerprint_clock();
    if (on_cluster) {
        unit->record = slurm_record_path(history->path, attempt);
        slurm_start(&unit->launch, unit->step, &unit->command, unit->record, flags);
    } else {
        launch_start(&unit->launch, &unit->command, flags);
    }
    if (claim >= 0)
        close(claim);
}

void unit_start(unit_t *unit, history_t *history)
{
    *unit = (unit_t){.step = unit->step,
                     .partition = unit->partition,
                     .command = unit->command,
                     .declaration = unit->declaration,
                     .gathers = unit->gathers};
    start_processes(unit, history, ++history->last_attempt);
    unit->deadline = tbox_now() + unit->step->timeout;

    unit->event = history_event(history, JOBLOG_START, unit->step);
    unit->event.attempt = history->last_attempt;
    unit->event.partition = unit->partition;
    unit->event.pid = unit->launch.leader;
    const joblog_hex_t command = joblog_hex(fingerprint_command(unit->step, unit->partition));
    joblog_event_t start = unit->event;
    start.details[JOBLOG_COMMAND] = command.text;
    history_add(history, &start);
    if (unit->launch.trouble != NULL)
        unit_stop(unit, SIGTERM);
}

/* Ranks a stage's status as an explanation of the pipeline's; the highest is reported. SIGPIPE
 * ranks below other failures, since a later stage usually caused it. */
static int blame(const step_t *step, int status)
{
    if (status == LAUNCH_NO_STATUS)
        return 0;
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGPIPE ? 3 : 4;
    return status == 0 ? 1 : step->successful_exits[WEXITSTATUS(status)] ? 2 : 4;
}

static void judge(unit_t *unit)
{
    launch_t *launch = &unit->launch;
    joblog_event_t *event = &unit->event;
    if (unit->record != NULL)
        slurm_collect(launch, unit->command.stage_count, unit->record);

    int status = LAUNCH_NO_STATUS;
    for (size_t i = 0; i < launch->stage_count; i++) {
        if (blame(unit->step, launch->stages[i].status) >= blame(unit->step, status)) {
            status = launch->stages[i].status;
            unit->culprit = i;
        }
    }
    if (status != LAUNCH_NO_STATUS && WIFSIGNALED(status))
        event->signal = WTERMSIG(status);
    else if (status != LAUNCH_NO_STATUS)
        event->exit_code = WEXITSTATUS(status);
    else if (launch->leader > 0 && unit->last_signal != 0)
        event->signal = unit->last_signal;

    bool succeeded = event->exit_code >= 0 && unit->step->successful_exits[event->exit_code] &&
                     launch->trouble == NULL && unit->last_signal == 0;
    event->outcome = succeeded         ? JOBLOG_SUCCEEDED
                     : unit->timed_out ? JOBLOG_TIMED_OUT
                                       : JOBLOG_FAILED;
    unit->judged = true;
}

/* The runner waits for a node that does not answer, unless a signal has told it to exit. The
 * attempt then gets no END in the log, and so the next runner waits for it. */
static bool lingers_on_node(unit_t *unit)
{
    int busy = slurm_dismiss(unit->record);
    if (busy < 0)
        tbox_notify("%s", tbox_error());
    unit->abandoned = busy > 0 && signals_count() > 0 && unit->last_signal == SIGKILL;
    return busy > 0 && !unit->abandoned;
}

static bool lingers(unit_t *unit)
{
    if (unit->record != NULL)
        return lingers_on_node(unit);
    return unit->event.outcome != JOBLOG_SUCCEEDED && unit->last_signal != SIGKILL &&
           unit->launch.leader > 0 && kill(-unit->launch.leader, 0) == 0;
}

double unit_advance(unit_t *unit)
{
    launch_t *launch = &unit->launch;
    if (launch->running == 0) {
        if (!unit->judged)
            judge(unit);
        if (!lingers(unit))
            return monitor_finish(&launch->monitor) ? 0 : POLL_SECONDS;
    }
    if (unit->last_signal == 0 && (unit->judged || launch->broken || launch->trouble != NULL))
        unit_stop(unit, SIGTERM);
    double left = unit->deadline - tbox_now();
    if (left <= 0) {
        unit->timed_out |= unit->last_signal == 0;
        unit_stop(unit, unit->last_signal == 0 ? SIGTERM : SIGKILL);
    }
    return unit->judged || left <= 0 ? POLL_SECONDS : left;
}

bool unit_is_failing(const unit_t *unit)
{
    return unit->judged ? unit->event.outcome != JOBLOG_SUCCEEDED : unit->last_signal != 0;
}

static int fail_with_cause(const unit_t *unit)
{
    const joblog_event_t *event = &unit->event;
    if (unit->timed_out)
        return tbox_fail("timed out after %g second%s", unit->step->timeout,
                         unit->step->timeout == 1 ? "" : "s");
    if (signals_count() > 0 && unit->last_signal != 0)
        return tbox_fail("was stopped by signal %d (%s)", signals_latest(),
                         strsignal(signals_latest()));
    if (unit->launch.trouble != NULL)
        return tbox_fail("failed: %s", unit->launch.trouble);

    if (event->signal != JOBLOG_NONE)
        tbox_set_error("was killed by signal %d (%s)", event->signal, strsignal(event->signal));
    else
        tbox_set_error("failed with exit code %d", event->exit_code);
    if (unit->command.stage_count > 1)
        tbox_set_error("%s in %s", tbox_error(), unit->command.stages[unit->culprit].items[0]);
    return -1;
}

static int fail_with_message(const unit_t *unit)
{
    const char *stderr_file = unit->command.files[STDERR_FILENO];
    bool pointed = stderr_file != NULL && unit->launch.leader > 0;
    fail_with_cause(unit);
    return tbox_fail("%s %s%s%s", unit_name(unit->step->name, unit->partition).text, tbox_error(),
                     pointed ? "; see " : "", pointed ? stderr_file : "");
}

/* A success counts only if the unit's files are there and, with a log, on disk. Syncing here would
 * do nothing for files that another machine wrote. */
static int confirm_success(unit_t *unit, history_t *history)
{
    const bool sync = history->log != NULL && unit->record == NULL;
    if ((sync && launch_sync_output(&unit->command) < 0) ||
        fingerprint_end(&unit->fingerprint, &unit->declaration, sync) < 0)
        return -1;
    return unit->command.spool != NULL ? gather_add(&unit->command, history, &unit->event) : 0;
}

static void log_end(const unit_t *unit, history_t *history)
{
    const bool only_tools = report_collect(history, &unit->event, unit->began, &unit->command);
    joblog_event_t event = unit->event;
    event.action = JOBLOG_END;
    event.time = joblog_now();
    const fingerprint_text_t fingerprint = fingerprint_print(&unit->fingerprint);
    char *tail = NULL;
    if (event.outcome != JOBLOG_SUCCEEDED) {
        event.details[JOBLOG_REASON] = unit->launch.trouble;
        event.details[JOBLOG_STDERR] = tail =
            tail_read(unit->tail_location, &unit->command, &unit->launch);
    } else {
        event.details[JOBLOG_FINGERPRINT] =
            step_declares_files(unit->step) ? fingerprint.text : NULL;
        event.details[JOBLOG_ONLY_TOOLS] = only_tools ? "yes" : NULL;
    }
    history_add(history, &event);
    free(tail);
}

int unit_end(unit_t *unit, history_t *history)
{
    joblog_event_t *event = &unit->event;
    if (event->outcome == JOBLOG_SUCCEEDED && confirm_success(unit, history) < 0) {
        launch_note_trouble(&unit->launch);
        event->outcome = JOBLOG_FAILED;
    }
    if (!unit->abandoned)
        log_end(unit, history);
    gather_end(&unit->command, history);

    int status = event->outcome == JOBLOG_SUCCEEDED ? 0 : fail_with_message(unit);
    launch_free(&unit->launch);
    free(unit->record);
    return status;
}
