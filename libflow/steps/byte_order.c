/* The step that checks whether the order of bytes misplaces a field's numbers or times. */
#include "../plan/node.h"
#include "flow/steps.h"

typedef struct {
    flow_step_t step;
    size_t field;
    dfile_misorder_t *misorder;
} check_t;

static int use(flow_step_t *step)
{
    flow_input(step, 0)->used[((check_t *)step)->field] = true;
    return flow_pass_use(step);
}

static int process(flow_step_t *step, flow_work_t *work)
{
    const check_t *self = (check_t *)step;
    if (dfile_vector_print(&work->frame.vectors[self->field], &work->frame) < 0)
        return -1;
    return dfile_misorder_add(self->misorder, &work->frame, self->field);
}

static int finish(flow_step_t *step, size_t input)
{
    (void)input;
    return dfile_misorder_check(((check_t *)step)->misorder);
}

static const flow_kind_t kind = {
    .name = "check-order",
    .size = sizeof(check_t),
    .outline = flow_outline_observer,
    .use = use,
    .process = process,
    .finish = finish,
};

flow_stream_t *flow_check_byte_order(flow_stream_t *input, size_t field, dfile_misorder_t *misorder)
{
    check_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    self->field = field;
    self->misorder = misorder;
    self->step.output.order = input->order;
    return &self->step.output;
}
