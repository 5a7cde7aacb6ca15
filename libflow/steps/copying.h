/* What the steps share that make any number of copies of each record, each with some new values.
 * The copies go on in frames of a bounded size, however many one record has. */
#ifndef FLOW_COPYING_H
#define FLOW_COPYING_H

#include "flow/step.h"

/* Adds the new values of the record's next copy, and returns 1; or 0 if it has no more; or -1.
 * *cursor is its own, and starts as 0 for each record. */
typedef int flow_copier_t(flow_step_t *step, flow_work_t *work, uint32_t row, uint64_t *cursor,
                          dfile_builder_t *values);

/* The start of the step's struct. */
typedef struct {
    flow_step_t step;
    flow_copier_t *copy;
    size_t first_new, new_count; /* of the output's fields */
    size_t *sources;             /* the input's fields that the others are, in order */
    size_t source_count;
    bool *repeated; /* those of them that are used, by field of the input */
} flow_copying_t;

/* The start of its state. */
typedef struct {
    size_t position;
    uint64_t cursor;
    dfile_builder_t values;
    uint32_t *rows;
    size_t capacity;
} flow_copies_t;

/* Adds the step. It has no sources yet. */
void *flow_add_copying(flow_stream_t *input, const flow_kind_t *kind, flow_copier_t *copy);

/* For its kind. */
int flow_copying_use(flow_step_t *step);
int flow_copying_outline(const flow_step_t *step, flow_node_t *node);
void flow_copies_free(void *state);

/* Adds the stages that make the copies. */
int flow_add_copying_stages(flow_pipeline_t *pipeline);

#endif
