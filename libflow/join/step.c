/* The join step. A join finds each input record's matches, and then combines them with it. There
 * are four ways of finding (index.c, shared_index.c, candidates.c and merge.c) and one of combining
 * (combine.c), which alone decides on modes, choices and conditions. So the result never depends on
 * the way. Between the two, screen.c leaves out the matches that cannot matter.
 *
 * The join side arrives first, and its records are held as entries of a hash table. If they all
 * fit, they are indexed, and the input's frames pass straight through. Records that are in
 * memory already are indexed where they lie.
 *
 * If they do not fit, the entries go to scratch files, in partitions. The input is then kept too:
 * whole and in order in a spool, and its keys, each with its record's number, in partitions like
 * the others. Partitions are matched a few at a time, and what is found is sorted by that number.
 * Last, the spool is replayed, and each record takes its matches from the front of the sorter.
 *
 * A full join then gives the join records that are left over. Beside all this, identity.c
 * looks for keys that nearly match. */
#include "../plan/node.h"
#include "../steps/spooling.h"
#include "candidates.h"
#include "combine.h"
#include "dfile/distinct.h"
#include "identity.h"
#include "leftovers.h"
#include "screen.h"
#include "shared_index.h"

/* Of the step's memory, a full join's spool has one part in so many. */
enum { SPOOL_SHARE = 8 };

typedef struct {
    flow_spooling_t spooling; /* of the input, if the join spills; and then of the leftovers */
    join_t join;
    size_t memory; /* for entries, and then for candidates */
    index_t index;
    shared_index_t shared_index; /* in its place, if the records are in shared memory */
    uint64_t numbered;           /* records so far, of the side that is arriving */

    bool spills;
    partitions_t partitions[2];
    candidates_t candidates;

    leftovers_t leftovers;
    enum { NO_LEFTOVERS, UNCHECKED_LEFTOVERS, SORTED_LEFTOVERS } leftovers_due;
    identity_t identity;
} join_step_t;

typedef struct {
    flow_replayed_t spooled; /* with the number of the frame's first record */
    join_keys_t keys;
    dfile_distinct_t distinct; /* if it has codes, the keys are those of its frame */
    tbox_buffer_t entries;
    size_t entry_count;
    round_t round;
    workspace_t workspace;
    tbox_buffer_t spare_keys[2];
    combiner_t combiner;
} state_t;

static bool is_full(const join_step_t *self)
{
    return self->join.plan.mode == FLOW_FULL;
}

static int use(flow_step_t *step)
{
    return flow_join_use(&((join_step_t *)step)->join, flow_input(step, INPUT),
                         flow_input(step, SIDE));
}

static int start(flow_step_t *step)
{
    join_step_t *self = (join_step_t *)step;
    const size_t share = flow_reserve(step), spooled = is_full(self) ? share / SPOOL_SHARE : 0;
    self->memory = share - spooled;
    self->partitions[SIDE] = self->partitions[INPUT] = flow_partitions_plan(step, self->memory, 0);
    self->index =
        (index_t){&self->join, .entries.section_size = self->partitions[SIDE].section_size};
    self->leftovers_due = is_full(self) ? UNCHECKED_LEFTOVERS : NO_LEFTOVERS;
    self->candidates.join = &self->join;
    if (flow_identity_start(&self->identity, &self->join, &self->index) < 0)
        return -1;
    if (self->join.is_shared)
        return flow_shared_index_start(&self->shared_index, &self->join);
    return is_full(self) ? flow_leftovers_init(&self->leftovers, &self->join, spooled) : 0;
}

/* Whether records that have the same key have the same matches, which are there to be looked up. */
static bool goes_by_key_alone(const join_step_t *self)
{
    return !self->spills && self->join.plan.search == FLOW_NO_SEARCH && self->join.match == NULL;
}

static int encode_keys(flow_step_t *step, flow_work_t *work)
{
    join_step_t *self = (join_step_t *)step;
    const join_t *join = &self->join;
    state_t *state = work->state;
    join_keys_t *keys = &state->keys;
    keys->keys = &keys->own;
    const dfile_key_t *key = join->plan.input_key;
    int status = work->input == INPUT && goes_by_key_alone(self) && !join->is_shared
                     ? dfile_find_distinct(&work->frame, key->parts, key->count, &state->distinct)
                     : 0;
    if (status > 0)
        status = dfile_key_encode_some(key, &state->distinct.frame, &keys->own);
    if (status > 0 && !work->frame.origin->failed)
        return 0;
    state->distinct.codes.at = NULL;
    if (status < 0 ||
        (work->input == SIDE ? flow_join_side_keys : flow_join_input_keys)(join, work, keys) < 0)
        return -1;
    flow_cut_at_fault(&work->frame);
    return 0;
}

static int number_records(flow_step_t *step, flow_work_t *work)
{
    join_step_t *self = (join_step_t *)step;
    ((state_t *)work->state)->spooled.first = self->numbered;
    self->numbered += work->frame.count;
    return 0;
}

static int make_input_entries(flow_step_t *step, flow_work_t *work)
{
    join_step_t *self = (join_step_t *)step;
    state_t *state = work->state;
    const size_t count = state->entry_count = work->frame.count;
    flow_identity_note_input(&self->identity, state->keys.keys, count, state->spooled.first);
    if (flow_join_input_entries(&self->join, &work->frame, &state->keys, state->spooled.first,
                                &state->entries) < 0)
        return -1;
    return flow_spooling_pack(step, work);
}

static int make_side_entries(flow_step_t *step, flow_work_t *work)
{
    join_step_t *self = (join_step_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    const ssize_t count = flow_join_side_entries(&self->join, frame, &state->keys,
                                                 state->spooled.first, &state->entries);
    if (count < 0 || flow_settle_comparison(&self->join, frame) < 0)
        return -1;
    state->entry_count = (size_t)count;
    flow_identity_note_side(&self->identity, state->keys.keys, frame->count, state->entry_count);
    return is_full(self) ? flow_pack(&self->leftovers.packing, frame, &state->spooled.packed) : 0;
}

static int spool_records(flow_step_t *step, flow_work_t *work)
{
    join_step_t *self = (join_step_t *)step;
    const flow_packed_t *packed = &((state_t *)work->state)->spooled.packed;
    return flow_spool_add(work->input == SIDE ? &self->leftovers.spool : &self->spooling.spool,
                          tbox_buffer_slice(&packed->bytes), packed->count);
}

static size_t cost_of_entries(const join_step_t *self)
{
    const entries_t *entries = &self->index.entries;
    return flow_index_cost(&self->join, entries->table.entries_size, entries->count);
}

/* Once the join spills, entries are held only until there is a section for each thread. */
static int hold_entries(flow_step_t *step, flow_work_t *work)
{
    join_step_t *self = (join_step_t *)step;
    const state_t *state = work->state;
    const tbox_buffer_t *bytes = &state->entries;
    entries_t *entries = &self->index.entries;
    if (state->entry_count == 0)
        return 0;
    char *room = flow_entries_append(entries, bytes->size);
    if (room == NULL)
        return -1;
    memcpy(room, bytes->data, bytes->size);
    entries->count += state->entry_count;
    if (work->input == SIDE)
        step->growth = tbox_max(step->growth, bytes->size / state->entry_count);

    const size_t count = entries->section_count;
    if (self->spills ? count < flow_threads(step->run) ||
                           entries_section(entries, count - 1).size < entries->section_size
                     : cost_of_entries(self) <= self->memory)
        return 0;
    if (flow_partitions_add(&self->partitions[work->input], entries) < 0)
        return -1;
    if (!self->spills) {
        flow_entries_free(entries);
        self->spills = true;
    }
    return 0;
}

static int add_shared_records(flow_step_t *step, flow_work_t *work)
{
    return flow_shared_index_add(&((join_step_t *)step)->shared_index, &work->frame,
                                 ((state_t *)work->state)->keys.keys);
}

static int look_up(join_step_t *self, state_t *state, dfile_frame_t *frame, bool is_next)
{
    round_t *round = &state->round;
    const size_t count = frame->count;
    if (round_start(round, frame->stack, count, is_next) < 0)
        return -1;
    const int status =
        self->join.is_shared
            ? flow_shared_index_find(&self->shared_index, state->keys.keys, count, round,
                                     state->spare_keys)
            : flow_index_find(&self->index, &state->keys, count, round, &state->workspace);
    const screen_t screen = {&self->join, self->leftovers.marks, &state->workspace, &state->keys,
                             .frame = frame};
    if (status < 0 || flow_screen(&screen, round) < 0 ||
        flow_identity_check(&self->identity, frame, state->keys.keys, round, state->spare_keys) < 0)
        return -1;
    return round->end < count ? TBOX_AGAIN : 0;
}

static int find_in_memory(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    if (state->distinct.codes.at == NULL)
        return look_up((join_step_t *)step, state, &work->frame, work->repeated);
    if (look_up((join_step_t *)step, state, &state->distinct.frame, false) < 0)
        return -1;
    return round_spread(&state->round, &work->frame, state->distinct.codes);
}

static int combine(flow_step_t *step, flow_work_t *work)
{
    const join_step_t *self = (join_step_t *)step;
    state_t *state = work->state;
    return flow_join_combine(&self->join, &state->round, self->leftovers.marks, &state->combiner,
                             work);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    const join_step_t *self = (join_step_t *)step;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, encode_keys) < 0)
        return -1;
    if (input == SIDE && self->join.is_shared)
        return flow_add_stage(pipeline, FLOW_IN_ORDER, add_shared_records) < 0 ? -1 : FLOW_KEEPS;
    if (input == INPUT && !self->spills) {
        if (flow_add_stage(pipeline, FLOW_PARALLEL, find_in_memory) < 0 ||
            flow_add_stage(pipeline, FLOW_PARALLEL, combine) < 0)
            return -1;
        return FLOW_PASSES;
    }
    step->is_delaying = input == INPUT;
    const bool spools = input == INPUT || is_full(self);
    if ((spools && flow_add_stage(pipeline, FLOW_IN_ORDER, number_records) < 0) ||
        flow_add_stage(pipeline, FLOW_PARALLEL,
                       input == SIDE ? make_side_entries : make_input_entries) < 0 ||
        (spools && flow_add_stage(pipeline, FLOW_IN_ORDER, spool_records) < 0) ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, hold_entries) < 0)
        return -1;
    return FLOW_KEEPS;
}

static void keep_memory(join_step_t *self, size_t bytes)
{
    flow_give_back(&self->spooling.step, self->memory - bytes);
    self->memory = bytes;
}

static int finish(flow_step_t *step, size_t input)
{
    join_step_t *self = (join_step_t *)step;
    self->numbered = 0;
    if (input == SIDE && is_full(self) && flow_leftovers_make_marks(&self->leftovers) < 0)
        return -1;
    if (self->spills) {
        if (flow_partitions_add(&self->partitions[input], &self->index.entries) < 0)
            return -1;
        flow_partitions_settle(&self->partitions[input]);
        flow_index_free(&self->index);
        return input == SIDE ? flow_spooling_start(&self->spooling, 0) : 0;
    }
    if (input == INPUT) {
        flow_identity_free(&self->identity);
        flow_index_free(&self->index);
        flow_shared_index_free(&self->shared_index);
        return 0;
    }
    const bool is_shared = self->join.is_shared;
    const size_t cost =
        is_shared ? shared_index_memory(&self->shared_index) : cost_of_entries(self);
    keep_memory(self, tbox_min(cost, self->memory));
    return is_shared ? 0 : flow_index_build(&self->index, flow_threads(step->run));
}

static int find_in_candidates(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    round_t *round = &state->round;
    const size_t count = work->frame.count;
    flow_identity_blame(&((join_step_t *)step)->identity, &work->frame, state->spooled.first);
    if (round_start(round, work->frame.stack, count, work->repeated) < 0 ||
        flow_candidates_find(&((join_step_t *)step)->candidates, state->spooled.first, count,
                             round) < 0)
        return -1;
    return round->end < count || round->is_open ? TBOX_AGAIN : 0;
}

static int replay(join_step_t *self, flow_pipeline_t *pipeline)
{
    flow_step_t *step = &self->spooling.step;
    if (flow_identity_search(&self->identity, self->partitions, self->memory) < 0 ||
        flow_candidates_search(&self->candidates, self->partitions, self->leftovers.marks,
                               self->memory) < 0)
        return -1;
    keep_memory(self, self->memory - self->memory / 2);
    if (flow_spooling_replay(step, pipeline, flow_spooling_fetch, flow_spooling_unpack) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, find_in_candidates) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, combine) < 0)
        return -1;
    return 1;
}

static int unpack_leftovers(flow_step_t *step, flow_work_t *work)
{
    if (flow_spooling_unpack(step, work) < 0)
        return -1;
    return flow_leftovers_frame(&((join_step_t *)step)->leftovers,
                                ((state_t *)work->state)->spooled.first, &work->frame);
}

/* Sorts the join side's keys to check the leftovers' spellings. It passes no record on. */
static int sort_leftovers(flow_step_t *step, flow_work_t *work)
{
    join_step_t *self = (join_step_t *)step;
    state_t *state = work->state;
    dfile_frame_t *frame = &work->frame;
    if (frame->count > 0 &&
        (dfile_key_encode_frame(self->join.plan.side_key, frame, &state->keys.own) < 0 ||
         flow_identity_add_leftovers(&self->identity, &state->keys.own, frame->count,
                                     state->spooled.first, self->leftovers.marks) < 0))
        return -1;
    frame->count = 0;
    return 0;
}

static int replay_side(join_step_t *self, flow_pipeline_t *pipeline, flow_stage_t *unpack)
{
    flow_spooling_t *spooling = &self->spooling;
    flow_spool_rewind(&spooling->spool);
    spooling->fetched = 0;
    spooling->has_replayed = false;
    return flow_spooling_replay(&spooling->step, pipeline, flow_spooling_fetch, unpack);
}

/* Returns 1 having added stages that sort the join side's keys, 0 if none are needed, or -1. */
static int start_leftovers(join_step_t *self, flow_pipeline_t *pipeline)
{
    flow_spooling_t *spooling = &self->spooling;
    flow_candidates_free(&self->candidates);
    flow_spooling_free(&spooling->step);
    spooling->packing = self->leftovers.packing;
    spooling->keeps_originals = false;
    spooling->spool = self->leftovers.spool;
    self->leftovers.spool = (flow_spool_t){0};
    const int status = flow_identity_start_leftovers(&self->identity, self->memory);
    if (status <= 0)
        return status;
    self->leftovers_due = SORTED_LEFTOVERS;
    return replay_side(self, pipeline, flow_spooling_unpack) < 0 ||
                   flow_add_stage(pipeline, FLOW_IN_ORDER, sort_leftovers) < 0
               ? -1
               : 1;
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    join_step_t *self = (join_step_t *)step;
    if (self->spills && !self->spooling.has_replayed)
        return replay(self, pipeline);
    if (self->leftovers_due == NO_LEFTOVERS)
        return 0;
    const int status = self->leftovers_due == UNCHECKED_LEFTOVERS
                           ? start_leftovers(self, pipeline)
                           : flow_identity_check_leftovers(&self->identity);
    if (status != 0)
        return status;
    self->leftovers_due = NO_LEFTOVERS;
    return replay_side(self, pipeline, unpack_leftovers);
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return flow_join_describe(&((const join_step_t *)step)->join, text);
}

static void free_state(void *object)
{
    state_t *state = object;
    flow_join_keys_free(&state->keys);
    tbox_buffer_free(&state->entries);
    flow_packed_free(&state->spooled.packed);
    workspace_free(&state->workspace);
    tbox_buffer_free(&state->spare_keys[0]);
    tbox_buffer_free(&state->spare_keys[1]);
    flow_combiner_free(&state->combiner);
}

static void free_step(flow_step_t *step)
{
    join_step_t *self = (join_step_t *)step;
    flow_identity_free(&self->identity);
    flow_index_free(&self->index);
    flow_shared_index_free(&self->shared_index);
    flow_partitions_free(&self->partitions[SIDE]);
    flow_partitions_free(&self->partitions[INPUT]);
    flow_spooling_free(step);
    flow_candidates_free(&self->candidates);
    flow_leftovers_free(&self->leftovers);
    dfile_map_free(&self->join.map);
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    const join_t *join = &((const join_step_t *)step)->join;
    const flow_join_t *plan = &join->plan;
    const flow_fields_t side = node->inputs[FLOW_SIDE]->fields,
                        input = node->inputs[FLOW_INPUT]->fields;
    flow_outline_passing(node);
    node->op = FLOW_JOIN;
    node->join = *plan;
    node->keeps_order = plan->mode != FLOW_FULL;
    node->sees_order = join->match != NULL && where_expression_uses(join->match, NULL);
    node->is_barrier = plan->required ||
                       (plan->choice == FLOW_ONLY_MATCH && !seeks_nearest(plan)) ||
                       (join->match != NULL && where_expression_calls_out(join->match));
    flow_id_t highest = 0; /* a higher id is no repeat, which spares a wide side the search */
    for (size_t i = 0; i < plan->copy_count && !plan->adds_nothing && plan->mode == FLOW_INNER;
         i++) {
        const flow_id_t id = side.ids[plan->copies[i].field];
        if (id > highest ||
            flow_find_id((flow_fields_t){node->fields.ids + input.count, i}, id) < 0)
            node->fields.ids[input.count + i] = id;
        highest = id > highest ? id : highest;
    }
    for (size_t i = 0; i < plan->input_key->count && plan->mode == FLOW_FULL; i++)
        node->fields.ids[plan->input_key->parts[i].field] = 0;
    if (flow_outline_key(step->run, plan->side_key, side, &node->keys[FLOW_SIDE]) < 0)
        return -1;
    return flow_outline_key(step->run, plan->input_key, input, &node->keys[FLOW_INPUT]);
}

static const flow_kind_t kind = {
    .name = "join",
    .size = sizeof(join_step_t),
    .state_size = sizeof(state_t),
    .holds = true,
    .has_side_input = true,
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

flow_stream_t *flow_join(flow_stream_t *input, flow_stream_t *side, const flow_join_t *plan)
{
    if (input == NULL || side == NULL)
        return NULL;
    join_step_t *self = flow_add_step(input->step->run, &kind, (flow_stream_t *[]){side, input}, 2);
    if (self == NULL || flow_join_bind(&self->join, &self->spooling.step, plan) < 0)
        return NULL;
    self->spooling.step.label = side->name != NULL ? side->name : side->layout->owner;
    return &self->spooling.step.output;
}
