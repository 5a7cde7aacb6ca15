/* What /proc says of a process that need not be our child. */
#ifndef TBOX_PROCFS_H
#define TBOX_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t group;
    intmax_t birth; /* in clock ticks since boot; a later process with this pid has another */
} tbox_proc_t;

/* False if the process has ended, or the system does not say. */
bool tbox_proc_find(pid_t pid, tbox_proc_t *process);

/* The seconds since its birth. */
double tbox_proc_age(const tbox_proc_t *process);

#endif
