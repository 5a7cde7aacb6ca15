/* How the units that run at once divide the runner's threads and memory. */
#ifndef SHARE_H
#define SHARE_H

#include "scope.h"

typedef struct {
    size_t threads, memory;
} share_t;

/* Stands for any share, where a command is checked or compared and not run. */
#define SHARE_NOMINAL ((share_t){1, 1})

share_t share_whole(void);

/* The share of a unit that starts now. Up to `places` units may run at once, and `running` of them
 * already do, holding `held` between them. */
share_t share_next(size_t places, size_t running, share_t held);

/* A scope, to free, in which DFILE_THREADS and DFILE_MEMORY give the share. On a cluster the
 * memory is the node's affair, and a DFILE_THREADS of the user's own is kept. */
scope_t share_scope(share_t share, bool on_cluster);

#endif
