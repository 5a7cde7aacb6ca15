/* Takes a job's steps as they become ready, and decides what each has to do.
 *
 *     planner_init -> planner_start -> (planner_next ... planner_complete), overlapping
 *     -> planner_end
 */
#ifndef PLANNER_H
#define PLANNER_H

#include "edits.h"
#include "graph.h"
#include "plan.h"

/* What planner_next has found. Only a plan that is PLANNED has units. */
typedef enum {
    NONE_READY,
    PLANNED,
    UNPLANNABLE,  /* the current reason says why */
    PASSED_OVER,  /* it comes before the step of -f */
    CLEARED_AWAY, /* it is done, and its partition file has since been removed */
    UNFORESEEN,   /* in a dry run: its partition file is yet to be made */
} verdict_t;

typedef struct {
    plan_context_t context;
    graph_walk_t walk;
    edits_t edits;
    bool *passed_over;
    const step_t *from;
    bool worked, skipped; /* steps marked always have no part in these */
    bool has_past;        /* an earlier runner logged some unit of this run */
    bool leaves_undone;   /* -f has passed over a step that is not done */
} planner_t;

/* Changes nothing, and ends the program if the job has been edited and cannot safely go on. */
void planner_init(planner_t *planner, const job_t *job, const step_t *from, plan_context_t context);

/* Forgets what is to run again: the step `from`, what has been edited, and what depends on those.
 */
void planner_start(planner_t *planner);

/* Unless none is ready, `plan` is then the next step's, and is to be freed. */
verdict_t planner_next(planner_t *planner, plan_t *plan);
void planner_complete(planner_t *planner, const step_t *step);

/* If the job has `succeeded` without any work, it says so. */
void planner_end(planner_t *planner, bool succeeded);

#endif
