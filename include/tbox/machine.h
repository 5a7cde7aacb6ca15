/* What this process may use, after CPU affinity, resource limits and its control group. */
#ifndef TBOX_MACHINE_H
#define TBOX_MACHINE_H

#include <stddef.h>

enum { TBOX_MOST_THREADS = 1024 };

unsigned tbox_cpu_count(void);
size_t tbox_memory_size(void);

/* DFILE_THREADS if that is set, or else the CPU count; -1 if it is set to nonsense. */
int tbox_default_threads(void);

/* DFILE_MEMORY if that is set, or else a quarter of the memory. */
int tbox_default_memory(size_t *size);

/* Seconds on a clock that only goes forward. */
double tbox_now(void);

#endif
