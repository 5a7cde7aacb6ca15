/* One run of a job, from its checks to its on-failure command. */
#ifndef RUN_H
#define RUN_H

#include "plan.h"

/* Ends the program if the steps form a cycle, or use a variable that is not set. */
void run_check(const job_t *job);

/* `from` is the step of -f, or NULL. Returns false if the job failed, which it has reported. If a
 * signal stopped the job, it ends the program by that signal. */
bool run_job(const job_t *job, const step_t *from, plan_context_t context);

#endif
