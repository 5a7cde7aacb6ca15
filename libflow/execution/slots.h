/* The inside of a pipeline, shared by pipeline.c, portions.c and faults.c. */
#ifndef FLOW_SLOTS_H
#define FLOW_SLOTS_H

#include <stdatomic.h>

#include "pipeline.h"

typedef struct {
    flow_step_t *step;
    flow_edge_t *edge; /* NULL for the producer */
    size_t parent, child_count;
    bool keeps;

    /* For judging a fault. */
    bool is_content;  /* it, or a step above it, can do without the record */
    bool needs_fault; /* some step below it cannot */
} node_t;

typedef struct {
    flow_pipeline_t *pipeline;
    flow_stage_t *run; /* NULL to enter the node */
    flow_timing_t timing;
    size_t node, index;
} stage_t;

typedef struct {
    flow_work_t work; /* first, so that it leads back here */
    uint64_t pass;
    uint64_t in, out, diverted, rejected;
    double seconds;

    size_t portion_span, portion_start; /* in rows; and a position */

    /* How many of an origin's rows the step has acted on for good. */
    const dfile_origin_t *taken_from;
    uint64_t taken;
    bool makes_records; /* of its own, out of those */
} node_work_t;

/* What a stage that will be called again must find. */
typedef struct {
    bool is_due;
    dfile_frame_t frame, diverted;
    tbox_mark_t mark;
} repeat_t;

typedef struct {
    node_work_t *works; /* by node */
    repeat_t *repeats;  /* by stage */
    size_t repeats_due;
    tbox_stack_t stack;
    dfile_refused_t refused;
    uint64_t number, pass;
    const node_work_t *faulted; /* the work whose origin has a fault that waits to be judged */
} slot_t;

struct flow_pipeline {
    flow_run_t *run;
    node_t *nodes;
    size_t node_count, node_capacity;
    stage_t *stages;
    size_t stage_count, stage_capacity;

    slot_t *slots;
    size_t depth;
    tbox_pipeline_t *running;
    ssize_t rejects_turn;
    dfile_reject_list_t late_rejects;

    bool may_stop;                /* so a fault may turn out to be past all that is needed */
    _Atomic uint64_t last_number; /* if so, of the first batch that is known to have one */
};

/* A step's last stage, if its frames may be too much for the steps below at once. */
flow_stage_t flow_give_portion;

/* Fails with the batch's earliest fault, if it has one. */
int flow_check_faults(const flow_pipeline_t *pipeline, const slot_t *slot);

/* After each stage of a pipeline that may stop. `before` is the frame that the stage was given. */
void flow_watch_stage(const stage_t *stage, slot_t *slot, const dfile_frame_t *before);

/* After each pass: fails for a fault, or leaves it to be judged. */
int flow_review_faults(flow_pipeline_t *pipeline, slot_t *slot);

/* Once a batch is collected: fails for its fault, or for the one with which the producer's own
 * input ended, unless no step needs that record. */
int flow_judge_faults(flow_pipeline_t *pipeline, const slot_t *slot);

/* Once a pipeline has ended. If no limit could stop it, none may stop the records that it left with
 * a delaying step: had they passed straight on, a fault in any of them would have counted. */
void flow_pass_on_need(const flow_pipeline_t *pipeline);

#endif
