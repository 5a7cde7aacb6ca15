/* What /proc says of a process that need not be our child. */
#ifndef TBOX_PROCFS_H
#define TBOX_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid, parent, group;
    intmax_t birth; /* in clock ticks since boot; a later process with this pid has another */
} tbox_proc_t;

/* False if the process has ended, or the system does not say. */
bool tbox_proc_find(pid_t pid, tbox_proc_t *process);

/* All living processes, to free. There are none if the system does not say, or memory is short. */
tbox_proc_t *tbox_proc_list(size_t *count);

/* A variable of the environment that the process started with, to free; or NULL. */
char *tbox_proc_getenv(pid_t pid, const char *name);

/* The seconds since its birth. */
double tbox_proc_age(const tbox_proc_t *process);

#endif
