/* The read step puts a reader's own stages at the head of its pipeline. */
#include "read.h"

#include "../execution/state.h"
#include "../plan/node.h"

typedef struct {
    flow_step_t step;
    flow_input_t *input;
    bool is_merged;
    dfile_reader_t *reader;
    const flow_condition_t *conditions;
    tbox_stage_t stages[DFILE_READER_STAGES];
} read_t;

typedef struct {
    dfile_batch_t *batch;
    size_t stage;
} state_t;

static int run_readers_stage(flow_step_t *step, flow_work_t *work)
{
    const read_t *self = (read_t *)step;
    state_t *state = work->state;
    const tbox_stage_t *stage = &self->stages[state->stage++];
    return stage->run(stage->context, state->batch->block, work->worker);
}

static int begin(flow_step_t *step, flow_work_t *work)
{
    *(state_t *)work->state = (state_t){dfile_reader_begin_batch(((read_t *)step)->reader), 0};
    return run_readers_stage(step, work);
}

/* A bad record has cut its batch short, so its fault comes after every row. */
static int show(flow_step_t *step, flow_work_t *work)
{
    const dfile_batch_t *batch = ((state_t *)work->state)->batch;
    if (batch->count > 0 && flow_emit(step, work, batch) < 0)
        return -1;
    if (dfile_reader_review_batch(batch) < 0)
        dfile_frame_keep_fault(&work->frame, UINT32_MAX);
    return 0;
}

static int end(flow_step_t *step, flow_work_t *work)
{
    const read_t *self = (read_t *)step;
    const int more = dfile_reader_end_batch(self->reader, ((state_t *)work->state)->batch);
    const uint64_t read = dfile_reader_counts(self->reader).read;
    flow_note_progress(step->run, read - step->made);
    step->made = read;
    work->is_last = more == 0;
    return more < 0 ? -1 : 0;
}

void flow_instruct_reader(dfile_reader_t *reader, const flow_stream_t *read)
{
    if (!read->rest_used)
        dfile_reader_use_fields(reader, read->used);
    if (read->is_totalled)
        dfile_reader_refuse_totals(reader);
}

void flow_set_conditions(flow_step_t *read, const flow_condition_t *conditions)
{
    ((read_t *)read)->conditions = conditions;
}

static int may_pass(void *context, const dfile_range_t ranges[])
{
    int status = 1;
    for (const flow_condition_t *each = ((read_t *)context)->conditions; each != NULL && status > 0;
         each = each->next)
        status = each->sift != NULL
                     ? flow_sift_may_pass(each->sift->stream, each->part, &ranges[each->field])
                     : where_may_pass(each->expression, ranges);
    return status;
}

static int pass_on_conditions(read_t *self)
{
    bool *fields = flow_allocate(self->step.run, self->input->layout->count, sizeof *fields);
    if (fields == NULL)
        return -1;
    for (const flow_condition_t *each = self->conditions; each != NULL; each = each->next)
        if (each->sift != NULL)
            fields[each->field] = true;
        else
            where_expression_uses(each->expression, fields);
    dfile_reader_set_range_test(self->reader, (dfile_range_test_t){may_pass, self, fields});
    return 0;
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    read_t *self = (read_t *)step;
    if (self->reader != NULL || self->is_merged)
        return 0;
    if ((self->reader = flow_input_reader(self->input)) == NULL)
        return -1;
    flow_instruct_reader(self->reader, &step->output);
    dfile_reader_allow_columns(self->reader);
    if (self->conditions != NULL && pass_on_conditions(self) < 0)
        return -1;
    const size_t count = dfile_reader_stages(self->reader, self->stages);
    for (size_t i = 0; i < count; i++)
        if (flow_add_stage(pipeline, self->stages[i].in_order ? FLOW_IN_ORDER : FLOW_PARALLEL,
                           i == 0 ? begin : run_readers_stage) < 0)
            return -1;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, show) < 0 ||
        flow_add_stage(pipeline, FLOW_COLLECT, end) < 0)
        return -1;
    return 1;
}

static int use(flow_step_t *step)
{
    flow_use_filters(((read_t *)step)->input, step->output.used);
    if (step->output.order != NULL)
        flow_use_key(&step->output, step->output.order);
    return 0;
}

static void close_reader(flow_step_t *step)
{
    read_t *self = (read_t *)step;
    if (self->reader != NULL)
        flow_close_reader(self->input, self->reader);
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    node->op = FLOW_READ;
    node->input = ((const read_t *)step)->input;
    return 0;
}

static const flow_kind_t kind = {
    .name = "read",
    .size = sizeof(read_t),
    .state_size = sizeof(state_t),
    .outline = outline,
    .use = use,
    .produce = produce,
    .free = close_reader,
};

flow_stream_t *flow_read(flow_run_t *run, flow_input_t *input)
{
    read_t *self = input != NULL ? flow_add_step(run, &kind, NULL, 0) : NULL;
    if (self == NULL)
        return NULL;
    self->input = input;
    self->step.sees_all = input->must_end;
    self->step.label = input->name;
    self->step.output.layout = input->layout;
    self->step.output.order = input->order;
    return &self->step.output;
}

void flow_leave_to_merge(flow_stream_t *read)
{
    ((read_t *)read->step)->is_merged = true;
}

flow_input_t *flow_merged_input(const flow_stream_t *stream)
{
    const read_t *self = (const read_t *)stream->step;
    return stream->step->kind == &kind && self->is_merged ? self->input : NULL;
}

const flow_input_t *flow_input_behind(const flow_stream_t *stream)
{
    const flow_step_t *step = stream->step;
    while (step->input_count > 0)
        step = flow_input(step, step->input_count - 1)->step;
    return step->kind == &kind ? ((const read_t *)step)->input : NULL;
}
