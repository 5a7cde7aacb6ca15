/* Runs the units of a plan, some at a time. */
#ifndef SCHEDULE_H
#define SCHEDULE_H

#include "plan.h"

/* A job's first failure, for its on-failure command. The strings are to be freed. */
typedef struct {
    const step_t *step; /* NULL while there is none */
    char *partition, *reason;
} failure_t;

/* Keeps the current reason, unless an earlier one is kept. */
void failure_keep(failure_t *failure, const step_t *step, const char *partition);

/* Returns when nothing is running any more. It reports each failure as it comes. */
void schedule_run(const plan_t *plan, history_t *history, failure_t *failure);

#endif
