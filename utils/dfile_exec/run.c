/* Running a job once, from its checks to its on-failure command. */
#include "run.h"

#include "attempt_files.h"
#include "joblog/hash.h"
#include "launch.h"
#include "orphans.h"
#include "receipts.h"
#include "schedule.h"
#include "signals.h"
#include "tool.h"

static const char *const FAILURE_VARIABLES[] = {"DFILE_FAILED_STEP", "DFILE_FAILED_PARTITION",
                                                "DFILE_FAILURE"};

void run_check(const job_t *job)
{
    graph_check(job);
    for (const step_t *step = job->steps; step < job->steps + job->step_count; step++) {
        declaration_t declaration;
        command_form(step, &(scope_t){0});
        declaration_build(&declaration, step, (partition_t){0});
        declaration_free(&declaration);
    }
    if (job->on_failure.command == NULL)
        return;
    scope_t scope = {0};
    for (size_t i = 0; i < TBOX_COUNT(FAILURE_VARIABLES); i++)
        scope_set(&scope, FAILURE_VARIABLES[i], "");
    command_form(&job->on_failure, &scope);
    scope_free(&scope);
}

static void free_failure(failure_t failure)
{
    free(failure.partition);
    free(failure.reason);
}

static void run_on_failure(const job_t *job, const failure_t *failure)
{
    const char *values[] = {failure->step->name, failure->partition, failure->reason};
    for (size_t i = 0; i < TBOX_COUNT(FAILURE_VARIABLES); i++)
        if (setenv(FAILURE_VARIABLES[i], values[i], true) < 0)
            tool_fail("out of memory");
    signals_forget();
    free_failure(schedule_alone(&job->on_failure));
}

static void log_job_event(history_t *history, joblog_action_t action, joblog_outcome_t outcome,
                          const char *reason)
{
    joblog_event_t event = history_event(history, action, NULL);
    event.outcome = outcome;
    event.details[JOBLOG_REASON] = reason;
    const joblog_hex_t id = joblog_hex(history->id);
    event.details[JOBLOG_ID] = action == JOBLOG_BEGIN ? id.text : NULL;
    history_add(history, &event);
}

bool run_job(const job_t *job, const step_t *from, plan_context_t context)
{
    history_t *history = context.history;
    const int64_t invoked = fingerprint_clock();
    launch_prepare();
    attempt_files_open(job, history->path);
    orphans_await(history, job);
    planner_t planner;
    planner_init(&planner, job, from, context);
    receipts_begin(history);
    log_job_event(history, JOBLOG_BEGIN, JOBLOG_UNKNOWN, NULL);
    planner_start(&planner);

    /* A control file that was saved just before now must not seem to be a unit's own work. */
    if (history->log != NULL)
        fingerprint_outlast(invoked);
    const failure_t failure = schedule_job(&planner);
    attempt_files_close();
    history_sync(history);
    receipts_end(history, failure.step == NULL && !planner.leaves_undone && !history->broken);
    log_job_event(history, JOBLOG_FINISH,
                  failure.step != NULL    ? JOBLOG_FAILED
                  : planner.leaves_undone ? JOBLOG_UNKNOWN
                                          : JOBLOG_SUCCEEDED,
                  failure.reason);
    history_sync(history);
    planner_end(&planner, failure.step == NULL && !history->broken);
    if (failure.step == NULL)
        return !history->broken;

    if (job->on_failure.command != NULL)
        run_on_failure(job, &failure);
    free_failure(failure);
    if (signals_latest() != 0)
        signals_reraise(signals_latest());
    return false;
}
