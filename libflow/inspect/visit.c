/* Steps from text, the visit step, and records kept in memory. */
#include "visit.h"

#include <stdarg.h>
#include <unistd.h>

#include "../language/syntax.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"

flow_stream_t *flow_add_steps(flow_stream_t *input, const char *format, ...)
{
    if (input == NULL)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    char *text = tbox_format_list(format, arguments);
    va_end(arguments);
    const sexpr_t *steps =
        text != NULL ? flow_keep_tree(input->step->run, tbox_sexpr_parse_all(text, "flow")) : NULL;
    free(text);
    if (steps == NULL)
        return NULL;
    for (size_t i = 0; i < steps->count && input != NULL; i++) {
        const flow_syntax_t *syntax = flow_find_syntax(&steps->items[i]);
        input = syntax != NULL ? syntax->parse(NULL, &steps->items[i], input) : NULL;
    }
    return input;
}

typedef struct {
    flow_step_t step;
    flow_visitor_t *visit;
    void *context;
} visit_t;

typedef struct {
    dfile_builder_t builder;
    dfile_batch_t view;
    const dfile_batch_t *batch;
} state_t;

static int use(flow_step_t *step)
{
    flow_use_all(flow_input(step, 0));
    return 0;
}

static int make_batch(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    state->batch = dfile_frame_batch(&work->frame, NULL, step->output.layout->count,
                                     &state->builder, &state->view);
    return state->batch != NULL ? 0 : -1;
}

static int show_batch(flow_step_t *step, flow_work_t *work)
{
    const visit_t *self = (visit_t *)step;
    return work->frame.count > 0 ? self->visit(self->context, ((state_t *)work->state)->batch) : 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, make_batch) < 0 ||
        flow_add_stage(pipeline, FLOW_OUTPUT, show_batch) < 0)
        return -1;
    return FLOW_PASSES;
}

static void free_state(void *state)
{
    dfile_builder_free(&((state_t *)state)->builder);
}

static const flow_kind_t kind = {
    .name = "visit",
    .size = sizeof(visit_t),
    .state_size = sizeof(state_t),
    .use = use,
    .consume = consume,
    .free_state = free_state,
};

int flow_visit(flow_stream_t *input, flow_visitor_t *visit, void *context)
{
    visit_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return -1;
    self->visit = visit;
    self->context = context;
    self->step.sees_all = true;
    return 0;
}

static int keep_records(void *builder, const dfile_batch_t *batch)
{
    return dfile_builder_add_batch(builder, batch);
}

static void release_collection(void *collection)
{
    dfile_builder_free(&((flow_collection_t *)collection)->builder);
}

flow_collection_t *flow_collect(flow_stream_t *input)
{
    if (input == NULL)
        return NULL;
    flow_run_t *run = input->step->run;
    flow_collection_t *self =
        flow_own(run, flow_allocate(run, 1, sizeof *self), release_collection);
    if (self == NULL || dfile_builder_start(&self->builder, input->layout->count, NULL) < 0 ||
        flow_visit(input, keep_records, &self->builder) < 0)
        return NULL;
    self->layout = input->layout;
    return self;
}

tbox_slice_t flow_collected(const flow_collection_t *collection, size_t record, size_t field)
{
    const dfile_builder_t *builder = &collection->builder;
    return dfile_text_at(
        (dfile_texts_t){builder->text.data, builder->starts + field, collection->layout->count},
        record);
}

int flow_show_value(tbox_buffer_t *text, tbox_slice_t value)
{
    const size_t start = text->size;
    if (tbox_buffer_add(text, value) < 0)
        return -1;
    for (size_t i = start; i < text->size; i++)
        if ((unsigned char)text->data[i] < ' ')
            text->data[i] = ' ';
    return 0;
}

int flow_show_field(tbox_buffer_t *text, bool is_first, const char *name, tbox_slice_t value)
{
    if (tbox_buffer_format(text, "%s", is_first ? "" : ", ") < 0 ||
        flow_show_value(text, tbox_slice_of(name)) < 0 || tbox_buffer_format(text, "=") < 0)
        return -1;
    return flow_show_value(text, value);
}

static void close_scratch(void *descriptor)
{
    close(*(int *)descriptor);
}

int flow_use_scratch(flow_run_t *run, dfile_entry_t *entry, tbox_slice_t bytes)
{
    int *descriptor = flow_allocate(run, 1, sizeof *descriptor);
    if (descriptor == NULL || (*descriptor = tbox_scratch_file()) < 0 ||
        flow_own(run, descriptor, close_scratch) == NULL)
        return -1;
    if (tbox_write_at(*descriptor, bytes.data, bytes.size, 0) < 0)
        return tbox_fail_errno("a scratch file in %s", tbox_scratch_directory());
    entry->archive = entry->member = entry->part = NULL;
    entry->command = entry->list = false;
    return (entry->path = flow_format(run, "/dev/fd/%d", *descriptor)) != NULL ? *descriptor : -1;
}
