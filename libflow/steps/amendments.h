/* For changes that do not fit in memory: works out, by sorting, what to do at each place in the
 * master. Calls are made one at a time, and keys and records are padded.
 *
 *     new -> upsert... -> delete... -> master... -> settle -> next... -> free */
#ifndef FLOW_AMENDMENTS_H
#define FLOW_AMENDMENTS_H

#include "flow/step.h"

typedef struct flow_amendments flow_amendments_t;

typedef struct {
    uint64_t number;     /* of the master record, from 0; or past the last; UINT64_MAX at the end */
    bool replaces;       /* that record; or else it goes before it */
    tbox_slice_t record; /* empty if nothing is to be written */
} flow_amendment_t;

/* New keys go in their places if the master is sorted, or else after it. */
flow_amendments_t *flow_amendments_new(flow_step_t *step, size_t memory, bool is_sorted);

int flow_amendments_upsert(flow_amendments_t *self, tbox_slice_t key, tbox_slice_t record);
int flow_amendments_delete(flow_amendments_t *self, tbox_slice_t key, dfile_place_t place);
int flow_amendments_master(flow_amendments_t *self, tbox_slice_t key);

/* Gives the place of the first delete that has one and whose key is upserted too; or no place. */
int flow_amendments_settle(flow_amendments_t *self, dfile_place_t *clash);

/* They come in the master's order. The record lasts until the next call. */
int flow_amendments_next(flow_amendments_t *self, flow_amendment_t *amendment);

void flow_amendments_free(flow_amendments_t *self);

#endif
