/* A process that stands beside a unit and has two duties.
 *
 * It keeps the write end of each pipe between stages open, so that a stage cannot see the end of
 * its input until the runner releases that pipe. And it copies the unit's stderr to where it
 * belongs, keeping the last bytes for the log.
 *
 *     monitor_start -> monitor_release, as stages succeed -> monitor_finish -> its exit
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
    int stderr_from, stderr_to; /* -1 if there is nothing to copy */
    double grace;               /* seconds between TERM and KILL, should the runner die */
} monitor_duties_t;

/* A zeroed one has no process, and every call but monitor_start then does nothing. */
typedef struct {
    pid_t pid; /* the caller zeroes it once it has collected the process */
    struct monitor_shared *shared;
} monitor_t;

/* The descriptors stay the caller's to close. */
int monitor_start(monitor_t *monitor, const monitor_duties_t *duties);

/* Names the process group to stop if the runner dies while a pipe is held. */
void monitor_set_group(monitor_t *monitor, pid_t group);

/* Lets go of the first `count` pipes. */
void monitor_release(monitor_t *monitor, size_t count);

/* Has the process copy what the unit has written so far, and exit. */
void monitor_finish(monitor_t *monitor);

/* The end of the unit's stderr, once the process has exited. */
tbox_slice_t monitor_tail(const monitor_t *monitor);

void monitor_free(monitor_t *monitor);

#endif
