/* The merge join. The input's keys never fall, so a cursor on the join side need only go forward,
 * and only the records of one key, the group, are held.
 *
 * The cursor moves in an in-order stage, which is therefore given as little as can be. It sees only
 * the first record of each run of equal keys, and few of those. Say that the side's batch has the
 * keys 10 to 50, and the frame 8 to 70:
 *
 *     8 9 10 | 11 ... 49 | 50 51 | 52 ... 69 | 70
 *
 * The groups of 11 to 49 lie wholly in that batch. The stage notes them as a stretch, which any
 * thread can match later, and jumps past them; 52 to 69 may be another, in the side's next batch.
 * At the edges it copies each key's group into the round. A group too large to copy is used where
 * it lies; the stage then ends the round, and keeps its turn until the round has been combined. One
 * that is too large to hold goes to a spool, and each input record takes it a block at a time.
 *
 * A merge cannot look for another spelling of a key that has no match. It notes the shapes of such
 * keys, and of the side's. If they overlap in the end, the run needs a recheck
 * (language/recheck.c). */
#include "merge.h"

#include <assert.h>

#include "../execution/state.h"
#include "combine.h"
#include "entries.h"
#include "flow/spill.h"
#include "identity.h"

enum { LARGE_GROUP = 64 << 10, MOST_STRETCHES = 3 };

/* A group may take one part in so many of the run's memory, and as much again for its list. */
enum { GROUP_SHARE = 32 };

/* A place on the join side, and the group before it. */
typedef struct {
    dfile_cursor_t cursor;
    tbox_slice_t *values; /* room for a record's held fields */
    tbox_buffer_t group;
    size_t group_count;
    records_t records;
} walker_t;

typedef struct {
    flow_step_t step;
    join_t join;
    flow_input_t *side;
    size_t *fields; /* of the join side, that are held */
    walker_t walker;
    tbox_buffer_t key;  /* the last of the frame before */
    flow_spool_t spool; /* the walker's group, if that is too large to hold */

    bool checks_spellings, refuses_empty;
    shapes_t shapes[2];       /* by side; of the input, only the keys that have no match */
    atomic_bool has_empty[2]; /* by side */
} merge_t;

typedef struct {
    dfile_cursor_t cursor; /* its batch is kept */
    size_t first_run, end_run;
} stretch_t;

typedef struct {
    join_keys_t keys;
    uint32_t *runs;        /* where each run of equal keys starts, and then the end */
    size_t run, run_count; /* the first is the next to be matched */
    round_t round;
    bool is_replaying; /* the next run's group is in the spool */
    bool is_replayed;  /* the round is one record, and a block of that */
    stretch_t stretches[MOST_STRETCHES];
    size_t stretch_count;
    walker_t walker;
    combiner_t combiner;
} state_t;

static int use(flow_step_t *step)
{
    return flow_join_use(&((merge_t *)step)->join, flow_input(step, 0), NULL);
}

/* The side may be in a longer order, whose keys start with the join's. */
static inline int compare_side(tbox_slice_t side, tbox_slice_t key)
{
    return tbox_padded_compare((tbox_slice_t){side.data, tbox_min(side.size, key.size)}, key);
}

static void note_side_keys(merge_t *self, const dfile_batch_t *batch)
{
    const dfile_key_t *key = self->join.plan.side_key;
    const bool is_longer = self->side->order->count > key->count;
    if (self->checks_spellings && !is_longer)
        flow_shapes_add(&self->shapes[SIDE],
                        flow_shapes_of_keys(key, &batch->keys, 0, batch->count));
    const bool takes_each = self->checks_spellings && is_longer;
    tbox_slice_t last = {0};
    for (size_t position = 0; position < batch->count && (takes_each || self->refuses_empty);
         position++) {
        const tbox_slice_t whole = dfile_keys_at(&batch->keys, position);
        if (!takes_each && (unsigned char)whole.data[0] > ' ')
            break;
        if (last.size > 0 && compare_side(whole, last) == 0)
            continue;
        last = (tbox_slice_t){whole.data, dfile_key_size(key, whole.data)};
        if (takes_each)
            flow_shapes_add(&self->shapes[SIDE], flow_shapes_of_key(key, last));
        if (self->refuses_empty && is_empty_key(last))
            self->has_empty[SIDE] = true;
    }
}

/* Only the step's own walker ever leaves its batch. */
static inline int advance(merge_t *self, dfile_cursor_t *cursor)
{
    const int status = dfile_cursor_next(cursor);
    if (status > 0 && cursor->position == 0)
        note_side_keys(self, cursor->batch);
    return status < 0 ? -1 : 0;
}

static int start(flow_step_t *step)
{
    merge_t *self = (merge_t *)step;
    const join_t *join = &self->join;
    if (!(self->fields = flow_allocate(step->run, join->width, sizeof *self->fields)) ||
        !(self->walker.values = flow_allocate(step->run, join->width, sizeof(tbox_slice_t))) ||
        !(self->walker.cursor.reader = flow_input_reader(self->side)))
        return -1;
    for (size_t i = 0; i < join->width; i++)
        self->fields[i] = join->plan.copies[join->used_copies[i]].field;
    self->spool = (flow_spool_t){.step = step};
    self->checks_spellings = may_nearly_match(&join->plan);
    self->refuses_empty = join->plan.empty_keys == FLOW_REFUSE_EMPTY;
    return advance(self, &self->walker.cursor);
}

static int find_runs(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    if (flow_join_input_keys(&((merge_t *)step)->join, work, &state->keys) < 0)
        return -1;
    const size_t count = work->frame.count;
    const dfile_keys_t keys = *state->keys.keys;
    uint32_t *next = state->runs = tbox_stack_push(work->frame.stack, count + 1, sizeof *next);
    if (next == NULL)
        return -1;
    *next++ = 0;
    for (size_t position = 1; position < count; position++) {
        *next = (uint32_t)position;
        next +=
            !tbox_padded_equal(dfile_keys_at(&keys, position - 1), dfile_keys_at(&keys, position));
    }
    *next = (uint32_t)count;
    state->run = 0;
    state->is_replaying = false;
    state->run_count = (size_t)(next - state->runs);
    return 0;
}

static int spool_group(merge_t *self)
{
    walker_t *walker = &self->walker;
    const int status =
        flow_spool_add(&self->spool, tbox_buffer_slice(&walker->group), walker->group_count);
    walker->group.size = walker->group_count = 0;
    return status;
}

static inline int add_to_group(merge_t *self, walker_t *walker)
{
    const join_t *join = &self->join;
    if (join->needed == FLOW_FIRST_MATCH && walker->group_count > 0)
        return 0;
    if (join->needed == FLOW_LAST_MATCH)
        walker->group.size = walker->group_count = 0;
    if (walker->group.size > self->step.run->settings.memory / GROUP_SHARE &&
        walker == &self->walker && spool_group(self) < 0)
        return -1;
    const dfile_record_t record = dfile_cursor_record(&walker->cursor);
    for (size_t i = 0; i < join->width; i++)
        walker->values[i] = dfile_record_value(record, self->fields[i]);
    walker->group_count++;
    return flow_flat_add(&walker->group, walker->values, join->width);
}

static inline int gather_group(merge_t *self, walker_t *walker, tbox_slice_t key)
{
    walker->group.size = walker->group_count = 0;
    if (self->join.plan.empty_keys != FLOW_MATCH_EMPTY && is_empty_key(key))
        return 0;
    while (walker->cursor.batch != NULL) {
        const int order = compare_side(dfile_cursor_key(&walker->cursor), key);
        if (order > 0)
            break;
        if ((order == 0 && add_to_group(self, walker) < 0) || advance(self, &walker->cursor) < 0)
            return -1;
    }
    return 0;
}

/* For the step's own walker. If any of the group goes to the spool, all does. */
static inline int gather_or_spool(merge_t *self, tbox_slice_t key)
{
    if (self->spool.size > 0)
        flow_spool_free(&self->spool);
    if (gather_group(self, &self->walker, key) < 0)
        return -1;
    return self->spool.size > 0 ? spool_group(self) : 0;
}

/* Makes the group, or a copy of it, the matches of the round's next position. */
static inline int add_group(const merge_t *self, walker_t *walker, bool copies, round_t *round)
{
    const size_t size = walker->group.size;
    char *records = walker->group.data;
    if (size > 0 && copies) {
        if ((records = round_take(round, size)) == NULL)
            return -1;
        tbox_padded_copy(records, walker->group.data, size);
    }
    if (walker->group_count <= 1) {
        round->matches[round->end] = (matches_t){.first = size > 0 ? records : NULL};
        return 0;
    }
    for (size_t at = 0; at < size; at += held_size(&self->join, records + at))
        if (records_add(&walker->records, records + at) < 0)
            return -1;
    if (copies)
        return round_keep(round, &walker->records, &round->matches[round->end]);
    if (records_add(&walker->records, NULL) < 0)
        return -1;
    round->matches[round->end] = (matches_t){records, .more = walker->records.items + 1};
    walker->records.count = 0;
    return 0;
}

static tbox_slice_t key_of_run(const state_t *state, size_t run)
{
    return dfile_keys_at(state->keys.keys, state->runs[run]);
}

/* Passes over the runs whose keys are below the last in the cursor's batch. The frame's last run is
 * never among them, as the next frame may need its group. */
static void note_stretch(dfile_cursor_t *cursor, state_t *state)
{
    const dfile_batch_t *batch = cursor->batch;
    if (batch == NULL)
        return;
    const tbox_slice_t last = dfile_keys_at(&batch->keys, batch->count - 1);
    size_t end = state->run;
    for (size_t high = state->run_count - 1; end < high;) {
        const size_t middle = end + (high - end) / 2;
        if (compare_side(last, key_of_run(state, middle)) > 0)
            end = middle + 1;
        else
            high = middle;
    }
    if (end == state->run)
        return;
    dfile_batch_keep(batch);
    state->stretches[state->stretch_count++] = (stretch_t){*cursor, state->run, end};
    cursor->position = dfile_keys_search(&batch->keys, cursor->position, batch->count - 1,
                                         key_of_run(state, end), false);
    state->run = end;
}

static void release_stretches(state_t *state)
{
    while (state->stretch_count > 0) {
        const dfile_cursor_t *cursor = &state->stretches[--state->stretch_count].cursor;
        dfile_reader_release(cursor->reader, cursor->batch);
    }
}

/* Makes the round the next block of the spool, for one input record. */
static int replay_block(merge_t *self, state_t *state)
{
    walker_t *walker = &self->walker;
    round_t *round = &state->round;
    if (flow_spool_next(&self->spool, &walker->group, &walker->group_count) < 0 ||
        add_group(self, walker, false, round) < 0)
        return -1;
    round->end++;
    if (!(round->is_open = self->spool.next < self->spool.size)) {
        flow_spool_rewind(&self->spool);
        state->is_replaying = round->end < state->runs[state->run + 1];
        state->run += !state->is_replaying;
    }
    return TBOX_AGAIN;
}

static int find_at_edges(flow_step_t *step, flow_work_t *work)
{
    merge_t *self = (merge_t *)step;
    walker_t *walker = &self->walker;
    state_t *state = work->state;
    round_t *round = &state->round;
    const size_t count = work->frame.count;
    release_stretches(state);
    if (round_start(round, work->frame.stack, count, work->repeated) < 0)
        return -1;
    if ((state->is_replayed = state->is_replaying))
        return replay_block(self, state);
    while (round->end < count && round->taken < ROUND_SIZE &&
           state->stretch_count < MOST_STRETCHES) {
        const tbox_slice_t key = key_of_run(state, state->run);
        const bool has_group =
            round->end == 0 && tbox_slice_equal(tbox_buffer_slice(&self->key), key);
        if (!has_group && gather_or_spool(self, key) < 0)
            return -1;
        if ((state->is_replaying = self->spool.size > 0))
            return TBOX_AGAIN;
        const bool is_large = walker->group.size > LARGE_GROUP;
        if (add_group(self, walker, !is_large, round) < 0)
            return -1;
        if (++state->run < state->run_count && !is_large)
            note_stretch(&walker->cursor, state);
        round->end = state->runs[state->run];
        if (is_large)
            return TBOX_AGAIN;
    }
    if (round->end < count)
        return TBOX_AGAIN;
    self->key.size = 0;
    return tbox_buffer_add(&self->key, key_of_run(state, state->run_count - 1));
}

static int find_in_stretches(merge_t *self, state_t *state)
{
    walker_t *walker = &state->walker;
    round_t round = state->round;
    if ((walker->values = tbox_stack_push(round.stack, self->join.width, sizeof(tbox_slice_t))) ==
        NULL)
        return -1;
    for (size_t i = 0; i < state->stretch_count; i++) {
        const stretch_t stretch = state->stretches[i];
        walker->cursor = (dfile_cursor_t){NULL, stretch.cursor.batch, stretch.cursor.position};
        for (size_t run = stretch.first_run; run < stretch.end_run; run++) {
            round.end = state->runs[run];
            if (gather_group(self, walker, key_of_run(state, run)) < 0 ||
                add_group(self, walker, true, &round) < 0)
                return -1;
        }
    }
    return 0;
}

/* Gives each record the matches of the first in its run. */
static void spread_matches(const state_t *state)
{
    matches_t *const matches = state->round.matches;
    const uint32_t *run = state->runs + state->run - 1;
    for (size_t position = state->round.end; position-- > state->round.first;) {
        matches[position] = matches[*run];
        run -= position == *run && position > 0;
    }
}

static void note_unmatched(merge_t *self, const state_t *state, const dfile_frame_t *frame)
{
    const round_t *round = &state->round;
    shapes_t shapes = {0};
    for (size_t run = state->run; run-- > 0 && state->runs[run] >= round->first;) {
        const size_t position = state->runs[run];
        if (round->matches[position].first != NULL)
            continue;
        const tbox_slice_t key = key_of_run(state, run);
        if (self->checks_spellings)
            shapes = shapes_of_both(shapes, flow_shapes_of_key(self->join.plan.input_key, key));
        if (!self->refuses_empty || !is_empty_key(key))
            continue;
        self->has_empty[INPUT] = true;
        if (self->has_empty[SIDE]) {
            flow_explain_empty_key(&self->join);
            dfile_frame_fault(frame, frame->rows[position], NULL);
        }
    }
    flow_shapes_add(&self->shapes[INPUT], shapes);
}

static int find_the_rest(flow_step_t *step, flow_work_t *work)
{
    merge_t *self = (merge_t *)step;
    state_t *state = work->state;
    if (state->is_replayed || state->round.first == state->round.end)
        return 0;
    if (find_in_stretches(self, state) < 0)
        return -1;
    if (self->checks_spellings || self->refuses_empty)
        note_unmatched(self, state, &work->frame);
    spread_matches(state);
    return 0;
}

static int combine(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    return flow_join_combine(&((merge_t *)step)->join, &state->round, NULL, &state->combiner, work);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, find_runs) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, find_at_edges) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, find_the_rest) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, combine) < 0)
        return -1;
    return FLOW_PASSES;
}

/* The rest of the join side is read too: a record out of order there might have been a match. */
static int finish(flow_step_t *step, size_t input)
{
    (void)input;
    merge_t *self = (merge_t *)step;
    dfile_cursor_t *cursor = &self->walker.cursor;
    while (cursor->batch != NULL) {
        cursor->position = cursor->batch->count - 1;
        if (advance(self, cursor) < 0)
            return -1;
    }
    if (flow_shapes_overlap(self->shapes[INPUT], self->shapes[SIDE]))
        step->run->needs_recheck = true;
    if (!self->has_empty[INPUT] || !self->has_empty[SIDE])
        return 0;
    flow_explain_empty_key(&self->join);
    return -1;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return flow_join_describe(&((const merge_t *)step)->join, text);
}

static void free_walker(walker_t *walker)
{
    tbox_buffer_free(&walker->group);
    free(walker->records.items);
}

static void free_state(void *object)
{
    state_t *state = object;
    release_stretches(state);
    free_walker(&state->walker);
    flow_join_keys_free(&state->keys);
    flow_combiner_free(&state->combiner);
}

static void free_step(flow_step_t *step)
{
    merge_t *self = (merge_t *)step;
    tbox_buffer_free(&self->key);
    flow_spool_free(&self->spool);
    free_walker(&self->walker);
    dfile_map_free(&self->join.map);
}

static const flow_kind_t kind = {
    .name = "merge-join",
    .size = sizeof(merge_t),
    .state_size = sizeof(state_t),
    .use = use,
    .start = start,
    .consume = consume,
    .finish = finish,
    .describe = describe,
    .free_state = free_state,
    .free = free_step,
};

flow_stream_t *flow_merge_join(flow_stream_t *input, flow_input_t *side, const flow_join_t *plan)
{
    assert(dfile_key_starts(side->order, plan->side_key) && plan->side_key->count > 0 &&
           plan->match == NULL);
    assert(plan->mode != FLOW_FULL && plan->choice != FLOW_ONLY_MATCH && plan->sought == NULL);
    merge_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL || flow_join_bind(&self->join, &self->step, plan) < 0)
        return NULL;
    self->side = side;
    self->step.label = side->name;
    return &self->step.output;
}
