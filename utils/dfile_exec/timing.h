/* The time that a step takes, and the line that reports it. */
#ifndef TIMING_H
#define TIMING_H

#include <sys/resource.h>

typedef struct {
    double started, user, system; /* seconds */
} timing_t;

timing_t timing_start(void);

/* Adds the CPU time of a process that has ended. */
void timing_add(timing_t *timing, const struct rusage *used);

/* Prints the line on stdout, and flushes it before any later step writes there. */
void timing_print(const timing_t *timing, const char *step);

#endif
