/* A process that stands beside a unit and has two duties.
 *
 * It keeps the write end of each pipe between stages open, so that a stage cannot see the end of
 * its input until the runner releases that pipe. And it copies the unit's stderr to where it
 * belongs, keeping the last bytes for the log.
 *
 *     monitor_start -> monitor_release, as stages succeed -> monitor_finish -> monitor_free
 *
 * The runner cannot do this itself: it would need descriptors for every running unit, and they
 * would close if it were killed. */
#ifndef MONITOR_H
#define MONITOR_H

#include <sys/types.h>

#include "tbox/slice.h"

enum { MONITOR_TAIL_SIZE = 4000 };

typedef struct {
    const int *pipes; /* the write ends, in the order of the stages */
    size_t pipe_count;
    int stderr_to; /* where to copy stderr, or -1 not to */
    double grace;  /* seconds between TERM and KILL, should the runner die */
} monitor_duties_t;

/* A zeroed one has no process, and every call but monitor_start then does nothing. */
typedef struct {
    pid_t pid; /* the caller zeroes it once it has collected the process */
    struct monitor_shared *shared;
} monitor_t;

/* The descriptors stay the caller's to close. If stderr is to be copied, so does `*stderr_fd`,
 * which the stages are to write to. */
int monitor_start(monitor_t *monitor, const monitor_duties_t *duties, int *stderr_fd);

/* Names the process group to stop if the runner dies while a pipe is held. */
void monitor_set_group(monitor_t *monitor, pid_t group);

/* Lets go of the first `count` pipes. */
void monitor_release(monitor_t *monitor, size_t count);

/* Has it copy what the unit has written so far. Returns whether it has; if not, SIGCHLD will come.
 */
bool monitor_finish(monitor_t *monitor);

/* The end of the unit's stderr, once it has finished. */
tbox_slice_t monitor_tail(const monitor_t *monitor);

/* A finished monitor that only copied to the runner's own stderr is kept as a spare for another
 * unit, since a new process costs as much as a short unit does. */
void monitor_free(monitor_t *monitor);

/* Call the first for each child that has been collected, and the second after the last unit. */
void monitor_forget_spare(pid_t pid);
void monitor_end_spares(void);

#endif
