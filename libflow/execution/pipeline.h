/* One pipeline of a run: a step that produces, and the steps that its frames flow through.
 *
 *     new -> (begin_step -> the step adds its stages)... -> run -> free */
#ifndef FLOW_PIPELINE_H
#define FLOW_PIPELINE_H

#include "state.h"

flow_pipeline_t *flow_pipeline_new(flow_step_t *producer);

/* The stages added next are of the edge's step. The step that gives the edge its frames is the
 * pipeline's step number `parent`, and the producer is number 0. Returns this one's number. */
ssize_t flow_pipeline_begin_step(flow_pipeline_t *pipeline, flow_edge_t *edge, size_t parent);

/* Says that the last step begun gives no frames in this pipeline. */
void flow_pipeline_keep_frames(flow_pipeline_t *pipeline);

/* Runs until the producer has no more, or `is_wanted` says that nothing needs more of it. */
int flow_pipeline_run(flow_pipeline_t *pipeline, bool (*is_wanted)(flow_step_t *producer));

void flow_pipeline_free(flow_pipeline_t *pipeline);

#endif
