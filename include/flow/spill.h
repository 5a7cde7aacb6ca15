/* The two places where a step can keep what does not fit in memory. What they spill is counted as
 * that step's. */
#ifndef FLOW_SPILL_H
#define FLOW_SPILL_H

#include "flow/step.h"
#include "tbox/appender.h"
#include "tbox/sorter.h"

/* A sorter with the run's threads. */
tbox_sorter_t *flow_sorter_new(flow_step_t *step, size_t memory);
void flow_sorter_free(flow_step_t *step, tbox_sorter_t *sorter);

/* A spool keeps blocks of bytes, to be read back in order, any number of times. The first ones stay
 * in memory, and those that do not fit go to a scratch file. Calls are made one at a time.
 * Start with {.step = step, .memory = bytes}. */
typedef struct {
    flow_step_t *step;
    size_t memory;

    tbox_region_t held;
    size_t held_size;
    tbox_appender_t *appender; /* NULL until there is a file */
    uint64_t size, next;       /* in memory and then in the file */
    uint64_t record_count;
} flow_spool_t;

/* `count` says how many records the bytes are. */
int flow_spool_add(flow_spool_t *spool, tbox_slice_t bytes, size_t count);

/* Replaces the buffer's bytes by the next block's, and returns 1; or 0 at the end; or -1. */
int flow_spool_next(flow_spool_t *spool, tbox_buffer_t *bytes, size_t *count);

static inline void flow_spool_rewind(flow_spool_t *spool)
{
    spool->next = 0;
}

/* Leaves it empty, and ready to use again. */
void flow_spool_free(flow_spool_t *spool);

#endif
