/* The write step encodes on any thread, and writes in order: the bytes as they are, or a table. */
#include "../execution/state.h"
#include "../plan/node.h"
#include "flow/encode.h"
#include "flow/steps.h"
#include "table.h"
#include "tbox/appender.h"

typedef struct {
    flow_step_t step;
    flow_encoding_t encoding;
    uint64_t *allowance;
    flow_table_t *table;
} write_t;

typedef struct {
    flow_encoded_t encoded;
    bool spent_allowance;
} state_t;

static int use(flow_step_t *step)
{
    flow_use_encoding(flow_input(step, 0), &((write_t *)step)->encoding);
    return flow_pass_use(step);
}

/* Bytes that are the reader's cannot be given away. */
static int own_bytes(dfile_chunk_t *chunk)
{
    if (chunk->count == 0 || chunk->bytes.data == chunk->storage.data)
        return 0;
    if (tbox_buffer_reserve(&chunk->storage, chunk->bytes.size) < 0)
        return -1;
    chunk->bytes.data = memcpy(chunk->storage.data, chunk->bytes.data, chunk->bytes.size);
    return 0;
}

/* For a frame that could not be encoded: finds its first record at fault, by halving. That fault is
 * kept like any step's, and the records before it go on, so the earliest of all is reported. */
static void keep_first_fault(const flow_encoding_t *encoding, dfile_frame_t *frame,
                             flow_encoded_t *encoded)
{
    size_t good = 0, bad = frame->count; /* so many of the first records can be encoded, and not */
    char reason[TBOX_ERROR_SIZE];
    snprintf(reason, sizeof reason, "%s", tbox_error());
    while (good + 1 < bad) {
        frame->count = good + (bad - good) / 2;
        if (flow_encode(encoding, frame, encoded) == 0) {
            good = frame->count;
        } else {
            bad = frame->count;
            snprintf(reason, sizeof reason, "%s", tbox_error());
        }
    }
    tbox_set_error("%s", reason);
    dfile_frame_keep_fault(frame, frame->rows[good]);
    frame->count = good;
}

static int encode(flow_step_t *step, flow_work_t *work)
{
    const write_t *self = (write_t *)step;
    const flow_encoding_t *encoding = &self->encoding;
    flow_encoded_t *encoded = &((state_t *)work->state)->encoded;
    const int status = self->table != NULL
                           ? 0
                           : dfile_encode_frame(encoding->encoder, &work->frame, encoding->fields,
                                                encoding->count, &encoded->chunk);
    if (status == 0 && flow_encode(encoding, &work->frame, encoded) < 0) {
        keep_first_fault(encoding, &work->frame, encoded);
        return work->frame.count > 0 ? flow_encode(encoding, &work->frame, encoded) : 0;
    }
    if (status < 0 || (status == 0 && flow_drop_rejected(&work->frame, encoded) < 0))
        return -1;
    return tbox_giving_pays(flow_threads(step->run), encoded->chunk.bytes.size)
               ? own_bytes(&encoded->chunk)
               : 0;
}

/* Writing nothing puts out the header, which so does not wait for a record that is slow to come. */
static int write_nothing(flow_step_t *step, size_t input)
{
    (void)input;
    return dfile_writer_write(((write_t *)step)->encoding.writer, tbox_slice_of(""), 0);
}

static int put(flow_step_t *step, flow_work_t *work)
{
    const write_t *self = (write_t *)step;
    state_t *state = work->state;
    dfile_chunk_t *chunk = &state->encoded.chunk;
    if (work->frame.count == 0)
        return write_nothing(step, 0);
    size_t count = chunk->count;
    if (self->allowance != NULL) {
        count = tbox_min(count, *self->allowance);
        *self->allowance -= count;
        state->spent_allowance = *self->allowance == 0;
        if (state->spent_allowance)
            work->frame.count = count > 0 ? dfile_chunk_position(chunk, count - 1) + 1 : 0;
    }
    if (self->table == NULL && chunk->count > 0 && chunk->bytes.data == chunk->storage.data) {
        chunk->storage.size = chunk->offsets[count];
        return dfile_writer_give(self->encoding.writer, &chunk->storage, count);
    }
    if (self->table == NULL)
        return dfile_writer_write(self->encoding.writer,
                                  (tbox_slice_t){chunk->bytes.data, chunk->offsets[count]}, count);
    for (size_t i = 0; i < count; i++)
        if (flow_table_add(self->table, dfile_batch_record(state->encoded.batch,
                                                           dfile_chunk_position(chunk, i))) < 0)
            return -1;
    return 0;
}

static int stop_if_spent(flow_step_t *step, flow_work_t *work)
{
    if (((state_t *)work->state)->spent_allowance)
        flow_close_input(step, 0);
    return 0;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    const write_t *self = (write_t *)step;
    if (self->allowance != NULL && *self->allowance == 0)
        flow_close_input(step, input);
    if (flow_add_stage(pipeline, FLOW_PARALLEL, encode) < 0 ||
        flow_add_stage(pipeline, FLOW_OUTPUT, put) < 0 ||
        flow_add_stage(pipeline, FLOW_COLLECT, stop_if_spent) < 0)
        return -1;
    return FLOW_PASSES;
}

static int finish(flow_step_t *step, size_t input)
{
    const write_t *self = (write_t *)step;
    return self->table != NULL ? flow_table_finish(self->table) : write_nothing(step, input);
}

static void free_state(void *state)
{
    flow_encoded_free(&((state_t *)state)->encoded);
}

static void free_step(flow_step_t *step)
{
    flow_table_free(((write_t *)step)->table);
}

static const flow_kind_t kind = {
    .name = "write",
    .size = sizeof(write_t),
    .state_size = sizeof(state_t),
    .outline = flow_outline_observer,
    .use = use,
    .consume = consume,
    .finish = finish,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_write(flow_stream_t *input, dfile_writer_t *writer, uint64_t *allowance)
{
    write_t *self = input && writer ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL ||
        flow_encoding_init(&self->encoding, self->step.run, writer, input->layout) < 0)
        return NULL;
    self->allowance = allowance;
    self->step.stops = allowance != NULL;
    self->step.label = dfile_writer_layout(writer)->owner;
    self->step.sees_all = true;
    return &self->step.output;
}

flow_stream_t *flow_write_dfile(flow_stream_t *input, const flow_dfile_t *dfile)
{
    if (input == NULL)
        return NULL;
    const flow_write_hook_t hook = input->step->run->instead_of_write;
    if (hook.call != NULL)
        return hook.call(hook.context, input, dfile, NULL);
    flow_dfile_t output = *dfile;
    output.is_diverted = input == &input->step->diverted;
    return flow_write(input, flow_open_output(input->step->run, &output, input->layout), NULL);
}

flow_stream_t *flow_write_table(flow_stream_t *input, dfile_writer_t *writer, uint64_t *allowance)
{
    flow_stream_t *output = flow_write(input, writer, allowance);
    if (output == NULL || (((write_t *)output->step)->table = flow_table_new(writer)) == NULL)
        return NULL;
    return output;
}

dfile_entry_t *flow_display(flow_run_t *run, const dfile_layout_t *layout)
{
    dfile_entry_t *entry = flow_allocate(run, 1, sizeof *entry);
    if (entry != NULL)
        *entry = (dfile_entry_t){.name = "-",
                                 .format = {DFILE_DISPLAY, '|', .record_separator = '\n'},
                                 .path = "-",
                                 .point = layout->point};
    return entry;
}

const flow_encoding_t *flow_sole_encoding(const flow_stream_t *stream)
{
    const flow_edge_t *edge = stream->edges;
    if (edge == NULL || edge->next != NULL || edge->step->kind != &kind)
        return NULL;
    const write_t *self = (const write_t *)edge->step;
    const bool is_plain = self->allowance == NULL && self->table == NULL;
    return is_plain && self->step.output.edges == NULL && !self->step.postponed ? &self->encoding
                                                                                : NULL;
}

int flow_write_encoded(flow_stream_t *stream, tbox_buffer_t *bytes, size_t count)
{
    write_t *self = (write_t *)stream->edges->step;
    stream->count += count;
    stream->edges->count += count;
    self->step.output.count += count;
    return dfile_writer_give(self->encoding.writer, bytes, count);
}
