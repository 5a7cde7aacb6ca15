/* The unique step keeps the first record of each key, in the input's order.
 *
 * While the keys met so far fit in memory, it streams: a record passes if its key is new to its
 * partition's table. Once the tables are full they take no more keys, and later records wait in a
 * spool while their keys are sorted, each with its record's number. In that order a duplicate is
 * plain to see: its key is the one before, or is in a table. The duplicates' numbers are sorted in
 * turn, and the spool is replayed without them.
 *
 * Say the table has only `a`, and `b a b c` follow as numbers 0 to 3. Sorted, they are a1 b0 b2 c3;
 * so the duplicates are 1 and 2, and the replay gives `b c`. */
#include <assert.h>
#include <stdatomic.h>

#include "../language/keys.h"
#include "../language/syntax.h"
#include "../plan/node.h"
#include "spooling.h"
#include "tbox/table.h"

enum { NUMBER_SIZE = sizeof(uint64_t) };

typedef struct {
    flow_spooling_t spooling;
    const dfile_key_t *key;
    bool keeps_last; /* so the planner puts the streaming method in its place */
    size_t memory;
    tbox_table_t *tables;
    size_t table_count;
    atomic_size_t table_memory;

    tbox_sorter_t *by_key, *duplicates;
    uint64_t deferred;       /* how many records came after the tables were full */
    uint64_t next_duplicate; /* in the replay; UINT64_MAX after the last */
    bool compares_records;   /* so no field may be missing from the layout */
} unique_t;

typedef struct {
    flow_replayed_t replayed;
    dfile_keys_t keys;
    flow_scatter_t scatter;
    const uint64_t *hashes;
    size_t *offsets;    /* in the tables, of the scatter's items */
    bool *is_duplicate; /* by position */
    bool is_deferred;
    tbox_stored_t *stored;
} state_t;

static int use(flow_step_t *step)
{
    const unique_t *self = (unique_t *)step;
    flow_use_key(flow_input(step, 0), self->key);
    flow_input(step, 0)->rest_used |= self->compares_records;
    return flow_pass_use(step);
}

/* A third of the memory is for the tables, which may nearly double as they grow, and a fifth for
 * each sorter. */
static int start(flow_step_t *step)
{
    unique_t *self = (unique_t *)step;
    const size_t count = flow_partition_count(step->run);
    assert(!self->keeps_last);
    self->memory = flow_reserve(step);
    if ((self->tables = tbox_new(count, sizeof *self->tables)) == NULL ||
        (self->by_key = flow_sorter_new(step, self->memory / 5)) == NULL)
        return -1;
    for (; self->table_count < count; self->table_count++)
        if (tbox_table_init(&self->tables[self->table_count]) < 0)
            return -1;
    return flow_spooling_start(&self->spooling, 0);
}

static int hash_keys(flow_step_t *step, flow_work_t *work)
{
    const unique_t *self = (unique_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    if (dfile_key_encode_frame(self->key, frame, &state->keys) < 0)
        return -1;
    flow_cut_at_fault(frame);
    state->is_duplicate = tbox_stack_push(frame->stack, frame->count, sizeof(bool));
    state->offsets = tbox_stack_push(frame->stack, frame->count, sizeof *state->offsets);
    state->hashes = flow_scatter_keys(&state->scatter, frame, &state->keys, self->table_count);
    return state->is_duplicate != NULL && state->offsets != NULL && state->hashes != NULL ? 0 : -1;
}

static int admit(flow_step_t *step, flow_work_t *work)
{
    unique_t *self = (unique_t *)step;
    state_t *state = work->state;
    state->is_deferred = self->table_memory > self->memory / 3;
    if (state->is_deferred)
        step->is_delaying = true;
    state->replayed.first = self->deferred;
    self->deferred += state->is_deferred ? work->frame.count : 0;
    return 0;
}

static int look_up(flow_step_t *step, flow_work_t *work)
{
    unique_t *self = (unique_t *)step;
    const state_t *state = work->state;
    if (state->is_deferred)
        return 0;
    tbox_table_t *table = &self->tables[work->index];
    const size_t before = tbox_table_memory(table);
    const uint32_t *const starts = state->scatter.starts + work->index;
    const tbox_probes_t keys = {state->keys.bytes.data, state->keys.offsets, state->hashes,
                                state->scatter.items + starts[0], starts[1] - starts[0]};
    size_t *offsets = state->offsets + starts[0], end = table->entries_size;
    if (tbox_table_add_all(table, &keys, 0, offsets) < 0)
        return -1;
    /* An empty value lies at its entry's end, so only a new one is past all those before it. */
    for (size_t i = 0; i < keys.count; i++) {
        state->is_duplicate[keys.chosen[i]] = offsets[i] <= end;
        end = tbox_max(end, offsets[i]);
    }
    self->table_memory += tbox_table_memory(table) - before;
    return 0;
}

static void store_number(char *to, uint64_t number)
{
    tbox_store_word(to, __builtin_bswap64(number)); /* so that bytes order it */
}

static int store_keys(const unique_t *self, flow_work_t *work)
{
    state_t *state = work->state;
    const size_t count = work->frame.count;
    char *numbers = tbox_stack_push(work->frame.stack, count, NUMBER_SIZE);
    uint32_t *starts = tbox_stack_push(work->frame.stack, count + 1, sizeof *starts);
    if (numbers == NULL || starts == NULL)
        return -1;
    for (size_t i = 0; i <= count; i++)
        store_number(numbers + (starts[i] = (uint32_t)(i * NUMBER_SIZE)),
                     state->replayed.first + i);
    const tbox_pairs_t pairs = {
        {state->keys.bytes.data, state->keys.offsets}, {numbers, starts}, count};
    state->stored = tbox_sorter_store(self->by_key, &pairs, work->worker);
    return state->stored != NULL ? 0 : -1;
}

static int sift(flow_step_t *step, flow_work_t *work)
{
    const state_t *state = work->state;
    if (!state->is_deferred)
        return flow_divert_marked(work, state->is_duplicate);
    return flow_spooling_pack(step, work) < 0 ? -1 : store_keys((unique_t *)step, work);
}

static int defer(flow_step_t *step, flow_work_t *work)
{
    const state_t *state = work->state;
    if (!state->is_deferred)
        return 0;
    work->frame.count = 0;
    if (flow_spooling_keep(step, work) < 0)
        return -1;
    return tbox_sorter_add(((unique_t *)step)->by_key, state->stored);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, hash_keys) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, admit) < 0 ||
        flow_add_stages(pipeline, FLOW_IN_ORDER, look_up, ((unique_t *)step)->table_count) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, sift) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, defer) < 0)
        return -1;
    return FLOW_PASSES;
}

static bool is_in_a_table(const unique_t *self, tbox_slice_t key)
{
    const uint64_t hash = tbox_hash(self->tables->seed, key);
    return tbox_table_find(&self->tables[flow_partition_of(hash, self->table_count)], key, hash);
}

static int list_duplicates(const unique_t *self, tbox_feed_t *feed, tbox_buffer_t *previous)
{
    tbox_slice_t key, number;
    int status = tbox_sorter_finish(self->by_key, TBOX_BY_PAIR);
    while (status == 0 && (status = tbox_sorter_next(self->by_key, &key, &number)) > 0) {
        const bool is_repeat = tbox_slice_equal(tbox_buffer_slice(previous), key);
        status = is_repeat || is_in_a_table(self, key)
                     ? tbox_feed_add(feed, number, (tbox_slice_t){number.data, 0})
                     : 0;
        previous->size = 0;
        if (status == 0)
            status = tbox_buffer_add(previous, key);
    }
    return status;
}

static int find_next_duplicate(unique_t *self)
{
    tbox_slice_t number, nothing;
    const int status = tbox_sorter_next(self->duplicates, &number, &nothing);
    self->next_duplicate = status > 0 ? __builtin_bswap64(tbox_load_word(number.data)) : UINT64_MAX;
    return status < 0 ? -1 : 0;
}

static int finish(flow_step_t *step, size_t input)
{
    (void)input;
    unique_t *self = (unique_t *)step;
    if (self->deferred == 0)
        return 0;
    if ((self->duplicates = flow_sorter_new(step, self->memory / 5)) == NULL)
        return -1;
    tbox_feed_t feed = {.sorter = self->duplicates};
    tbox_buffer_t previous = {0};
    const int status = tbox_feed_end(&feed, list_duplicates(self, &feed, &previous));
    tbox_buffer_free(&previous);
    if (status < 0 || tbox_sorter_finish(self->duplicates, TBOX_BY_PAIR) < 0)
        return -1;
    return find_next_duplicate(self);
}

static int fetch(flow_step_t *step, flow_work_t *work)
{
    unique_t *self = (unique_t *)step;
    state_t *state = work->state;
    if (flow_spooling_fetch(step, work) < 0)
        return -1;
    const size_t count = state->replayed.packed.count;
    if ((state->is_duplicate = tbox_stack_push(work->frame.stack, count, sizeof(bool))) == NULL)
        return -1;
    memset(state->is_duplicate, false, count);
    while (self->next_duplicate < self->spooling.fetched) {
        state->is_duplicate[self->next_duplicate - state->replayed.first] = true;
        if (find_next_duplicate(self) < 0)
            return -1;
    }
    return 0;
}

static int unpack(flow_step_t *step, flow_work_t *work)
{
    if (flow_spooling_unpack(step, work) < 0)
        return -1;
    return flow_divert_marked(work, ((state_t *)work->state)->is_duplicate);
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    return ((unique_t *)step)->deferred > 0 ? flow_spooling_replay(step, pipeline, fetch, unpack)
                                            : 0;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return flow_describe_key("by", ((const unique_t *)step)->key, text);
}

static void free_state(void *state)
{
    flow_spooling_free_state(state);
    dfile_keys_free(&((state_t *)state)->keys);
}

static void free_step(flow_step_t *step)
{
    unique_t *self = (unique_t *)step;
    flow_spooling_free(step);
    flow_sorter_free(step, self->by_key);
    flow_sorter_free(step, self->duplicates);
    for (size_t i = 0; i < self->table_count; i++)
        tbox_table_free(&self->tables[i]);
    free(self->tables);
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    flow_outline_passing(node);
    node->op = FLOW_UNIQUE;
    node->keeps_last = ((const unique_t *)step)->keeps_last;
    return flow_outline_key(step->run, ((const unique_t *)step)->key, node->fields, &node->by);
}

static const flow_kind_t kind = {
    .name = "unique",
    .size = sizeof(unique_t),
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

flow_stream_t *flow_unique(flow_stream_t *input, const dfile_key_t *key, bool keeps_last)
{
    unique_t *self = input && key ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    self->key = key;
    self->keeps_last = keeps_last;
    self->spooling.step.diverted.layout = input->layout;
    return &self->spooling.step.output;
}

flow_stream_t *flow_parse_unique(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    static const sexpr_rule_t rules[] = {{"duplicates", "DFILE", 1, 1, SEXPR_ATOMS}, {0}};
    const sexpr_t *last = &clause->items[clause->count - 1];
    const bool has_target = last->text == NULL &&
                            (!flow_is_key_expression(last) || sexpr_is(last->items, "duplicates"));
    flow_computed_keys_t computed = {.stream = input};
    if ((clause = flow_compute_keys(&computed, clause, clause->count - has_target, false)) == NULL)
        return NULL;
    input = computed.stream;
    sexpr_t keys = *clause;
    keys.count -= has_target;
    dfile_key_t *key = flow_parse_key(input, &keys, 1);
    if (key == NULL)
        return NULL;
    for (size_t field = 0; keys.count == 1 && field < input->layout->count; field++)
        if (dfile_key_add(key, (dfile_key_part_t){.field = field}) < 0)
            return NULL;
    flow_stream_t *output = flow_unique(input, key, false);
    if (output == NULL)
        return NULL;
    flow_step_t *step = output->step;
    ((unique_t *)step)->compares_records = keys.count == 1;
    flow_stream_t *duplicates = has_target ? flow_drop_keys(&computed, &step->diverted) : NULL;
    if (has_target && (duplicates == NULL || sexpr_check_clause(last, rules) < 0 ||
                       flow_parse_target(parser, &last->items[1], duplicates) == NULL))
        return NULL;
    return flow_drop_keys(&computed, &step->output);
}
