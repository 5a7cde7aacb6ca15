/* The merge join. The input's keys never fall, so a cursor on the join side need only go forward,
 * and only the records of one key, the group, are held.
 *
 * The cursor moves in an in-order stage, which is therefore given as little as can be: it sees only
 * the first record of each run of equal keys, and copies that key's group into the round. A group
 * too large to copy is used where it lies; the stage then ends the round, and keeps its turn until
 * the round has been combined. */
#include <assert.h>

#include "../state.h"
#include "combine.h"
#include "entries.h"

enum { LARGE_GROUP = 64 << 10 };

typedef struct {
    flow_step_t step;
    join_t join;
    flow_input_t *side;
    dfile_cursor_t cursor; /* on the first record past the group */
    size_t *fields;        /* of the join side, that are held */
    tbox_slice_t *values;  /* room for them */

    tbox_buffer_t key, group;
    size_t group_count;
    records_t records;
} merge_t;

typedef struct {
    join_keys_t keys;
    uint32_t *runs; /* where each run of equal keys starts, and then the end */
    size_t run;     /* the next to be matched */
    round_t round;
    combiner_t combiner;
} state_t;

static int use(flow_step_t *step)
{
    return flow_join_use(&((merge_t *)step)->join, flow_input(step, 0), NULL);
}

static int start(flow_step_t *step)
{
    merge_t *self = (merge_t *)step;
    const join_t *join = &self->join;
    if (!(self->fields = flow_allocate(step->run, join->width, sizeof *self->fields)) ||
        !(self->values = flow_allocate(step->run, join->width, sizeof *self->values)) ||
        !(self->cursor.reader = flow_input_reader(self->side)))
        return -1;
    for (size_t i = 0; i < join->width; i++)
        self->fields[i] = join->plan.copies[join->used_copies[i]].field;
    return dfile_cursor_next(&self->cursor) < 0 ? -1 : 0;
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
    return 0;
}

static inline int add_to_group(merge_t *self)
{
    const join_t *join = &self->join;
    if (join->needed == FLOW_FIRST_MATCH && self->group_count > 0)
        return 0;
    if (join->needed == FLOW_LAST_MATCH)
        self->group.size = self->group_count = 0;
    const size_t memory = self->step.run->settings.memory;
    if (self->group.size + self->group_count++ * sizeof(char *) > memory) {
        tbox_refuse_memory("the group of records with this key", memory,
                           "raise --memory, use -H, or make this dfile the input");
        return dfile_fail_at(self->cursor.batch, self->cursor.position, NULL);
    }
    const dfile_record_t record = dfile_cursor_record(&self->cursor);
    for (size_t i = 0; i < join->width; i++)
        self->values[i] = dfile_record_value(record, self->fields[i]);
    return flow_flat_add(&self->group, self->values, join->width);
}

static inline int gather_group(merge_t *self, tbox_slice_t key)
{
    self->group.size = self->group_count = 0;
    while (self->cursor.batch != NULL) {
        const int order = tbox_padded_compare(dfile_cursor_key(&self->cursor), key);
        if (order > 0)
            break;
        if ((order == 0 && add_to_group(self) < 0) || dfile_cursor_next(&self->cursor) < 0)
            return -1;
    }
    return 0;
}

/* Makes the group the matches of the round's next position. */
static inline int add_group(merge_t *self, round_t *round)
{
    const size_t size = self->group.size;
    char *records = self->group.data;
    if (size > 0 && size <= LARGE_GROUP) {
        if ((records = round_take(round, size)) == NULL)
            return -1;
        tbox_padded_copy(records, self->group.data, size);
    }
    if (self->group_count <= 1) {
        round->matches[round->end] = (matches_t){size > 0 ? records : NULL, NULL};
        return 0;
    }
    for (size_t at = 0; at < size; at += held_size(&self->join, records + at))
        if (records_add(&self->records, records + at) < 0)
            return -1;
    if (size <= LARGE_GROUP)
        return round_add(round, &self->records, FLOW_EVERY_MATCH);
    if (records_add(&self->records, NULL) < 0)
        return -1;
    round->matches[round->end] = (matches_t){records, self->records.items + 1};
    self->records.count = 0;
    return 0;
}

static int find(flow_step_t *step, flow_work_t *work)
{
    merge_t *self = (merge_t *)step;
    state_t *state = work->state;
    round_t *round = &state->round;
    const dfile_keys_t keys = *state->keys.keys;
    const size_t count = work->frame.count;
    if (round_start(round, work->frame.stack, count, work->repeated) < 0)
        return -1;
    while (round->end < count && round->taken < ROUND_SIZE) {
        const tbox_slice_t key = dfile_keys_at(&keys, round->end);
        const bool has_group =
            round->end == 0 && tbox_slice_equal(tbox_buffer_slice(&self->key), key);
        if ((!has_group && gather_group(self, key) < 0) || add_group(self, round) < 0)
            return -1;
        round->end = state->runs[++state->run];
        if (self->group.size > LARGE_GROUP)
            return TBOX_AGAIN;
    }
    if (round->end < count)
        return TBOX_AGAIN;
    self->key.size = 0;
    return tbox_buffer_add(&self->key, dfile_keys_at(&keys, count - 1));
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

static int combine(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    if (!work->repeated)
        spread_matches(state);
    return flow_join_combine(&((merge_t *)step)->join, &state->round, NULL, &state->combiner, work);
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, find_runs) < 0 ||
        flow_add_stage(pipeline, FLOW_IN_ORDER, find) < 0 ||
        flow_add_stage(pipeline, FLOW_PARALLEL, combine) < 0)
        return -1;
    return FLOW_PASSES;
}

/* The rest of the join side is read too: a record out of order there might have been a match. */
static int finish(flow_step_t *step, size_t input)
{
    (void)input;
    dfile_cursor_t *cursor = &((merge_t *)step)->cursor;
    while (cursor->batch != NULL)
        if (dfile_reader_next(cursor->reader, &cursor->batch) < 0)
            return -1;
    return 0;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return flow_join_describe(&((const merge_t *)step)->join, text);
}

static void free_state(void *object)
{
    state_t *state = object;
    flow_join_keys_free(&state->keys);
    flow_combiner_free(&state->combiner);
}

static void free_step(flow_step_t *step)
{
    merge_t *self = (merge_t *)step;
    tbox_buffer_free(&self->key);
    tbox_buffer_free(&self->group);
    free(self->records.items);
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
    assert(side->order == plan->side_key && side->order->count > 0);
    assert(plan->mode != FLOW_FULL && plan->choice != FLOW_ONLY_MATCH && plan->sought == NULL);
    merge_t *self = input != NULL ? flow_add_step(input->step->run, &kind, &input, 1) : NULL;
    if (self == NULL || flow_join_bind(&self->join, &self->step, plan) < 0)
        return NULL;
    self->side = side;
    self->step.label = side->name;
    return &self->step.output;
}
