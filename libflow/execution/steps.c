/* Adding steps, the streams between them, and which fields those must carry. */
#include "dfile/value.h"
#include "state.h"

void flow_connect(flow_edge_t *edge, flow_stream_t *stream)
{
    flow_edge_t **link = &stream->edges;
    while (*link != NULL)
        link = &(*link)->next;
    *link = edge;
    edge->stream = stream;
    edge->next = NULL;
}

void *flow_add_step(flow_run_t *run, const flow_kind_t *kind, flow_stream_t *const inputs[],
                    size_t input_count)
{
    flow_step_t *step = flow_allocate(run, 1, tbox_max(kind->size, sizeof *step));
    flow_edge_t *edges = flow_allocate(run, input_count, sizeof *edges);
    if (step == NULL || edges == NULL ||
        TBOX_RESERVE(run->steps, run->step_capacity, run->step_count + 1) < 0)
        return NULL;
    *step = (flow_step_t){.kind = kind,
                          .run = run,
                          .title = run->title,
                          .line = run->line,
                          .estimate = -1,
                          .inputs = edges,
                          .input_count = input_count,
                          .output.step = step,
                          .diverted.step = step,
                          .wanted = true};
    for (size_t i = 0; i < input_count; i++) {
        edges[i].step = step;
        flow_connect(&edges[i], inputs[i]);
        step->output.layout = inputs[i]->layout;
    }
    return run->steps[run->step_count++] = step;
}

static void release_layout(void *layout)
{
    dfile_layout_free(layout);
}

dfile_layout_t *flow_new_layout(flow_run_t *run, const dfile_layout_t *like)
{
    return flow_own(run, dfile_layout_new(like->owner, like->point), release_layout);
}

int flow_copy_field(dfile_layout_t *to, const char *name, const dfile_layout_t *from, size_t field)
{
    dfile_type_t type = from->types[field];
    if (name != NULL)
        type.invented = 0;
    return dfile_layout_add_typed(to, tbox_slice_of(name != NULL ? name : from->names[field]),
                                  type);
}

int flow_merge_types(flow_run_t *run, dfile_type_t *type, dfile_type_t other)
{
    return dfile_merge_types(type, other, &run->arena);
}

static void release_key(void *key)
{
    dfile_key_free(key);
}

dfile_key_t *flow_new_key(flow_run_t *run, const dfile_layout_t *layout)
{
    dfile_key_t *key = flow_own(run, flow_allocate(run, 1, sizeof *key), release_key);
    if (key != NULL)
        key->layout = layout;
    return key;
}

static void release_expression(void *expression)
{
    where_expression_free(expression);
}

const where_expression_t *flow_keep_expression(flow_run_t *run, where_expression_t *expression)
{
    return flow_own(run, expression, release_expression);
}

const where_expression_t *flow_new_expression(flow_run_t *run, const sexpr_t *node,
                                              where_scope_t scope, where_use_t use)
{
    scope.now = &run->now;
    scope.extensions = run->extensions;
    scope.extension_count = run->extension_count;
    return flow_keep_expression(run, where_expression_new(node, &scope, use));
}

static void pass_use(flow_stream_t *input, const flow_stream_t *output)
{
    if (output->used == NULL)
        return;
    for (size_t field = 0; field < tbox_min(input->layout->count, output->layout->count); field++)
        input->used[field] |= output->used[field];
    input->place_used |= output->place_used;
    input->rest_used |= output->rest_used;
}

int flow_pass_use(flow_step_t *step)
{
    if (step->input_count > 0) {
        pass_use(flow_input(step, step->input_count - 1), &step->output);
        pass_use(flow_input(step, step->input_count - 1), &step->diverted);
    }
    return 0;
}

void flow_use_all(flow_stream_t *stream)
{
    memset(stream->used, true, stream->layout->count);
    stream->rest_used = true;
}

void flow_use_key(flow_stream_t *stream, const dfile_key_t *key)
{
    for (size_t i = 0; i < key->count; i++)
        stream->used[key->parts[i].field] = true;
}

void flow_use_expression(flow_stream_t *stream, const where_expression_t *expression)
{
    stream->place_used |= where_expression_uses(expression, stream->used);
    stream->expression_size += where_expression_size(expression);
}

static int start_use(flow_stream_t *stream)
{
    if (stream->layout == NULL || stream->used != NULL)
        return 0;
    stream->used = flow_allocate(stream->step->run, stream->layout->count, sizeof *stream->used);
    if (stream->used != NULL && stream->step->postponed) { /* nobody knows yet what it feeds */
        flow_use_all(stream);
        stream->place_used = true;
    }
    stream->place_used |= stream->step->run->rejects != NULL; /* a reject says where it was */
    return stream->used != NULL ? 0 : -1;
}

/* What is needed is worked out from the last step back to the first. */
int flow_prepare(flow_run_t *run)
{
    if (flow_optimize(run) < 0)
        return -1;
    for (size_t i = 0; i < run->step_count; i++)
        if (start_use(&run->steps[i]->output) < 0 || start_use(&run->steps[i]->diverted) < 0)
            return -1;
    for (size_t i = run->step_count; i-- > 0;) {
        flow_step_t *step = run->steps[i];
        if (!step->prepared &&
            (step->kind->use != NULL ? step->kind->use : flow_pass_use)(step) < 0)
            return flow_fail_in(step);
        step->prepared = true;
        for (size_t input = step->kind->has_side_input; input < step->input_count; input++)
            flow_input(step, input)->is_totalled |=
                !step->hides_totals && (step->output.is_totalled || step->diverted.is_totalled);
    }
    return 0;
}

/* A run that keeps rejects reads on, or which ones it kept would depend on where batches end. */
void flow_close_input(flow_step_t *step, size_t input)
{
    if (step->run->rejects != NULL)
        return;
    step->run->has_new_closure |= !step->inputs[input].closed;
    step->inputs[input].closed = true;
}
