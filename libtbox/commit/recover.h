/* Recovery, as the rest of the module needs it. */
#ifndef TBOX_RECOVER_H
#define TBOX_RECOVER_H

#include <stdbool.h>

/* Returns once no commit that was under way has the target half-changed. The target is a path with
 * its links followed. For reading it is enough that the set is whole; for writing, a dead run's
 * journal must be gone. */
int tbox_settle(const char *target, bool for_writing);

/* Waits until no other run has the target's next contents at its TBOX_NEW_SUFFIX sidecar. */
int tbox_await_newcomer(const char *target);

#endif
