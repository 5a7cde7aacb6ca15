/* The two ways to find the groups. Each reads the input, closes it, and writes the results. */
#ifndef MODES_H
#define MODES_H

#include "plan.h"

void group_sorted(const plan_t *plan, job_input_t *input);
void group_by_hash(const plan_t *plan, job_input_t *input, size_t memory);

#endif
