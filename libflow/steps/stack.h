/* The stack step, for a sort that merges its inputs. */
#ifndef FLOW_STACK_H
#define FLOW_STACK_H

#include "flow/steps.h"

bool flow_is_stack(const flow_step_t *step);

/* Gives a frame of one of a stack's inputs the fields of the stack. */
int flow_stack_frame(const flow_edge_t *input, dfile_frame_t *frame);

#endif
