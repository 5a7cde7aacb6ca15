#include "byte_order.h"

#include "tool.h"

bool byte_order_is_assumed(const flow_input_t *input, const dfile_key_part_t *part)
{
    return !input->has_layout_file && !part->stated && part->method == DFILE_BY_BYTES &&
           input->layout->types[part->field].kind == DFILE_UNTYPED;
}

dfile_misorder_plan_t byte_order_plan(const flow_input_t *input, const dfile_key_part_t *part)
{
    return (dfile_misorder_plan_t){
        input->name, input->layout->names[part->field], input->layout->types[part->field],
        .advice_for_numbers = part->descending
                                  ? "end the key with .d.n for numbers, or with .d.a for bytes"
                                  : "end the key with .n for numbers, or with .a.a for bytes",
        .advice_for_times = part->descending
                                ? "end the key with .d.t for times, or with .d.a for bytes"
                                : "end the key with .t for times, or with .a.a for bytes"};
}

static void release(void *misorder)
{
    dfile_misorder_free(misorder);
}

dfile_misorder_t *byte_order_start(flow_run_t *run, dfile_misorder_plan_t plan)
{
    return tool_need(flow_own(run, dfile_misorder_new(plan), release));
}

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
    .use = use,
    .process = process,
    .finish = finish,
};

flow_stream_t *byte_order_check(flow_stream_t *stream, size_t field, dfile_misorder_t *misorder)
{
    check_t *self = tool_need(flow_add_step(stream->step->run, &kind, &stream, 1));
    self->field = field;
    self->misorder = misorder;
    self->step.output.order = stream->order;
    return &self->step.output;
}
