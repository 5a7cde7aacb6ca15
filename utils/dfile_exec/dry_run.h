/* -n and --why. */
#ifndef DRY_RUN_H
#define DRY_RUN_H

#include "history.h"

/* Prints the command of each unit that would run or, with `why`, the reason for every unit. */
void dry_run(const job_t *job, const step_t *from, history_t *history, bool why);

#endif
