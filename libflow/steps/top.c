/* The top step keeps the first N records of each key, in an order, without holding the rest.
 *
 * Keys are shared out by hash among rankings, each of which holds only its keys' best N so far. A
 * record's rank is its encoded order key and then its number, so ties keep the input's order. At
 * the end the rankings are emptied into a sorter. One that outgrows its memory is emptied early; a
 * key may then reach the sorter with more than N records, and the surplus is dropped on the way
 * out. */
#include <inttypes.h>

#include "../language/keys.h"
#include "../language/syntax.h"
#include "../plan/node.h"
#include "flow/pack.h"
#include "flow/spill.h"
#include "ranking.h"

typedef struct {
    flow_step_t step;
    const dfile_key_t *by, *order;
    uint64_t limit, seen;
    flow_packing_t packing;
    flow_ranking_t *rankings;
    size_t ranking_count, ranking_memory;
    tbox_sorter_t *sorter;
    atomic_bool has_surplus;

    bool is_sorted;
    tbox_buffer_t last_key; /* these two are for dropping the surplus */
    uint64_t last_count;
} top_t;

typedef struct {
    dfile_keys_t keys, ranks;
    flow_packed_t packed;
    flow_scatter_t scatter;
    const uint64_t *hashes;
    uint64_t first;
} state_t;

static int use(flow_step_t *step)
{
    flow_use_key(flow_input(step, 0), ((top_t *)step)->by);
    flow_use_key(flow_input(step, 0), ((top_t *)step)->order);
    return flow_pass_use(step);
}

static int add_parts(dfile_key_t *key, const dfile_key_t *more)
{
    for (size_t i = 0; i < more->count; i++) {
        dfile_key_part_t part = more->parts[i];
        part.stated = true; /* its method is settled */
        if (dfile_key_add(key, part) < 0)
            return -1;
    }
    return 0;
}

/* Half of the memory is the sorter's. The rankings stop short of the rest, for growing. */
static int start(flow_step_t *step)
{
    top_t *self = (top_t *)step;
    const size_t memory = flow_reserve(step);
    const size_t count = self->by->count > 0 ? flow_partition_count(step->run) : 1;
    self->ranking_memory = memory / 3 / count;
    if ((self->rankings = tbox_new(count, sizeof *self->rankings)) == NULL ||
        (self->sorter = flow_sorter_new(step, memory / 2)) == NULL)
        return -1;
    for (; self->ranking_count < count; self->ranking_count++) {
        self->rankings[self->ranking_count].limit = self->limit;
        if (tbox_table_init(&self->rankings[self->ranking_count].table) < 0)
            return -1;
    }
    dfile_key_t *whole = flow_new_key(step->run, self->by->layout);
    if (whole == NULL || add_parts(whole, self->by) < 0 || add_parts(whole, self->order) < 0 ||
        flow_packing_init(&self->packing, step->run, step->output.layout, step->output.used,
                          step->output.place_used) < 0)
        return -1;
    flow_packing_use_key(&self->packing, whole);
    return 0;
}

static int number(flow_step_t *step, flow_work_t *work)
{
    top_t *self = (top_t *)step;
    ((state_t *)work->state)->first = self->seen;
    self->seen += work->frame.count;
    return 0;
}

/* Encoding one key may refuse records, and then the other's positions are out of date. */
static int encode_keys(const top_t *self, dfile_frame_t *frame, state_t *state)
{
    if (dfile_key_encode_frame(self->order, frame, &state->ranks) < 0)
        return -1;
    const size_t count = frame->count;
    if (dfile_key_encode_frame(self->by, frame, &state->keys) < 0)
        return -1;
    return frame->count < count ? dfile_key_encode_frame(self->order, frame, &state->ranks) : 0;
}

static int prepare(flow_step_t *step, flow_work_t *work)
{
    top_t *self = (top_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    if (encode_keys(self, frame, state) < 0 || flow_pack(&self->packing, frame, &state->packed) < 0)
        return -1;
    state->hashes = flow_scatter_keys(&state->scatter, frame, &state->keys, self->ranking_count);
    return state->hashes != NULL ? 0 : -1;
}

static int offer(flow_step_t *step, flow_work_t *work)
{
    top_t *self = (top_t *)step;
    const state_t *state = work->state;
    flow_ranking_t *ranking = &self->rankings[work->index];
    const uint32_t *const starts = state->scatter.starts + work->index;
    const flow_offers_t offers = {
        .keys = {state->keys.bytes.data, state->keys.offsets, state->hashes,
                 state->scatter.items + starts[0], starts[1] - starts[0]},
        .orders = {state->ranks.bytes.data, state->ranks.offsets},
        .payloads = flow_packed_values(&state->packed),
        .first = state->first,
    };
    if (flow_ranking_offer(ranking, &offers) < 0)
        return -1;
    if (flow_ranking_memory(ranking) <= self->ranking_memory)
        return 0;
    self->has_surplus = true;
    return flow_ranking_empty(ranking, self->sorter, work->worker);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)input;
    if (flow_add_stage(pipeline, FLOW_IN_ORDER, number) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, prepare) < 0 ||
        flow_add_stages(pipeline, FLOW_IN_ORDER, offer, ((top_t *)step)->ranking_count) < 0)
        return -1;
    return FLOW_KEEPS;
}

static int close_ranking(void *context, size_t index, unsigned worker)
{
    const top_t *self = context;
    const int status = flow_ranking_empty(&self->rankings[index], self->sorter, worker);
    flow_ranking_free(&self->rankings[index]);
    return status;
}

/* Returns 1 if the record is among the first N of its key, 0 if not, or -1. */
static int count_record(top_t *self, tbox_slice_t key)
{
    const tbox_slice_t own = {key.data, dfile_key_size(self->by, key.data)};
    if (!tbox_slice_equal(tbox_buffer_slice(&self->last_key), own)) {
        self->last_key.size = self->last_count = 0;
        if (tbox_buffer_add(&self->last_key, own) < 0)
            return -1;
    }
    return self->last_count++ < self->limit;
}

static int fetch_without_surplus(top_t *self, flow_packed_t *packed)
{
    tbox_sorted_block_t block;
    packed->bytes.size = packed->count = 0;
    const int status = tbox_sorter_next_block(self->sorter, &block);
    while (status > 0 && block.bytes.size > 0) {
        tbox_slice_t pair = block.bytes, key, payload;
        tbox_take_pair(&block.bytes, &key, &payload);
        pair.size -= block.bytes.size;
        const int is_kept = count_record(self, key);
        if (is_kept < 0 ||
            (is_kept &&
             tbox_buffer_add(&packed->bytes, self->packing.key != NULL ? pair : payload) < 0))
            return -1;
        packed->count += (size_t)is_kept;
    }
    return status;
}

static int fetch(flow_step_t *step, flow_work_t *work)
{
    top_t *self = (top_t *)step;
    flow_packed_t *packed = &((state_t *)work->state)->packed;
    const int status = self->has_surplus
                           ? fetch_without_surplus(self, packed)
                           : tbox_sorter_take_block(self->sorter, &packed->bytes, &packed->count);
    work->is_last = status == 0;
    return status < 0 ? -1 : 0;
}

static int unpack(flow_step_t *step, flow_work_t *work)
{
    return flow_unpack(&((top_t *)step)->packing, &((state_t *)work->state)->packed, work);
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    top_t *self = (top_t *)step;
    if (self->is_sorted)
        return 0;
    self->is_sorted = true;
    const tbox_delivery_t delivery =
        self->has_surplus ? TBOX_BY_PAIR : flow_packing_delivery(&self->packing);
    if (tbox_parallel_for(self->ranking_count, flow_threads(step->run), close_ranking, self) < 0 ||
        tbox_sorter_finish(self->sorter, delivery) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, fetch) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, unpack) < 0)
        return -1;
    return 1;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    const top_t *self = (const top_t *)step;
    if (tbox_buffer_format(text, " %" PRIu64, self->limit) < 0 ||
        flow_describe_key("by", self->by, text) < 0)
        return -1;
    return flow_describe_key("in the order", self->order, text);
}

static void free_state(void *context)
{
    state_t *state = context;
    dfile_keys_free(&state->keys);
    dfile_keys_free(&state->ranks);
    flow_packed_free(&state->packed);
}

static void free_step(flow_step_t *step)
{
    top_t *self = (top_t *)step;
    for (size_t i = 0; i < self->ranking_count; i++)
        flow_ranking_free(&self->rankings[i]);
    free(self->rankings);
    flow_sorter_free(step, self->sorter);
    tbox_buffer_free(&self->last_key);
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    const top_t *self = (const top_t *)step;
    flow_outline_passing(node);
    node->op = FLOW_TOP;
    node->keeps_order = false;
    node->limit = self->limit;
    if (flow_outline_key(step->run, self->by, node->fields, &node->by) < 0)
        return -1;
    return flow_outline_key(step->run, self->by->count > 0 ? self->by : self->order, node->fields,
                            &node->key);
}

static const flow_kind_t kind = {
    .name = "top",
    .size = sizeof(top_t),
    .state_size = sizeof(state_t),
    .holds = true,
    .outline = outline,
    .use = use,
    .start = start,
    .consume = consume,
    .produce = produce,
    .describe = describe,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_top(flow_stream_t *input, uint64_t count, const dfile_key_t *by,
                        const dfile_key_t *order)
{
    top_t *self =
        by != NULL && order != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    self->limit = count;
    self->step.gathers = true;
    self->by = by;
    self->order = order;
    return &self->step.output;
}

flow_stream_t *flow_parse_top(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    static const sexpr_rule_t rules[] = {
        {"by", "KEY...", 0, SEXPR_MANY, SEXPR_ATOMS},
        {"order", "KEY...", 1, SEXPR_MANY, SEXPR_ATOMS | SEXPR_REQUIRED},
        {0},
    };
    uint64_t limit;
    const dfile_key_t *by, *order;
    if (clause->items[2].text != NULL) {
        sexpr_fail(&clause->items[2], "expected ( top N [( by KEY... )] ( order KEY... ) ), where "
                                      "charge.d puts the highest first");
        return NULL;
    }
    flow_computed_keys_t keys = {.stream = input};
    if ((clause = flow_compute_key_clauses(&keys, clause)) == NULL)
        return NULL;
    input = keys.stream;
    if (flow_parse_count(&clause->items[1], 0, UINT64_MAX, &limit) < 0 ||
        sexpr_check_clauses(clause, 2, rules) < 0 ||
        (by = flow_parse_key(input, sexpr_clause(clause, "by"), 1)) == NULL ||
        (order = flow_parse_order(input, sexpr_clause(clause, "order"), true)) == NULL)
        return NULL;
    return flow_drop_keys(&keys,
                          limit > 0 ? flow_top(input, limit, by, order) : flow_limit(input, 0));
}
