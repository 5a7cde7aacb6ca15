/* Runs the units of all steps that are ready, as many at a time as the job allows. */
#ifndef SCHEDULE_H
#define SCHEDULE_H

#include "planner.h"

/* A job's first failure, for its on-failure command. The strings are to be freed. */
typedef struct {
    const step_t *step; /* NULL while there is none */
    char *partition, *reason;
} failure_t;

/* Both return when nothing is running any more, and report each failure as it comes. The second
 * runs a step that is not among its job's, and keeps it out of the log. */
failure_t schedule_job(planner_t *planner);
failure_t schedule_alone(const step_t *step);

#endif
