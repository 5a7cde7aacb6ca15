/* A spool of packed records that are taken back by whole keys, however they were added. Calls are
 * made one at a time. Start with flow_queue_start, in a kind that holds records. */
#ifndef FLOW_QUEUE_H
#define FLOW_QUEUE_H

#include "flow/pack.h"
#include "flow/spill.h"

typedef struct {
    flow_packing_t packing;
    flow_spool_t spool;
    tbox_buffer_t block;
    size_t count, next; /* of the block's records */
} flow_queue_t;

/* It keeps all the fields of the step's first input. */
int flow_queue_start(flow_queue_t *queue, flow_step_t *step);

/* `starts` says which records start a key; NULL means all. The packed bytes are spoilt. */
int flow_queue_add(flow_queue_t *queue, flow_packed_t *packed, const bool starts[]);

/* Appends the records of the next `key_count` keys, or of as many as there are, and returns how
 * many keys those were; or -1. */
ssize_t flow_queue_take(flow_queue_t *queue, size_t key_count, flow_packed_t *packed);

void flow_queue_free(flow_queue_t *queue);

#endif
