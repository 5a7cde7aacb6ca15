/* The merge join, which the planner chooses for a join whose records come in order. */
#ifndef FLOW_JOIN_MERGE_H
#define FLOW_JOIN_MERGE_H

#include "flow/join.h"

/* As flow_join, for an input whose keys never fall, and a dfile whose `order` starts with the
 * side's key. It holds only the records of one key. The join may not be full, search, or have a
 * `match`. If its keys may nearly match, the flow must be able to run again. */
flow_stream_t *flow_merge_join(flow_stream_t *input, flow_input_t *side, const flow_join_t *plan);

#endif
