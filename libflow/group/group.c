/* The group step. All but its end is done on batches of partial groups in key order: those that a
 * frame of sorted records is reduced to, or else those that come out of the hash tables (tables.h).
 *
 * Only a batch's first and last groups can have more elsewhere. So one short in-order stage
 * stitches those to an open group, and all the rest is done on any thread. Say that three batches
 * have the keys A B, B, and B C D. The first reports A and opens B; the second only adds to B; and
 * the third closes B, reports it and C, and opens D, which is reported at the end. */
#include "group.h"
#include "../plan/node.h"

#include "bag.h"
#include "boundaries.h"
#include "tables.h"
#include "tbox/pipeline.h"

/* Finishing a bag takes several times its size, and so does a heap in which it has grown. */
enum { BAG_COST = 8, LARGEST_HELD_BAGS = 256 << 20 };

/* A group with memory of its own. */
typedef struct {
    bool is_open;
    tbox_buffer_t key, state, heap;
    flow_spool_t *spools;
    size_t spool_count;
} open_group_t;

typedef struct {
    flow_step_t step;
    const flow_aggregation_t *aggregation;
    bool is_sorted, has_produced;
    flow_tables_t *tables;
    uint64_t sequence;
    open_group_t open;

    size_t bag_memory; /* for one group */
    flow_sorting_room_t room;
    flow_workspace_t *workspaces; /* for each thread */
} group_t;

typedef struct {
    uint64_t sequence;
    dfile_keys_t keys;
    tbox_buffer_t block, heap;
    flow_group_t *groups; /* there is room for one more before the first */
    size_t count;
    open_group_t closed; /* a group from earlier batches that ends in this one */
} state_t;

static void free_spools(open_group_t *group)
{
    for (size_t i = 0; i < group->spool_count; i++)
        flow_spool_free(&group->spools[i]);
    free(group->spools);
    group->spools = NULL;
    group->spool_count = 0;
}

static void free_group(open_group_t *group)
{
    free_spools(group);
    tbox_buffer_free(&group->key);
    tbox_buffer_free(&group->state);
    tbox_buffer_free(&group->heap);
}

static int open_group(group_t *self, tbox_slice_t key)
{
    open_group_t *open = &self->open;
    open->is_open = true;
    open->key.size = open->state.size = open->heap.size = 0;
    if (tbox_buffer_add(&open->key, key) < 0)
        return -1;
    return flow_heap_take(&open->state, self->aggregation->state_size) < 0 ? -1 : 0;
}

static int spill_bags_if_large(group_t *self)
{
    const flow_aggregation_t *aggregation = self->aggregation;
    open_group_t *open = &self->open;
    size_t size = 0;
    for (size_t i = 0; i < aggregation->count; i++)
        if (aggregation->aggregates[i].has_bag)
            size +=
                ((flow_bag_t *)(open->state.data + aggregation->aggregates[i].cell))->elements.size;
    if (size <= self->bag_memory)
        return 0;

    if (open->spools == NULL &&
        !(open->spools = tbox_new(aggregation->count, sizeof *open->spools)))
        return -1;
    open->spool_count = aggregation->count;
    for (size_t i = 0; i < aggregation->count; i++) {
        flow_bag_t *bag = (flow_bag_t *)(open->state.data + aggregation->aggregates[i].cell);
        if (!aggregation->aggregates[i].has_bag)
            continue;
        open->spools[i].step = &self->step;
        if (flow_spool_add(&open->spools[i], flow_kept_bytes(&bag->elements, open->heap.data), 0) <
            0)
            return -1;
        bag->elements.size = 0;
    }
    return 0;
}

static int add_to_open(group_t *self, const flow_group_t *partial)
{
    open_group_t *open = &self->open;
    if (flow_aggregation_merge(self->aggregation, open->state.data, &open->heap, partial) < 0)
        return -1;
    return self->aggregation->has_bags ? spill_bags_if_large(self) : 0;
}

/* The batch takes the open group's memory, and puts the group before its own. */
static void close_group(group_t *self, state_t *state)
{
    const open_group_t closed = self->open;
    self->open = state->closed;
    self->open.is_open = false;
    state->closed = closed;
    state->count++;
    *--state->groups = (flow_group_t){tbox_buffer_slice(&closed.key), closed.state.data,
                                      closed.heap.data, closed.spools};
}

static int stitch(flow_step_t *step, flow_work_t *work)
{
    group_t *self = (group_t *)step;
    state_t *state = work->state;
    if (state->count > 0 && self->open.is_open &&
        tbox_padded_equal(tbox_buffer_slice(&self->open.key), state->groups->key)) {
        state->count--;
        if (add_to_open(self, state->groups++) < 0)
            return -1;
    }
    const flow_group_t *last = state->count > 0 ? &state->groups[--state->count] : NULL;
    if (self->open.is_open && (last != NULL || work->is_last))
        close_group(self, state);
    if (last == NULL)
        return 0;
    return open_group(self, last->key) < 0 ? -1 : add_to_open(self, last);
}

static int report(flow_step_t *step, flow_work_t *work)
{
    const group_t *self = (group_t *)step;
    state_t *state = work->state;
    work->origin.number = work->number;
    work->frame.origin = &work->origin;
    const int status = flow_aggregation_report(self->aggregation, state->groups, state->count,
                                               &self->workspaces[work->worker], &work->frame);
    free_spools(&state->closed);
    return status;
}

static int start_groups(const flow_work_t *work, size_t most)
{
    state_t *state = work->state;
    flow_group_t *groups = tbox_stack_push(work->frame.stack, most + 1, sizeof *groups);
    if (groups == NULL)
        return -1;
    state->groups = groups + 1;
    state->count = state->heap.size = 0;
    return 0;
}

/* Zeroed states. */
static char *push_states(const group_t *self, const flow_work_t *work, size_t count)
{
    const size_t size = self->aggregation->state_size;
    char *states = tbox_stack_push(work->frame.stack, count * size, 1);
    return states != NULL ? memset(states, 0, count * size) : NULL;
}

static int reduce(const group_t *self, const flow_work_t *work, const dfile_keys_t *keys,
                  flow_additions_t records)
{
    state_t *state = work->state;
    const size_t count = work->frame.count, size = self->aggregation->state_size;
    bool *starts = tbox_stack_push(work->frame.stack, count, sizeof *starts);
    uint32_t *firsts = tbox_stack_push(work->frame.stack, count + 1, sizeof *firsts);
    size_t *offsets = tbox_stack_push(work->frame.stack, count, sizeof *offsets);
    if (starts == NULL || firsts == NULL || offsets == NULL)
        return -1;
    const size_t group_count = flow_find_starts(keys, count, starts);
    for (size_t position = 0, found = 0; position < count; position++) {
        firsts[found] = (uint32_t)position; /* it stays only if a group starts here */
        found += starts[position];
        offsets[position] = (found - 1) * size;
    }

    records.cells = push_states(self, work, group_count);
    records.offsets = offsets;
    records.heap = &state->heap;
    if (records.cells == NULL || start_groups(work, group_count) < 0 ||
        flow_aggregation_add(self->aggregation, records) < 0)
        return -1;
    for (size_t i = 0; i < group_count; i++)
        state->groups[i] = (flow_group_t){dfile_keys_at(keys, firsts[i]), records.cells + i * size,
                                          state->heap.data, NULL};
    state->count = group_count;
    return 0;
}

static int number_records(flow_step_t *step, flow_work_t *work)
{
    group_t *self = (group_t *)step;
    ((state_t *)work->state)->sequence = self->sequence;
    self->sequence += work->frame.extent;
    return 0;
}

/* The arguments come first, so that a record that one of them refuses counts in no aggregate. */
static int take_records(flow_step_t *step, flow_work_t *work)
{
    const group_t *self = (group_t *)step;
    const dfile_key_t *key = self->aggregation->key;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    const size_t count = frame->count;
    const dfile_vector_t *arguments = flow_aggregation_evaluate(self->aggregation, frame);
    if (arguments == NULL)
        return -1;
    flow_additions_t records = {arguments, frame->rows, frame->count,
                                .sequence = state->sequence + 1};
    const int status =
        self->is_sorted ? 0 : flow_tables_add_coded(self->tables, work, &state->keys, records);
    if (status != 0)
        return status < 0 ? -1 : 0;

    const dfile_keys_t *keys = &state->keys;
    if (frame->count == count ? (keys = flow_keys(step, work, key, &state->keys)) == NULL
                              : dfile_key_encode_frame(key, frame, &state->keys) < 0)
        return -1;
    records.count = frame->count;
    return self->is_sorted ? reduce(self, work, keys, records)
                           : flow_tables_add(self->tables, work, keys, records);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)input;
    const group_t *self = (group_t *)step;
    if ((self->aggregation->needs_sequence &&
         flow_add_stage(pipeline, FLOW_IN_ORDER, number_records) < 0) ||
        flow_add_stage(pipeline, FLOW_PARALLEL, take_records) < 0)
        return -1;
    if (!self->is_sorted)
        return FLOW_KEEPS;
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, stitch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, report) < 0)
        return -1;
    return FLOW_PASSES;
}

static int fetch(flow_step_t *step, flow_work_t *work)
{
    const group_t *self = (group_t *)step;
    state_t *state = work->state;
    state->count = 0;
    const int status =
        self->is_sorted ? 0 : flow_tables_next(self->tables, &state->block, &state->count);
    work->is_last = status == 0;
    return status < 0 ? -1 : 0;
}

/* Partial groups of one key are merged into the first, or into a new state if that has a heap of
 * its own. The batch's heap may move until the end. */
static int merge_block(flow_step_t *step, flow_work_t *work)
{
    const group_t *self = (group_t *)step;
    const flow_aggregation_t *aggregation = self->aggregation;
    state_t *state = work->state;
    const size_t count = state->count, size = aggregation->state_size;
    char *const states = tbox_stack_push(work->frame.stack, count * size, 1), *merged = NULL;
    if (states == NULL || start_groups(work, count) < 0)
        return -1;
    flow_group_t *const groups = state->groups, *next = groups;
    for (tbox_slice_t block = tbox_buffer_slice(&state->block); block.size > 0;) {
        char *const own = states + (size_t)(next - groups) * size;
        *next = flow_take_partial(&block, size, own);
        if (next == groups || !tbox_padded_equal(next[-1].key, next->key)) {
            merged = own;
            next++;
            continue;
        }
        if (next[-1].heap != NULL) {
            if ((merged = push_states(self, work, 1)) == NULL ||
                flow_aggregation_merge(aggregation, merged, &state->heap, &next[-1]) < 0)
                return -1;
            next[-1] = (flow_group_t){next[-1].key, .state = merged};
        }
        if (flow_aggregation_merge(aggregation, merged, &state->heap, next) < 0)
            return -1;
    }
    state->count = (size_t)(next - groups);
    for (size_t i = 0; state->heap.size > 0 && i < state->count; i++)
        if (groups[i].heap == NULL)
            groups[i].heap = state->heap.data;
    return 0;
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    group_t *self = (group_t *)step;
    if (self->has_produced)
        return 0;
    self->has_produced = true;
    if ((!self->is_sorted && flow_tables_finish(self->tables) < 0) ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, fetch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, merge_block) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, stitch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, report) < 0)
        return -1;
    return 1;
}

static int use(flow_step_t *step)
{
    flow_use_aggregation(flow_input(step, 0), ((group_t *)step)->aggregation);
    return 0;
}

/* With bags, a quarter of the memory is for the groups in flight and a quarter for sorting one. */
static int start(flow_step_t *step)
{
    group_t *self = (group_t *)step;
    const unsigned threads = flow_threads(step->run);
    size_t memory = step->kind->holds ? flow_reserve(step) : 0;
    self->room = (flow_sorting_room_t){step, memory / 4, PTHREAD_MUTEX_INITIALIZER};
    self->bag_memory =
        tbox_min(memory / 4 / BAG_COST / (tbox_pipeline_depth(threads) + 1), LARGEST_HELD_BAGS);
    memory /= self->aggregation->has_bags ? 2 : 1;

    if (flow_aggregation_share(self->aggregation) < 0 ||
        (self->workspaces = tbox_new(threads, sizeof *self->workspaces)) == NULL)
        return -1;
    for (unsigned i = 0; i < threads; i++)
        self->workspaces[i].room = &self->room;
    if (self->aggregation->key->count == 0)
        return open_group(self, tbox_slice_of(""));
    if (self->is_sorted)
        return 0;
    return (self->tables = flow_tables_new(step, self->aggregation, memory)) != NULL ? 0 : -1;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    const group_t *self = (const group_t *)step;
    return flow_describe_key(self->is_sorted ? "streaming, by" : "by", self->aggregation->key,
                             text);
}

static void free_state(void *context)
{
    state_t *state = context;
    dfile_keys_free(&state->keys);
    tbox_buffer_free(&state->block);
    tbox_buffer_free(&state->heap);
    free_group(&state->closed);
}

static void free_step(flow_step_t *step)
{
    group_t *self = (group_t *)step;
    flow_tables_free(self->tables);
    free_group(&self->open);
    for (unsigned i = 0; self->workspaces != NULL && i < flow_threads(step->run); i++)
        flow_workspace_free(&self->workspaces[i]);
    free(self->workspaces);
}

/* The key's fields come first. A streaming group gives its keys in the order that they came in. */
static int outline(const flow_step_t *step, flow_node_t *node)
{
    const group_t *self = (const group_t *)step;
    const flow_aggregation_t *aggregation = self->aggregation;
    const bool streams = self->is_sorted && aggregation->key->count > 0;
    if (flow_outline_key(step->run, aggregation->key, node->inputs[0]->fields, &node->by) < 0)
        return -1;
    node->op = FLOW_GROUP;
    node->aggregation = aggregation;
    node->streams = self->is_sorted;
    node->sees_order = streams || aggregation->needs_sequence;
    for (const flow_aggregate_t *each = aggregation->aggregates;
         each < aggregation->aggregates + aggregation->count; each++) {
        for (size_t i = 0; i < each->argument_count; i++) {
            node->sees_order |= where_expression_uses(each->arguments[i], NULL);
            node->is_barrier |= where_expression_calls_out(each->arguments[i]);
        }
    }
    if (!streams) {
        memcpy(node->fields.ids, node->by.ids,
               tbox_min(node->by.count, node->fields.count) * sizeof *node->by.ids);
        node->key = node->by;
    }
    node->is_barrier |= streams;
    return 0;
}

#define GROUP_KIND(holds_records)                                                               \
    {                                                                                           \
        .name = "group", .size = sizeof(group_t), .state_size = sizeof(state_t),                \
        .holds = (holds_records), .outline = outline, .use = use, .start = start,               \
        .consume = consume, .produce = produce, .describe = describe, .free_state = free_state, \
        .free = free_step,                                                                      \
    }

static const flow_kind_t streaming = GROUP_KIND(false), holding = GROUP_KIND(true);

flow_stream_t *flow_group(flow_stream_t *input, const flow_aggregation_t *aggregation,
                          bool is_sorted)
{
    is_sorted |= aggregation->key->count == 0;
    const flow_kind_t *kind = is_sorted && !aggregation->has_bags ? &streaming : &holding;
    group_t *self = input != NULL ? flow_add_step(aggregation->run, kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    self->aggregation = aggregation;
    self->is_sorted = is_sorted;
    self->step.gathers = !is_sorted;
    self->step.growth = aggregation->state_size;
    self->step.output.layout = aggregation->formulas->output;
    return &self->step.output;
}
