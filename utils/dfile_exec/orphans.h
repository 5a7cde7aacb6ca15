/* Units that outlived a runner which was killed. */
#ifndef ORPHANS_H
#define ORPHANS_H

#include "history.h"

/* Returns when the last of them has ended, with their attempts logged as lost. One that is past
 * its step's timeout is ended. */
void orphans_await(history_t *history, const job_t *job);

#endif
