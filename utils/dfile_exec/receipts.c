/* Naming each unit's work, and clearing the job's receipts away.
 *
 * A unit's work is known by the job's id, its step and partition, and how often it has been done.
 * So retries and restarts are the same work, and so is -f on a unit that failed. A new run id, a
 * new log, or a unit that runs again after a success is new work.
 *
 * A runner without a log that is itself run by a unit has no memory of its own. It is then one call
 * of that unit, and its receipts belong to the outer job. */
#include "receipts.h"

#include <unistd.h>

#include "joblog/unit.h"
#include "tbox/commit.h"
#include "tool.h"

static joblog_unit_t base;
static joblog_call_t outer_call = {.fd = -1};

static bool is_nested(void)
{
    return outer_call.fd >= 0;
}

void receipts_begin(history_t *history)
{
    if (history->log == NULL && joblog_find_unit(&base)) {
        uint64_t what = JOBLOG_EMPTY_HASH;
        joblog_hash_text(&what, history->job);
        joblog_hash_text(&what, history->run);
        tool_check(joblog_begin_call(&outer_call, &base, what, 0));
        base.work = outer_call.id;
        return;
    }
    if (history->id == 0)
        history->id = joblog_new_id();
    base = (joblog_unit_t){.job = history->id, .work = history->id};
    struct stat console;
    if (fstat(STDOUT_FILENO, &console) == 0)
        base.console = joblog_stream_identity(&console);
}

void receipts_offer(history_t *history, const step_t *step, const char *partition,
                    command_t *command)
{
    if (history->job == NULL) /* the on-failure command */
        return;
    joblog_unit_t unit = base;
    joblog_hash_text(&unit.work, step->name);
    joblog_hash_text(&unit.work, partition);
    joblog_hash_number(&unit.work, history_completions(history, step, partition));
    unit.attempt = joblog_new_id();
    scope_set(&command->scope, JOBLOG_UNIT_VARIABLE, joblog_print_unit(&unit).text);
}

void receipts_end(history_t *history, bool is_done)
{
    if (is_nested() && is_done)
        joblog_complete_call(&outer_call);
    if (is_nested() || (history->log != NULL && !is_done))
        return;
    for (size_t i = 0; i < history->updated.count; i++)
        if (tbox_forget_job(history->updated.items[i], joblog_hex(history->id).text) < 0)
            tbox_notify(
                "%s; the job's receipt there does no harm, and goes when the job is next run",
                tbox_error());
}
