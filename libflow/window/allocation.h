/* allocate, in two halves. An aggregate over a key's records, which must be added in order, says in
 * a few bytes how the amount is shared. From those, each record finds its share by itself. */
#ifndef FLOW_ALLOCATION_H
#define FLOW_ALLOCATION_H

#include "../group/aggregate.h"

extern const flow_function_t flow_allocation;

/* `shares` comes as each record's number within its key, from 1. */
int flow_find_shares(const dfile_frame_t *frame, dfile_texts_t allocations,
                     const dfile_numbers_t *weights, dfile_vector_t *shares);

#endif
