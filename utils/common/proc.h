/* What /proc says of a process that need not be our child. */
#ifndef PROC_H
#define PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t group;
    intmax_t
        birth; /* in clock ticks since boot: it tells the process from a later one of its pid */
} proc_t;

/* False if the process has ended, or the system does not say. */
bool proc_find(pid_t pid, proc_t *process);

/* The seconds since its birth. */
double proc_age(const proc_t *process);

#endif
