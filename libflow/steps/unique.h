/* The streaming method of the unique step, which the planner chooses. */
#ifndef FLOW_UNIQUE_H
#define FLOW_UNIQUE_H

#include "flow/steps.h"

/* As flow_unique, for a stream that has each key's records side by side. */
flow_stream_t *flow_unique_sorted(flow_stream_t *input, const dfile_key_t *key, bool keeps_last);

#endif
