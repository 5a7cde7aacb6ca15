/* What a limit tells the steps before it. */
#ifndef FLOW_LIMIT_H
#define FLOW_LIMIT_H

#include "flow/step.h"

/* Whether the stream leads only to a limit that has all its records. Reading stops only between
 * batches, so a step that makes a great many records of one asks this too, on any thread. */
bool flow_is_past_limit(const flow_stream_t *stream);

#endif
