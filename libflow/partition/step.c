/* The step that writes partitions. A batch is routed and encoded on any thread. Then, in order,
 * partitions met for the first time are created, unless all were known from the start; and each
 * stripe of the files takes its records. With few threads, several stripes share a stage. */
#include "../execution/state.h"
#include "dfile/compression.h"
#include "flow/encode.h"
#include "scheme.h"
#include "spelling.h"

typedef struct {
    flow_step_t step;
    flow_scheme_t scheme;
    flow_files_t files;
    flow_encoding_t encoding;
    tbox_outfile_t *list;
    size_t stage_count; /* a power of two */
} partitioner_t;

typedef struct {
    dfile_texts_t values;       /* by row: what decides */
    const uint32_t *rows;       /* by position, as it was encoded */
    flow_partition_t **targets; /* by position */
    flow_encoded_t encoded;
    flow_scatter_t scatter; /* of the encoded records, by stage */
} state_t;

static bool creates_as_it_goes(const flow_partitioning_t *how)
{
    return how->method == FLOW_BY_MAP || how->method == FLOW_BY_VALUE;
}

static int use(flow_step_t *step)
{
    const partitioner_t *self = (partitioner_t *)step;
    flow_input(step, 0)->used[self->scheme.how.key.field] = true;
    flow_use_encoding(flow_input(step, 0), &self->encoding);
    return flow_pass_use(step);
}

/* The bytes of a compressed file depend on when it is written, so its buffers keep their size. */
static int start(flow_step_t *step)
{
    enum { MOST_MEMORY = 48 << 20 };
    partitioner_t *self = (partitioner_t *)step;
    const size_t memory = flow_reserve(step);
    const char *path = flow_find_output(step->run, self->files.writer)->entry->path;
    if (dfile_compression_of(tbox_slice_of(path)) == NULL)
        flow_files_limit(&self->files, memory);
    for (self->stage_count = FLOW_STRIPE_COUNT;
         self->stage_count > flow_partition_count(step->run);)
        self->stage_count /= 2;
    flow_give_back(step, memory - tbox_min(memory, MOST_MEMORY));
    return 0;
}

/* Makes each value the name of its period, or its one spelling as a number or a time. */
static int respell(const flow_partitioning_t *how, dfile_frame_t *frame, dfile_texts_t *values)
{
    const size_t field = how->key.field;
    uint32_t *starts = tbox_stack_push(frame->stack, frame->extent + 1, sizeof *starts), size = 0;
    char *text = tbox_stack_push(frame->stack, frame->count, FLOW_SPELLING_SIZE + 1);
    if (starts == NULL || text == NULL)
        return -1;
    dfile_interpreter_t interpreter = dfile_interpreter(frame->layout->types[field], frame);
    size_t kept = 0;
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        tbox_slice_t value = dfile_text_at(*values, row);
        const dfile_verdict_t verdict = flow_respell(how, &interpreter, row, &value, text + size);
        if (verdict != DFILE_ACCEPTED) {
            dfile_frame_judge(frame, row, frame->layout->names[field], verdict);
            continue;
        }
        starts[row] = size;
        starts[row + 1] = size += (uint32_t)value.size + 1;
        frame->rows[kept++] = row;
    }
    frame->count = kept;
    *values = (dfile_texts_t){text, starts, 1};
    return 0;
}

static void route_by_hash(const partitioner_t *self, const dfile_frame_t *frame, state_t *state)
{
    flow_partition_t *const *const partitions = self->files.created,
                                   **const targets = state->targets;
    const uint32_t *const rows = frame->rows;
    const dfile_texts_t values = state->values;
    /* A hash times the count's inverse has the remainder as its fraction, with no division. */
    const uint64_t count = self->files.count, inverse = UINT64_MAX / count + 1;
    for (size_t position = 0, end = frame->count; position < end; position++) {
        const uint64_t fraction =
            inverse * flow_placement_hash(dfile_text_at(values, rows[position]));
        targets[position] = partitions[(__uint128_t)fraction * count >> 64];
    }
}

static void route_or_refuse(const partitioner_t *self, dfile_frame_t *frame, state_t *state)
{
    size_t kept = 0;
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[kept] = frame->rows[position];
        state->targets[kept] = flow_scheme_find(&self->scheme, dfile_text_at(state->values, row));
        if (state->targets[kept] != NULL)
            kept++;
        else
            dfile_frame_refuse(frame, row, frame->layout->names[self->scheme.how.key.field]);
    }
    frame->count = kept;
}

static int scatter(const partitioner_t *self, flow_work_t *work)
{
    state_t *state = work->state;
    const dfile_chunk_t *chunk = &state->encoded.chunk;
    uint32_t *stages = tbox_stack_push(work->frame.stack, chunk->count, sizeof *stages);
    if (stages == NULL)
        return -1;
    const uint32_t mask = (uint32_t)self->stage_count - 1;
    for (size_t i = 0; i < chunk->count; i++)
        stages[i] = mask & (uint32_t)(state->targets[dfile_chunk_position(chunk, i)]->stripe -
                                      self->files.stripes);
    return flow_scatter(&state->scatter, work->frame.stack, stages, chunk->count,
                        self->stage_count);
}

static int route(flow_step_t *step, flow_work_t *work)
{
    const partitioner_t *self = (partitioner_t *)step;
    const flow_partitioning_t *how = &self->scheme.how;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    state->targets = tbox_stack_push(frame->stack, frame->count, sizeof *state->targets);
    if (state->targets == NULL || dfile_vector_print(&frame->vectors[how->key.field], frame) < 0)
        return -1;
    state->values = frame->vectors[how->key.field].texts;
    if (flow_respells(how) && respell(how, frame, &state->values) < 0)
        return -1;
    if (how->method == FLOW_BY_HASH)
        route_by_hash(self, frame, state);
    else if (how->method != FLOW_BY_VALUE)
        route_or_refuse(self, frame, state);
    state->rows = frame->rows;
    if (flow_encode(&self->encoding, frame, &state->encoded) < 0 ||
        flow_drop_rejected(frame, &state->encoded) < 0)
        return -1;
    return creates_as_it_goes(how) ? 0 : scatter(self, work);
}

static int create_new_partitions(flow_step_t *step, flow_work_t *work)
{
    partitioner_t *self = (partitioner_t *)step;
    const state_t *state = work->state;
    const dfile_frame_t *frame = &work->frame;
    if (frame->count == 0)
        return 0;
    for (size_t i = 0; i < state->encoded.chunk.count; i++) {
        const size_t position = dfile_chunk_position(&state->encoded.chunk, i);
        flow_partition_t **target = &state->targets[position];
        if (self->scheme.how.method == FLOW_BY_VALUE)
            *target = flow_scheme_find_or_name(&self->scheme,
                                               dfile_text_at(state->values, state->rows[position]));
        if (*target == NULL ||
            ((*target)->part == NULL && flow_files_create(&self->files, *target) < 0))
            return dfile_fail_at(state->encoded.batch, position,
                                 frame->layout->names[self->scheme.how.key.field]);
    }
    return scatter(self, work);
}

static int gather(flow_step_t *step, flow_work_t *work)
{
    (void)step;
    const state_t *state = work->state;
    const dfile_chunk_t *chunk = &state->encoded.chunk;
    if (work->frame.count == 0)
        return 0;
    const uint32_t *next = state->scatter.items + state->scatter.starts[work->index];
    for (const uint32_t *end = state->scatter.items + state->scatter.starts[work->index + 1];
         next < end; next++)
        if (flow_partition_add(state->targets[dfile_chunk_position(chunk, *next)],
                               dfile_chunk_record(chunk, *next)) < 0)
            return -1;
    return 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)input;
    const partitioner_t *self = (partitioner_t *)step;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, route) < 0 ||
        (creates_as_it_goes(&self->scheme.how) &&
         flow_add_stage(pipeline, FLOW_OUTPUT, create_new_partitions) < 0) ||
        flow_add_stages(pipeline, FLOW_OUTPUT, gather, self->stage_count) < 0)
        return -1;
    return FLOW_PASSES;
}

static int finish(flow_step_t *step, size_t input)
{
    (void)input;
    partitioner_t *self = (partitioner_t *)step;
    return flow_files_finish(&self->files, flow_threads(step->run), self->list,
                             self->scheme.how.method != FLOW_BY_HASH);
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    const size_t field = ((const partitioner_t *)step)->scheme.how.key.field;
    return tbox_buffer_format(text, " in partitions by %s", step->output.layout->names[field]);
}

static void free_state(void *state)
{
    flow_encoded_free(&((state_t *)state)->encoded);
}

static void free_step(flow_step_t *step)
{
    flow_scheme_free(&((partitioner_t *)step)->scheme);
    flow_files_free(&((partitioner_t *)step)->files);
}

static const flow_kind_t kind = {
    .name = "write",
    .size = sizeof(partitioner_t),
    .state_size = sizeof(state_t),
    .holds = true,
    .use = use,
    .start = start,
    .consume = consume,
    .finish = finish,
    .describe = describe,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_partition(flow_stream_t *input, const flow_dfile_t *output,
                              const flow_partitioning_t *how)
{
    partitioner_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    flow_run_t *run = self->step.run;
    flow_dfile_t dfile = *output;
    dfile.partitioned = true;
    if ((how->method == FLOW_BY_RANGE || how->method == FLOW_BY_MAP) &&
        flow_note_read(run, how->path) < 0)
        return NULL;
    dfile_writer_t *writer = flow_open_output(run, &dfile, input->layout);
    if (writer == NULL || flow_encoding_init(&self->encoding, run, writer, input->layout) < 0 ||
        (how->list != NULL && (self->list = flow_open_file(run, how->list)) == NULL))
        return NULL;
    self->step.label = dfile_writer_layout(writer)->owner;
    self->step.sees_all = true;
    flow_files_open(&self->files, writer, &dfile.tags);
    self->scheme = (flow_scheme_t){*how, how->key.method == DFILE_BY_NUMBER && !how->period,
                                   input->layout->types[how->key.field], .files = &self->files};
    dfile_writer_tolerate(writer, flow_scheme_tolerates, &self->scheme);
    return run->settings.is_dry || flow_scheme_init(&self->scheme) == 0 ? &self->step.output : NULL;
}
