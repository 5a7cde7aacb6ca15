/* An orphan is known by its claim on the log. The claim is made before the unit starts, so it also
 * covers the one attempt that a runner may have started and not yet logged. Some programs close
 * every descriptor that they inherit; those are found by their process group and time of birth. */
#include "orphans.h"

#include <errno.h>
#include <math.h>
#include <signal.h>

#include "gather.h"
#include "report.h"
#include "signals.h"
#include "slurm.h"
#include "tbox/machine.h"
#include "tbox/procfs.h"
#include "tool.h"
#include "unit.h"

static const double POLL_SECONDS = 0.02, QUIET_SECONDS = 0.2;

/* How far the birth of an attempt's first processes may lie before and after its START. */
static const double EARLIEST_BIRTH = 10, LATEST_BIRTH = 1;

static double age_of(const joblog_event_t *start)
{
    return (double)(joblog_now() - start->started) / JOBLOG_SECOND;
}

/* Numbers are reused, so the group alone does not show that a process is of this attempt. */
static bool belongs_to(const tbox_proc_t *process, const joblog_event_t *start)
{
    double after_start = age_of(start) - tbox_proc_age(process);
    return process->group == start->pid && after_start > -EARLIEST_BIRTH &&
           after_start < LATEST_BIRTH;
}

static bool group_lives(const joblog_event_t *start)
{
    if (start->pid <= 1 || (kill((pid_t)-start->pid, 0) < 0 && errno == ESRCH))
        return false;
    size_t count;
    tbox_proc_t *processes = tbox_proc_list(&count);
    bool lives = false;
    for (size_t i = 0; i < count && !lives; i++)
        lives = belongs_to(&processes[i], start);
    free(processes);
    return lives;
}

static bool lives(const history_t *history, const joblog_event_t *start)
{
    if (tool_check(joblog_is_claimed(history->log, start->attempt)) || group_lives(start))
        return true;
    char *record = slurm_record_path(history->path, start->attempt);
    bool on_node = tool_check(slurm_dismiss(record));
    free(record);
    return on_node;
}

static void announce(const joblog_event_t *start)
{
    if (start->step == NULL)
        tbox_notify("waiting for a unit that an earlier dfile_exec left running");
    else
        tbox_notify("waiting for %s, which an earlier dfile_exec left running as process group %ld",
                    unit_name(start->step, start->partition).text, start->pid);
}

static void await(const history_t *history, const joblog_event_t *start, const step_t *step)
{
    double announce_at = tbox_now() + QUIET_SECONDS;
    double signal_at = step != NULL ? tbox_now() - age_of(start) + step->timeout : INFINITY;
    bool asked = false;
    while (lives(history, start)) {
        if (tbox_now() >= announce_at) {
            announce(start);
            announce_at = INFINITY;
        }
        if (step != NULL && tbox_now() >= signal_at) {
            if (asked || group_lives(start))
                unit_signal(step, (pid_t)start->pid, asked ? SIGKILL : SIGTERM);
            else
                step = NULL;
            signal_at = asked ? INFINITY : tbox_now() + launch_grace();
            asked = true;
        }
        signals_wait(signals_count(), POLL_SECONDS);
        if (signals_count() > 0)
            signals_reraise(signals_latest());
    }
}

void orphans_await(history_t *history, const job_t *job)
{
    if (history->log == NULL)
        return;
    for (size_t i = 0; i < history->unended_count; i++) {
        joblog_event_t event = history->unended[i];
        await(history, &event,
              strcmp(event.job, job->name) == 0 ? control_find_step(job, event.step) : NULL);
        tool_check(gather_undo(history, event.attempt));
        report_collect(history, &event, event.started, NULL);
        event.action = JOBLOG_LOST;
        event.time = joblog_now();
        history_add(history, &event);
    }
    history_sync(history);
    for (size_t i = 0; i < history->unended_count && !history->broken; i++)
        gather_discard(history->unended[i].attempt);
    if (history->output.attempt > 0 && !history->broken)
        gather_discard(history->output.attempt);
    await(history, &(joblog_event_t){.attempt = history->last_attempt + 1}, NULL);
}
