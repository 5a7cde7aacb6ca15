/* A read that is left to a merge gives no frames. The step that would have sorted them finds that
 * when the input ends, and reads the dfile for itself, beside the others. */
#ifndef FLOW_READ_H
#define FLOW_READ_H

#include "flow/steps.h"

void flow_leave_to_merge(flow_stream_t *read);

/* The stream's input, if it is that of such a read; or NULL. */
flow_input_t *flow_merged_input(const flow_stream_t *stream);

/* Tells a reader of a read's input what the later steps do with its records. */
void flow_instruct_reader(dfile_reader_t *reader, const flow_stream_t *read);

#endif
