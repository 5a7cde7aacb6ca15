/* Making copies of records, a bounded frame at a time. */
#include "copying.h"

#include "../plan/node.h"
#include "limit.h"

/* About what a frame that it makes may take. A value costs its offset as well as its text. */
enum { FRAME_SIZE = 512 << 10, VALUE_OVERHEAD = 8 };

void *flow_add_copying(flow_stream_t *input, const flow_kind_t *kind, flow_copier_t *copy)
{
    flow_run_t *run = input->step->run;
    const size_t count = input->layout->count;
    flow_copying_t *self = flow_add_step(run, kind, &input, 1);
    if (self == NULL ||
        (self->sources = flow_allocate(run, count, sizeof *self->sources)) == NULL ||
        (self->repeated = flow_allocate(run, count, sizeof *self->repeated)) == NULL)
        return NULL;
    self->copy = copy;
    return self;
}

static size_t field_of_source(const flow_copying_t *self, size_t source)
{
    return source < self->first_new ? source : source + self->new_count;
}

/* While the output's fields are unknown, all are needed. */
int flow_copying_use(flow_step_t *step)
{
    const flow_copying_t *self = (flow_copying_t *)step;
    const flow_stream_t *output = &step->output;
    flow_stream_t *input = flow_input(step, 0);
    const bool needs_all = output->layout == NULL;
    for (size_t i = 0; i < self->source_count; i++)
        input->used[self->sources[i]] |= self->repeated[self->sources[i]] =
            needs_all || output->used[field_of_source(self, i)];
    input->place_used |= needs_all || output->place_used;
    input->rest_used |= needs_all || output->rest_used;
    return 0;
}

int flow_copying_outline(const flow_step_t *step, flow_node_t *node)
{
    const flow_copying_t *self = (const flow_copying_t *)step;
    if (step->output.layout == NULL)
        return 0;
    for (size_t i = 0; i < self->source_count; i++)
        node->fields.ids[field_of_source(self, i)] = node->inputs[0]->fields.ids[self->sources[i]];
    node->op = FLOW_COPIES;
    node->keeps_order = true;
    node->sees_order = false;
    return 0;
}

static int print_repeated(flow_step_t *step, flow_work_t *work)
{
    const bool *repeated = ((flow_copying_t *)step)->repeated;
    flow_copies_t *copies = work->state;
    copies->position = copies->cursor = 0;
    for (size_t field = 0; field < work->frame.layout->count; field++)
        if (repeated[field] && dfile_vector_print(&work->frame.vectors[field], &work->frame) < 0)
            return -1;
    return 0;
}

static size_t size_of_copy(const flow_copying_t *self, const dfile_frame_t *frame, uint32_t row)
{
    size_t size = (1 + self->new_count) * VALUE_OVERHEAD;
    for (size_t i = 0; i < self->source_count; i++)
        if (self->repeated[self->sources[i]])
            size +=
                dfile_text_at(frame->vectors[self->sources[i]].texts, row).size + VALUE_OVERHEAD;
    return size;
}

static int make_values(flow_copying_t *self, flow_work_t *work)
{
    flow_copies_t *copies = work->state;
    dfile_builder_t *values = &copies->values;
    if (dfile_builder_start(values, self->new_count, NULL) < 0)
        return -1;
    for (size_t size = 0; copies->position < work->frame.count;
         copies->position++, copies->cursor = 0) {
        const uint32_t row = work->frame.rows[copies->position];
        const size_t each = size_of_copy(self, &work->frame, row);
        int status;
        while ((status = self->copy(&self->step, work, row, &copies->cursor, values)) > 0) {
            if (TBOX_RESERVE(copies->rows, copies->capacity, values->batch.count + 1) < 0)
                return -1;
            copies->rows[values->batch.count] = row;
            if (dfile_builder_end_record(values, 0) < 0)
                return -1;
            if ((size += each) + values->text.size >= FRAME_SIZE)
                return TBOX_AGAIN;
        }
        if (status < 0)
            return -1;
    }
    return 0;
}

static int make_copies(flow_step_t *step, flow_work_t *work)
{
    flow_copying_t *self = (flow_copying_t *)step;
    flow_copies_t *copies = work->state;
    dfile_frame_t *frame = &work->frame;
    if (work->repeated && flow_is_past_limit(&step->output))
        copies->position = frame->count;
    const int status = make_values(self, work);
    const dfile_batch_t *values = status >= 0 ? dfile_builder_batch(&copies->values) : NULL;
    if (values == NULL || flow_repeat_rows(frame, copies->rows, values->count, self->repeated) < 0)
        return -1;
    const dfile_vector_t *before = frame->vectors;
    if (flow_widen(frame, step->output.layout) < 0)
        return -1;
    for (size_t i = 0; i < self->source_count; i++)
        frame->vectors[field_of_source(self, i)] = before[self->sources[i]];
    for (size_t i = 0; i < self->new_count; i++)
        frame->vectors[self->first_new + i] =
            (dfile_vector_t){.texts = dfile_batch_texts(values, i)};
    return status;
}

int flow_add_copying_stages(flow_pipeline_t *pipeline)
{
    return flow_add_stage(pipeline, FLOW_PARALLEL, print_repeated) < 0
               ? -1
               : flow_add_stage(pipeline, FLOW_PARALLEL, make_copies);
}

void flow_copies_free(void *state)
{
    flow_copies_t *copies = state;
    dfile_builder_free(&copies->values);
    free(copies->rows);
}
