/* An aggregate with no name in a flow: where a group's first record came in the input. */
#ifndef FLOW_ARRIVAL_H
#define FLOW_ARRIVAL_H

#include "aggregate.h"

extern const flow_function_t flow_arrival;

/* Reads one of its results. An earlier record has a lower number. */
uint64_t flow_arrival_of(tbox_slice_t result);

#endif
