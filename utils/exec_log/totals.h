/* What follows from a log's attempts: totals, sums of counts, critical paths and jobs' states. */
#ifndef TOTALS_H
#define TOTALS_H

#include "summary.h"

void totals_add_up(summary_t *summary);

/* The units of a step that have yet to start. */
size_t totals_waiting(const step_t *step);

/* Fails, with the cause, unless every job of the latest run is complete. */
int totals_check_latest_run(const summary_t *summary);

#endif
