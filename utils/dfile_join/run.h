/* Joining the input, batch by batch. */
#ifndef RUN_H
#define RUN_H

#include "plan.h"

/* Reads and closes the input, and writes the output. The joins have been started. */
void run_joins(plan_t *plan);

#endif
