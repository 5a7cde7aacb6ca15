/* Stacking: the records of several streams, one stream after another, with fields matched by name.
 */
#include "stack.h"

#include "../plan/node.h"

typedef struct {
    flow_step_t step;
    const size_t **places; /* for each input, where each of its fields is in the output */
} stacking_t;

static int use(flow_step_t *step)
{
    const stacking_t *self = (stacking_t *)step;
    for (size_t i = 0; i < step->input_count; i++) {
        flow_stream_t *input = flow_input(step, i);
        for (size_t field = 0; field < input->layout->count; field++) {
            const size_t place = self->places[i][field];
            const dfile_header_note_t *header = step->output.layout->types[place].header;
            input->used[field] |= step->output.used[place];
            if (header != NULL && header->is_named)
                dfile_note_named(input->layout->types[field]);
        }
        input->place_used |= step->output.place_used;
        input->rest_used |= step->output.rest_used;
    }
    return 0;
}

int flow_stack_frame(const flow_edge_t *input, dfile_frame_t *frame)
{
    const flow_step_t *step = input->step;
    const size_t *places = ((const stacking_t *)step)->places[input - step->inputs];
    const dfile_frame_t before = *frame;
    if (flow_widen(frame, step->output.layout) < 0)
        return -1;
    for (size_t field = 0; field < frame->layout->count; field++)
        frame->vectors[field] = dfile_empty_vector;
    for (size_t field = 0; field < before.layout->count; field++) {
        const size_t place = places[field];
        const dfile_type_t *own = &before.layout->types[field];
        frame->vectors[place] = before.vectors[field];
        if (dfile_is_indicated(frame->layout->types[place]) && !dfile_is_indicated(*own) &&
            step->output.used[place] &&
            dfile_vector_indicate(&frame->vectors[place], own, frame) == NULL)
            return -1;
    }
    return 0;
}

static int arrange(flow_step_t *step, flow_work_t *work)
{
    return flow_stack_frame(&step->inputs[work->input], &work->frame);
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    node->places = ((const stacking_t *)step)->places;
    node->op = FLOW_STACK;
    node->sees_order = false;
    return 0;
}

static const flow_kind_t kind = {
    .name = "stack",
    .size = sizeof(stacking_t),
    .outline = outline,
    .use = use,
    .process = arrange,
};

bool flow_is_stack(const flow_step_t *step)
{
    return step->kind == &kind;
}

static size_t *place_fields(flow_run_t *run, dfile_layout_t *all, const dfile_layout_t *layout)
{
    size_t *places = flow_allocate(run, layout->count, sizeof *places);
    for (size_t field = 0; places != NULL && field < layout->count; field++) {
        const ssize_t found = dfile_layout_find(all, tbox_slice_of(layout->names[field]));
        places[field] = found >= 0 ? (size_t)found : all->count;
        if ((found >= 0 ? flow_merge_types(run, &all->types[found], layout->types[field])
                        : flow_copy_field(all, NULL, layout, field)) < 0)
            return NULL;
    }
    return places;
}

static flow_stream_t *stack(flow_stream_t *const streams[], size_t count, bool are_files)
{
    if (count == 1)
        return streams[0];
    flow_run_t *run = streams[0]->step->run;
    stacking_t *self = flow_add_step(run, &kind, streams, count);
    dfile_layout_t *all = flow_new_layout(run, streams[0]->layout);
    if (self == NULL || all == NULL ||
        (self->places = flow_allocate(run, count, sizeof *self->places)) == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if ((self->places[i] = place_fields(run, all, streams[i]->layout)) == NULL)
            return NULL;
    for (size_t i = 0; i < count && are_files; i++) {
        const flow_input_t *input = flow_input_behind(streams[i]);
        if (input != NULL && !input->fill_empty)
            dfile_layout_note_lacking(all, streams[i]->layout, input->name);
    }
    self->step.output.layout = all;
    return &self->step.output;
}

flow_stream_t *flow_stack(flow_stream_t *const streams[], size_t count)
{
    return stack(streams, count, false);
}

flow_stream_t *flow_stack_files(flow_stream_t *const streams[], size_t count)
{
    return stack(streams, count, true);
}
