/* The last lines of a unit's stderr, for the log.
 *
 * A unit that has a stderr file to itself writes straight to it, and the lines are read back from
 * there. Any other stderr goes through the unit's monitor, which keeps its end. */
#ifndef TAIL_H
#define TAIL_H

#include "launch.h"

enum { TAIL_IN_MONITOR = -1 };

/* Call before the attempt starts. Returns where in the stderr file its text will begin, or
 * TAIL_IN_MONITOR. */
off_t tail_locate(const command_t *command, bool on_cluster);

/* The lines, to free; or NULL if there are none. */
char *tail_read(off_t location, const command_t *command, const launch_t *launch);

#endif
