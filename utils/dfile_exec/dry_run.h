/* -n and --why. */
#ifndef DRY_RUN_H
#define DRY_RUN_H

#include "plan.h"

/* Prints the command of each unit that would run or, if it `explains`, the reason for every unit.
 */
void dry_run(const job_t *job, const step_t *from, plan_context_t context);

#endif
