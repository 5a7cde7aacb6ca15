/* A job's steps, one after another. */
#ifndef RUN_H
#define RUN_H

#include "history.h"

/* Ends the program if any command of the job uses a variable that is not set. */
void run_check(const job_t *job);

/* Of the steps before `first`, both take only those marked always. */
void run_print_plan(const job_t *job, const step_t *first, history_t *history);

/* Returns false if the job failed, which it has reported. If a signal stopped the job, it ends the
 * program by that signal. */
bool run_job(const job_t *job, const step_t *first, history_t *history);

#endif
