/* The profile step. A field's values must be met in order, as the first of equals is the one shown;
 * but the fields are independent, so each thread can judge the types of a share of them while
 * another tallies. */
#include "likely_type.h"
#include "tally.h"

typedef struct {
    flow_step_t step;
    flow_profile_t profile;
    likely_type_t *types; /* by field */
    size_t share_count;
    size_t tally_memory;
    tally_t tally;
} profiler_t;

static int use(flow_step_t *step)
{
    flow_use_all(flow_input(step, 0));
    return 0;
}

static int start(flow_step_t *step)
{
    profiler_t *self = (profiler_t *)step;
    const dfile_layout_t *layout = self->profile.layout;
    if ((self->types = tbox_new(layout->count, sizeof *self->types)) == NULL)
        return -1;
    for (size_t field = 0; field < layout->count; field++)
        flow_likely_type_start(&self->types[field], layout->types[field]);
    self->share_count = tbox_min(flow_threads(step->run), layout->count);
    return self->tally_memory > 0
               ? flow_tally_start(&self->tally, layout->count, self->tally_memory)
               : 0;
}

static int print_numbers(flow_step_t *step, flow_work_t *work)
{
    (void)step;
    for (size_t field = 0; field < work->frame.layout->count; field++)
        if (dfile_vector_print(&work->frame.vectors[field], &work->frame) < 0)
            return -1;
    return 0;
}

static int judge_types(flow_step_t *step, flow_work_t *work)
{
    const profiler_t *self = (profiler_t *)step;
    const dfile_frame_t *frame = &work->frame;
    for (size_t field = work->index; field < frame->layout->count; field += self->share_count)
        if (flow_likely_type_add(&self->types[field], frame, field) < 0)
            return -1;
    return 0;
}

static int tally_values(flow_step_t *step, flow_work_t *work)
{
    for (size_t field = 0; field < work->frame.layout->count; field++)
        if (flow_tally_add(&((profiler_t *)step)->tally, &work->frame, field) < 0)
            return -1;
    return 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)input;
    const profiler_t *self = (profiler_t *)step;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, print_numbers) < 0 ||
        flow_add_stages(pipeline, FLOW_IN_ORDER, judge_types, self->share_count) < 0 ||
        (self->tally_memory > 0 && flow_add_stage(pipeline, FLOW_IN_ORDER, tally_values) < 0))
        return -1;
    return FLOW_KEEPS;
}

/* Moves a value to the run's memory, which outlasts the step's. */
static int keep_value(flow_run_t *run, tbox_slice_t *value)
{
    char *kept = flow_allocate(run, value->size + 1, 1);
    if (kept != NULL && value->size > 0)
        memcpy(kept, value->data, value->size);
    return (value->data = kept) != NULL ? 0 : -1;
}

static int finish(flow_step_t *step, size_t input)
{
    profiler_t *self = (profiler_t *)step;
    flow_profile_t *profile = &self->profile;
    profile->record_count = step->inputs[input].count;
    if (self->tally_memory > 0)
        flow_tally_report(&self->tally, profile->fields);
    for (size_t i = 0; i < profile->layout->count; i++) {
        flow_field_profile_t *field = &profile->fields[i];
        flow_likely_type_report(&self->types[i], field);
        field->distinct = tbox_min(field->distinct, field->count);
        if (keep_value(step->run, &field->extremes[0]) < 0 ||
            keep_value(step->run, &field->extremes[1]) < 0)
            return -1;
        for (size_t rank = 0; rank < FLOW_COMMONEST_COUNT; rank++)
            if (keep_value(step->run, &field->commonest[rank].value) < 0)
                return -1;
    }
    return 0;
}

static void free_step(flow_step_t *step)
{
    profiler_t *self = (profiler_t *)step;
    for (size_t field = 0; self->types != NULL && field < self->profile.layout->count; field++)
        flow_likely_type_free(&self->types[field]);
    free(self->types);
    flow_tally_free(&self->tally);
}

static const flow_kind_t kind = {
    .name = "profile",
    .size = sizeof(profiler_t),
    .use = use,
    .start = start,
    .consume = consume,
    .finish = finish,
    .free = free_step,
};

const flow_profile_t *flow_profile(flow_stream_t *input, size_t tally_memory)
{
    profiler_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    flow_profile_t *profile = &self->profile;
    profile->layout = input->layout;
    profile->fields = flow_allocate(self->step.run, input->layout->count, sizeof *profile->fields);
    self->tally_memory = tally_memory;
    self->step.sees_all = true;
    return profile->fields != NULL ? profile : NULL;
}
