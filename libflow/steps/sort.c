/* The sort step. Each record goes to the sorter as its encoded key and a payload.
 *
 * If the sorted records are only written, the payload is their bytes in the output's format, so
 * that what comes out of the sorter goes straight to the file. Otherwise it is the fields that
 * later steps use and the key does not hold, packed.
 *
 * An input that the planner has left it to merge gives no frames; see sort_merge.c. */
#include "sort.h"

#include "../execution/state.h"
#include "../language/keys.h"
#include "../language/syntax.h"
#include "../plan/node.h"
#include "flow/spill.h"

enum { MOST_OPEN_MEMBERS = 128 };

typedef struct {
    flow_step_t step;
    flow_sort_source_t *sources; /* for each input */
    tbox_algorithm_t algorithm;
    tbox_sorter_t *sorter;
    size_t member_count; /* that it merges */
    unsigned member_threads;
    bool is_sorted;

    bool holds_encoded;
    flow_packing_t packing; /* otherwise */
    dfile_writer_t *writer; /* if no stream leads there */
    uint64_t limit;
} sort_t;

typedef struct {
    dfile_keys_t keys;
    flow_payloads_t payloads;
    tbox_stored_t *stored;
} state_t;

static int use(flow_step_t *step)
{
    sort_t *self = (sort_t *)step;
    const flow_encoding_t *encoding = flow_sole_encoding(&step->output);
    if (encoding != NULL) {
        self->sources[0].encoding = *encoding;
        self->holds_encoded = true;
    }
    for (size_t i = 0; i < step->input_count; i++) {
        flow_use_key(flow_input(step, i), self->sources[i].key);
        if (self->holds_encoded)
            flow_use_encoding(flow_input(step, i), &self->sources[i].encoding);
        self->member_count += flow_count_merged(&step->inputs[i]);
    }
    step->sees_all = self->member_count > 0; /* their order is checked only as they are merged */
    return self->holds_encoded ? 0 : flow_pass_use(step);
}

/* The files of a merge are read side by side, so each needs fewer threads the more there are. */
static unsigned threads_for_a_member(const sort_t *self, size_t memory)
{
    const size_t members = tbox_max(self->member_count, 2);
    const size_t share = 2 * flow_threads(self->step.run) / members;
    return flow_threads_within(memory / members, 1, (unsigned)tbox_max(share, 1));
}

static int start(flow_step_t *step)
{
    sort_t *self = (sort_t *)step;
    const flow_stream_t *output = &step->output;
    const tbox_sort_plan_t plan = {
        .memory = flow_reserve(step),
        .threads = flow_threads(step->run),
        .algorithm = self->algorithm,
        .most_open_sources = tbox_min(flow_most_open_files(), MOST_OPEN_MEMBERS),
    };
    self->member_threads = threads_for_a_member(self, plan.memory);
    if ((self->sorter = tbox_sorter_new(&plan)) == NULL)
        return -1;
    if (self->holds_encoded)
        return 0;
    if (flow_packing_init(&self->packing, step->run, output->layout, output->used,
                          output->place_used) < 0)
        return -1;
    flow_packing_use_key(&self->packing, self->sources[0].key);
    self->sources[0].packing = &self->packing;
    return 0;
}

static int store(flow_step_t *step, flow_work_t *work)
{
    sort_t *self = (sort_t *)step;
    const flow_sort_source_t *source = &self->sources[work->input];
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    if (dfile_key_encode_frame(source->key, frame, &state->keys) < 0)
        return -1;
    if (frame->count == 0)
        return 0;
    tbox_pairs_t pairs;
    if (flow_make_pairs(source, frame, &state->keys, &state->payloads, &pairs) < 0)
        return -1;
    state->stored = tbox_sorter_store(self->sorter, &pairs, work->worker);
    return state->stored != NULL ? 0 : -1;
}

static int add(flow_step_t *step, flow_work_t *work)
{
    return tbox_sorter_add(((sort_t *)step)->sorter, ((state_t *)work->state)->stored);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, store) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, add) < 0)
        return -1;
    return FLOW_KEEPS;
}

static int finish(flow_step_t *step, size_t input)
{
    const sort_t *self = (sort_t *)step;
    return flow_add_merged(&step->inputs[input], &self->sources[input], self->sorter,
                           self->member_threads);
}

static int write_block(sort_t *self, tbox_buffer_t *bytes, size_t count)
{
    flow_step_t *step = &self->step;
    if (self->writer != NULL)
        step->output.count += count;
    if ((self->writer != NULL ? dfile_writer_give(self->writer, bytes, count)
                              : flow_write_encoded(&step->output, bytes, count)) < 0)
        return -1;
    if (step->run->settings.progress != NULL)
        step->run->settings.progress(step->output.count, "written");
    return 0;
}

static int write_all(sort_t *self, tbox_buffer_t *bytes)
{
    size_t count;
    int status = tbox_sorter_finish(self->sorter, TBOX_BY_BLOCK);
    while (status == 0 && (status = tbox_sorter_take_block(self->sorter, bytes, &count)) > 0)
        status = write_block(self, bytes, count);
    return status;
}

/* The rest are still read: a merged file that is out of order may hold an earlier record. */
static int write_first(sort_t *self, tbox_buffer_t *bytes)
{
    tbox_slice_t key, payload;
    size_t count = 0;
    int status = tbox_sorter_finish(self->sorter, TBOX_BY_PAIR);
    for (uint64_t left = self->limit;
         status == 0 && (left > 0 || self->member_count > 0) &&
         (status = tbox_sorter_next(self->sorter, &key, &payload)) > 0;) {
        status = left > 0 ? tbox_buffer_add(bytes, payload) : 0;
        count += left > 0;
        left -= left > 0;
        if (status == 0 && bytes->size >= DFILE_BUILDER_FULL) {
            status = write_block(self, bytes, count);
            count = 0;
        }
    }
    return status < 0 ? -1 : write_block(self, bytes, count);
}

static int check_misorders(const sort_t *self)
{
    for (const flow_sort_source_t *source = self->sources;
         source < self->sources + self->step.input_count; source++)
        for (size_t i = 0; source->misorders != NULL && i < source->key->count; i++)
            if (source->misorders[i] != NULL && dfile_misorder_check(source->misorders[i]) < 0)
                return -1;
    return 0;
}

/* A merged file's values are known only once they have been written. */
static int write_sorted(sort_t *self)
{
    const bool merges = self->member_count > 0;
    if (!merges && check_misorders(self) < 0)
        return -1;
    tbox_buffer_t bytes = {0};
    const int status =
        self->limit == UINT64_MAX ? write_all(self, &bytes) : write_first(self, &bytes);
    tbox_buffer_free(&bytes);
    return status == 0 && merges ? check_misorders(self) : status;
}

static int fetch(flow_step_t *step, flow_work_t *work)
{
    flow_packed_t *packed = &((state_t *)work->state)->payloads.packed;
    const int status =
        tbox_sorter_take_block(((sort_t *)step)->sorter, &packed->bytes, &packed->count);
    work->is_last = status == 0;
    return status < 0 ? -1 : 0;
}

static int unpack(flow_step_t *step, flow_work_t *work)
{
    return flow_unpack(&((sort_t *)step)->packing, &((state_t *)work->state)->payloads.packed,
                       work);
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    sort_t *self = (sort_t *)step;
    if (self->is_sorted)
        return 0;
    self->is_sorted = true;
    if (self->holds_encoded)
        return write_sorted(self);
    if (tbox_sorter_finish(self->sorter, flow_packing_delivery(&self->packing)) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, fetch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, unpack) < 0)
        return -1;
    return 1;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    const sort_t *self = (const sort_t *)step;
    return flow_describe_key(self->member_count > 0 ? "merging, by" : "by", self->sources[0].key,
                             text);
}

static void free_state(void *context)
{
    state_t *state = context;
    dfile_keys_free(&state->keys);
    flow_payloads_free(&state->payloads);
}

static void free_step(flow_step_t *step)
{
    flow_sorter_free(step, ((sort_t *)step)->sorter);
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    const sort_t *self = (const sort_t *)step;
    for (size_t i = 0; i < step->input_count; i++)
        if (flow_outline_sorting(step->run, self->sources[i].key, i, node) < 0)
            return -1;
    if (self->writer != NULL)
        return 0;
    flow_outline_passing(node);
    node->op = FLOW_SORT;
    node->keeps_order = node->sees_order = false;
    return flow_outline_key(step->run, self->sources->key, node->fields, &node->key);
}

static const flow_kind_t kind = {
    .name = "sort",
    .size = sizeof(sort_t),
    .state_size = sizeof(state_t),
    .holds = true,
    .outline = outline,
    .use = use,
    .start = start,
    .consume = consume,
    .finish = finish,
    .produce = produce,
    .describe = describe,
    .free_state = free_state,
    .free = free_step,
};

static sort_t *add_sort(flow_stream_t *const inputs[], size_t count)
{
    flow_run_t *run = inputs[0]->step->run;
    sort_t *self = flow_add_step(run, &kind, inputs, count);
    if (self == NULL || !(self->sources = flow_allocate(run, count, sizeof *self->sources)))
        return NULL;
    self->limit = UINT64_MAX;
    self->step.gathers = true;
    return self;
}

flow_stream_t *flow_sort(flow_stream_t *input, const dfile_key_t *key)
{
    sort_t *self = input != NULL && key != NULL ? add_sort(&input, 1) : NULL;
    if (self == NULL)
        return NULL;
    self->sources[0].key = key;
    return &self->step.output;
}

flow_stream_t *flow_parse_sort(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    flow_computed_keys_t keys = {.stream = input};
    if ((clause = flow_compute_keys(&keys, clause, clause->count, true)) == NULL)
        return NULL;
    return flow_drop_keys(&keys,
                          flow_sort(keys.stream, flow_parse_order(keys.stream, clause, false)));
}

void flow_rank_by_sort(const flow_stream_t *stream)
{
    const flow_step_t *step = stream->step;
    while (step->kind != &kind && step->input_count > 0 &&
           (!step->kind->holds || step->kind->has_side_input))
        step = flow_input(step, step->input_count - 1)->step;
    const dfile_key_t *key = step->kind == &kind ? ((const sort_t *)step)->sources->key : NULL;
    for (size_t i = 0; key != NULL && i < key->count; i++)
        key->parts[i].ranks = true;
}

int flow_write_sorted(const flow_sort_input_t inputs[], size_t count, tbox_algorithm_t algorithm,
                      dfile_writer_t *writer, uint64_t limit)
{
    flow_run_t *run = inputs[0].stream->step->run;
    flow_stream_t **streams = flow_allocate(run, count, sizeof *streams);
    for (size_t i = 0; streams != NULL && i < count; i++)
        streams[i] = inputs[i].stream;
    sort_t *self = streams != NULL ? add_sort(streams, count) : NULL;
    if (self == NULL)
        return -1;
    self->step.output.layout = dfile_writer_layout(writer);
    self->algorithm = algorithm;
    self->holds_encoded = true;
    self->writer = writer;
    self->limit = limit;
    for (size_t i = 0; i < count; i++) {
        flow_sort_source_t *source = &self->sources[i];
        source->key = inputs[i].key;
        source->misorders = inputs[i].misorders;
        if (flow_encoding_init(&source->encoding, run, writer, streams[i]->layout) < 0)
            return -1;
    }
    return 0;
}
