/* One attempt at a unit, from its start to its line in the log.
 *
 *     unit_start -> unit_advance, after each event, until it is over -> unit_end
 *
 * An attempt that fails is over only when all that it started has gone, so that the next never
 * runs beside a remnant of it. */
#ifndef UNIT_H
#define UNIT_H

#include "history.h"
#include "launch.h"

/* The caller fills in the first three members and owns them. */
typedef struct {
    const step_t *step;
    char *partition;
    command_t command;

    launch_t launch;
    joblog_event_t event;
    char *record;    /* under Slurm, where the node says how it ended */
    double deadline; /* for the next signal */
    int last_signal; /* that the runner sent, or 0 */
    size_t culprit;  /* the stage whose status stands for the whole */
    bool timed_out, judged, abandoned;
} unit_t;

void unit_start(unit_t *unit, history_t *history);

/* Does what is due. Returns 0 if the attempt is over, or else the most seconds to wait. */
double unit_advance(unit_t *unit);

/* Whether the attempt is sure to fail, though it may not be over. */
bool unit_is_failing(const unit_t *unit);

/* Passes a signal on. The unit is killed if it outlasts the grace, and does not count as done. */
void unit_stop(unit_t *unit, int signal);

/* Logs the end, and fails with the whole story unless the attempt succeeded. */
int unit_end(unit_t *unit, history_t *history);

/* Sends a signal to a unit of `step` whose first process is `leader`. */
void unit_signal(const step_t *step, pid_t leader, int signal);

/* For messages: "step sort, partition '3'". */
typedef struct {
    char text[400];
} unit_name_t;

unit_name_t unit_name(const char *step, const char *partition);

#endif
