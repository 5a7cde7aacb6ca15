/* A unit, and each attempt at it from its start to its line in the log.
 *
 *     unit_init -> attempts -> unit_free
 *     an attempt: unit_start -> unit_advance, after each event, until it is over -> unit_end
 *
 * An attempt that fails is over only when all that it started has gone, so that the next never
 * runs beside a remnant of it. */
#ifndef UNIT_H
#define UNIT_H

#include "launch.h"
#include "plan.h"

/* It must not move. */
typedef struct {
    const step_t *step;
    char *partition;
    command_t command;
    declaration_t declaration;
    bool gathers;

    /* The rest is the present attempt's. */
    launch_t launch;
    joblog_event_t event;
    fingerprint_t fingerprint;
    int64_t began; /* by the file system's clock */
    off_t tail_location;
    char *record;    /* under Slurm, where the node says how it ended */
    double deadline; /* for the next signal */
    int last_signal; /* that the runner sent, or 0 */
    size_t culprit;  /* the stage whose status stands for the whole */
    bool timed_out, judged, abandoned;
} unit_t;

void unit_init(unit_t *unit, const plan_t *plan, size_t number, share_t share);
void unit_free(unit_t *unit);

void unit_start(unit_t *unit, history_t *history);

/* Does what is due. Returns 0 if the attempt is over, or else the most seconds to wait. */
double unit_advance(unit_t *unit);

/* Whether the attempt is sure to fail, though it may not be over. */
bool unit_is_failing(const unit_t *unit);

/* Passes a signal on. The unit is killed if it outlasts the grace, and does not count as done. */
void unit_stop(unit_t *unit, int signal);

/* Logs the end, and fails with a full message unless the attempt succeeded. */
int unit_end(unit_t *unit, history_t *history);

/* Sends a signal to a unit of `step` whose first process is `leader`. */
void unit_signal(const step_t *step, pid_t leader, int signal);

#endif
