/* The apply step brings a master up to date from upserts and deletes, and writes the result.
 *
 * The changes come first, and are held in a table by key, the upserts encoded already. Then workers
 * look each master record up, and encode those that no change touches. All that is left to do in
 * order is to put those and the upserts in their places.
 *
 * Upserts that lack some of the master's fields cannot be encoded until their master records come:
 * see patch.h.
 *
 * Changes that outgrow their memory go to amendments.h, and so do the master's keys, while its
 * records wait in a spool. That is then replayed, and amended as it passes. */
#include <inttypes.h>

#include "../execution/state.h"
#include "amendments.h"
#include "flow/encode.h"
#include "flow/steps.h"
#include "patch.h"
#include "spooling.h"
#include "tbox/table.h"

enum { LOOKAHEAD = 16, WRITE_SIZE = 256 << 10 };

typedef struct {
    size_t offset; /* of the last upsert */
    uint32_t size; /* 0 if there is none, or the output's filter dropped it */
    bool deleted, written;
} change_t;

typedef enum { UPSERTS, DELETES, MASTER, ROLE_COUNT } role_t;

typedef struct {
    flow_spooling_t spooling;              /* of the master, if the changes spill */
    role_t roles[ROLE_COUNT];              /* by input */
    const dfile_key_t *keys[ROLE_COUNT];   /* by role */
    flow_encoding_t encodings[ROLE_COUNT]; /* by role; deletes have none */
    flow_patcher_t *patcher;               /* NULL unless the upserts lack fields */
    bool sorted;
    bool has_several_files; /* of upserts or of deletes, which may be of different days */

    size_t memory;
    tbox_table_t changes; /* upserts first, each key in the order of its first appearance */
    tbox_buffer_t upserts;
    const tbox_entry_t **list, **next; /* the changes in the order for new keys, and then NULL */
    tbox_buffer_t pending;
    size_t pending_count;

    flow_amendments_t *amendments; /* NULL unless the changes have spilled */
    flow_amendment_t amendment;    /* the next, in the replay */
} apply_t;

typedef struct {
    flow_replayed_t replayed;
    dfile_keys_t own_keys;
    const dfile_keys_t *keys;
    flow_encoded_t encoded;
    change_t **changes; /* for each position of the master; NULL for most */
} state_t;

static int use(flow_step_t *step)
{
    const apply_t *self = (apply_t *)step;
    for (size_t input = 0; input < step->input_count; input++) {
        const role_t role = self->roles[input];
        flow_use_key(flow_input(step, input), self->keys[role]);
        if (role == UPSERTS && self->patcher != NULL)
            flow_use_all(flow_input(step, input));
        else if (role != DELETES)
            flow_use_encoding(flow_input(step, input), &self->encodings[role]);
    }
    return 0;
}

static int start(flow_step_t *step)
{
    apply_t *self = (apply_t *)step;
    self->memory = flow_reserve(step);
    return tbox_table_init(&self->changes);
}

static int prepare_changes(flow_step_t *step, flow_work_t *work)
{
    const apply_t *self = (apply_t *)step;
    state_t *state = work->state;
    const role_t role = self->roles[work->input];
    if ((state->keys = flow_keys(step, work, self->keys[role], &state->own_keys)) == NULL)
        return -1;
    return role == UPSERTS && self->patcher == NULL
               ? flow_encode(&self->encodings[role], &work->frame, &state->encoded)
               : 0;
}

static int explain_clash(void)
{
    return tbox_fail("this key is upserted too, and with several files it is not known which came "
                     "last; apply the updates one at a time, or if they are one update, gather its "
                     "files with dcat");
}

static int hold_delete(apply_t *self, const dfile_frame_t *frame, uint32_t row, tbox_slice_t key)
{
    if (self->amendments != NULL) {
        dfile_place_t place =
            self->has_several_files ? dfile_frame_place(frame, row) : (dfile_place_t){0};
        if (place.file != NULL &&
            !(place.file = flow_keep_name(self->spooling.step.run, place.file)))
            return -1;
        return flow_amendments_delete(self->amendments, key, place);
    }
    bool added;
    void *value;
    if (tbox_table_lookup(&self->changes, key, sizeof(change_t), &added, &value) < 0)
        return -1;
    change_t *change = value;
    if (!added && !change->deleted && self->has_several_files) {
        explain_clash();
        dfile_frame_fault(frame, row, NULL);
        return -1;
    }
    change->deleted = true;
    return 0;
}

/* Its record is the end of `upserts`, from that offset. */
static int hold_upsert(apply_t *self, tbox_slice_t key, size_t offset)
{
    const tbox_slice_t record = tbox_slice_from(tbox_buffer_slice(&self->upserts), offset);
    if (self->amendments != NULL) {
        self->upserts.size = offset;
        return flow_amendments_upsert(self->amendments, key, record);
    }
    bool added;
    void *value;
    if (tbox_table_lookup(&self->changes, key, sizeof(change_t), &added, &value) < 0)
        return -1;
    *(change_t *)value = (change_t){offset, .size = (uint32_t)record.size};
    return 0;
}

static int spill(apply_t *self)
{
    flow_amendments_t *amendments = self->amendments =
        flow_amendments_new(&self->spooling.step, self->memory, self->sorted);
    if (amendments == NULL)
        return -1;
    for (const tbox_entry_t *entry = NULL; (entry = tbox_table_next(&self->changes, entry));) {
        const tbox_slice_t key = tbox_entry_key(entry);
        const change_t *change = tbox_entry_value(entry);
        const tbox_slice_t record = {tbox_buffer_slice(&self->upserts).data + change->offset,
                                     change->size};
        if (((record.size > 0 || !change->deleted) &&
             flow_amendments_upsert(amendments, key, record) < 0) ||
            (change->deleted && flow_amendments_delete(amendments, key, (dfile_place_t){0}) < 0))
            return -1;
    }
    tbox_table_free(&self->changes);
    tbox_buffer_free(&self->upserts);
    return 0;
}

/* The changes may have half of the memory, since they are held twice as they spill. */
static int hold_changes(flow_step_t *step, flow_work_t *work)
{
    apply_t *self = (apply_t *)step;
    const state_t *state = work->state;
    const dfile_chunk_t *chunk = &state->encoded.chunk;
    for (size_t position = 0, i = 0; position < work->frame.count; position++) {
        const tbox_slice_t key = dfile_keys_at(state->keys, position);
        if (self->roles[work->input] == DELETES) {
            if (hold_delete(self, &work->frame, work->frame.rows[position], key) < 0)
                return -1;
            continue;
        }
        if (state->encoded.rejected != NULL && state->encoded.rejected[position])
            continue;
        const size_t offset = self->upserts.size;
        const bool passed = i < chunk->count && dfile_chunk_position(chunk, i) == position;
        if ((self->patcher != NULL
                 ? flow_patch_hold(&work->frame, position, &self->upserts) < 0
                 : passed && tbox_buffer_add(&self->upserts, dfile_chunk_record(chunk, i++)) < 0) ||
            hold_upsert(self, key, offset) < 0)
            return -1;
    }
    return self->amendments == NULL &&
                   tbox_table_memory(&self->changes) + self->upserts.size > self->memory / 2
               ? spill(self)
               : 0;
}

static int compare_keys(const void *a, const void *b)
{
    return tbox_padded_compare(tbox_entry_key(*(const tbox_entry_t *const *)a),
                               tbox_entry_key(*(const tbox_entry_t *const *)b));
}

static int list_changes(apply_t *self)
{
    const tbox_table_t *table = &self->changes;
    if (self->list != NULL)
        return 0;
    if ((self->next = self->list = tbox_new(table->count + 1, sizeof(tbox_entry_t *))) == NULL)
        return -1;
    for (size_t i = 0; i < table->count; i++)
        self->list[i] = tbox_table_next(table, i > 0 ? self->list[i - 1] : NULL);
    if (self->sorted)
        qsort(self->list, table->count, sizeof(tbox_entry_t *), compare_keys);
    return 0;
}

static int look_up(flow_step_t *step, flow_work_t *work)
{
    const apply_t *self = (apply_t *)step;
    const tbox_table_t *table = &self->changes;
    state_t *state = work->state;
    const dfile_keys_t *keys = state->keys =
        flow_keys(step, work, self->keys[MASTER], &state->own_keys);
    const size_t count = work->frame.count;
    dfile_frame_t untouched = work->frame;
    untouched.count = 0;
    if (keys == NULL ||
        !(untouched.rows = tbox_stack_push(untouched.stack, count, sizeof(uint32_t))) ||
        !(state->changes = tbox_stack_push(untouched.stack, count, sizeof *state->changes)))
        return -1;
    for (size_t position = 0; position < count; position++) {
        if (position + LOOKAHEAD < count)
            tbox_table_prefetch_slot(
                table, tbox_hash(table->seed, dfile_keys_at(keys, position + LOOKAHEAD)));
        const tbox_slice_t key = dfile_keys_at(keys, position);
        const tbox_entry_t *entry = tbox_table_find(table, key, tbox_hash(table->seed, key));
        state->changes[position] = entry != NULL ? tbox_entry_value(entry) : NULL;
        if (entry == NULL)
            untouched.rows[untouched.count++] = work->frame.rows[position];
    }
    state->encoded.chunk.count = 0;
    return untouched.count > 0 ? flow_encode(&self->encodings[MASTER], &untouched, &state->encoded)
                               : 0;
}

static int flush(apply_t *self)
{
    const size_t count = self->pending_count;
    self->pending_count = 0;
    return dfile_writer_give(self->encodings[MASTER].writer, &self->pending, count);
}

static int put(apply_t *self, tbox_slice_t record)
{
    if (tbox_buffer_add(&self->pending, record) < 0)
        return -1;
    self->pending_count++;
    return self->pending.size >= WRITE_SIZE ? flush(self) : 0;
}

/* `master` is the frame that has the record of the upsert's key at this position, or NULL. */
static int put_held(apply_t *self, tbox_slice_t record, dfile_frame_t *master, size_t position)
{
    if (record.size > 0 && self->patcher != NULL &&
        flow_patch(self->patcher, &record, master, position) < 0)
        return -1;
    return record.size > 0 ? put(self, record) : 0;
}

static int put_upsert(apply_t *self, change_t *change, dfile_frame_t *master, size_t position)
{
    const bool is_due = change->size > 0 && !change->written;
    change->written = true;
    if (!is_due)
        return 0;
    return put_held(self, (tbox_slice_t){self->upserts.data + change->offset, change->size}, master,
                    position);
}

static int splice(flow_step_t *step, flow_work_t *work)
{
    apply_t *self = (apply_t *)step;
    const state_t *state = work->state;
    const dfile_chunk_t *chunk = &state->encoded.chunk;
    int status = 0;
    for (size_t position = 0, untouched = 0, i = 0; position < work->frame.count && status == 0;
         position++) {
        const tbox_slice_t key = dfile_keys_at(state->keys, position);
        while (self->sorted && *self->next != NULL &&
               tbox_padded_compare(tbox_entry_key(*self->next), key) < 0)
            if (put_upsert(self, tbox_entry_value(*self->next++), NULL, 0) < 0)
                return -1;

        change_t *change = state->changes[position];
        if (change != NULL && !change->deleted)
            status = put_upsert(self, change, &work->frame, position);
        else if (change == NULL && i < chunk->count && dfile_chunk_position(chunk, i) == untouched)
            status = put(self, dfile_chunk_record(chunk, i++));
        untouched += change == NULL;
    }
    return status;
}

static int pack_master(flow_step_t *step, flow_work_t *work)
{
    state_t *state = work->state;
    state->keys = flow_keys(step, work, ((apply_t *)step)->keys[MASTER], &state->own_keys);
    return state->keys != NULL ? flow_spooling_pack(step, work) : -1;
}

static int spool_master(flow_step_t *step, flow_work_t *work)
{
    const state_t *state = work->state;
    for (size_t position = 0; position < work->frame.count; position++)
        if (flow_amendments_master(((apply_t *)step)->amendments,
                                   dfile_keys_at(state->keys, position)) < 0)
            return -1;
    return flow_spooling_keep(step, work);
}

/* A replayed batch has no places of its own, so a record that fails is found by itself. */
static int blame_untouched(const apply_t *self, dfile_frame_t frame, flow_encoded_t *encoded)
{
    const uint32_t *end = frame.rows + frame.count;
    for (frame.count = 1; frame.rows < end; frame.rows++) {
        if (flow_encode(&self->encodings[MASTER], &frame, encoded) < 0) {
            dfile_frame_keep_fault(&frame, frame.rows[0]);
            break;
        }
    }
    return -1;
}

static int put_untouched(apply_t *self, flow_work_t *work, size_t start, size_t end)
{
    flow_encoded_t *encoded = &((state_t *)work->state)->encoded;
    dfile_frame_t frame = work->frame;
    const tbox_mark_t mark = frame.stack->top;
    frame.rows += start;
    frame.count = end - start;
    if (flow_encode(&self->encodings[MASTER], &frame, encoded) < 0)
        return blame_untouched(self, frame, encoded);
    for (size_t i = 0; i < encoded->chunk.count; i++)
        if (put(self, dfile_chunk_record(&encoded->chunk, i)) < 0)
            return -1;
    tbox_stack_pop_to(frame.stack, mark);
    return 0;
}

static int put_amendment(apply_t *self, dfile_frame_t *master, size_t position)
{
    if (put_held(self, self->amendment.record, master, position) < 0)
        return -1;
    return flow_amendments_next(self->amendments, &self->amendment);
}

static int amend(flow_step_t *step, flow_work_t *work)
{
    apply_t *self = (apply_t *)step;
    const uint64_t first = ((state_t *)work->state)->replayed.first;
    for (size_t position = 0; position < work->frame.count;) {
        const size_t end = tbox_min(self->amendment.number - first, work->frame.count);
        const bool replaces = self->amendment.replaces;
        if ((end > position ? put_untouched(self, work, position, end)
                            : put_amendment(self, replaces ? &work->frame : NULL, position)) < 0)
            return -1;
        position = end > position ? end : position + replaces;
    }
    work->frame.count = 0;
    while (work->is_last && self->amendment.number != UINT64_MAX)
        if (put_amendment(self, NULL, 0) < 0)
            return -1;
    return work->is_last ? flush(self) : 0;
}

static int settle(apply_t *self)
{
    dfile_place_t clash;
    if (flow_amendments_settle(self->amendments, &clash) < 0)
        return -1;
    if (clash.file == NULL)
        return flow_amendments_next(self->amendments, &self->amendment);
    explain_clash();
    return tbox_fail_within("%s: record %" PRIu64, clash.file, clash.record);
}

static int produce(flow_step_t *step, flow_pipeline_t *pipeline)
{
    if (((apply_t *)step)->amendments == NULL)
        return 0;
    const int status =
        flow_spooling_replay(step, pipeline, flow_spooling_fetch, flow_spooling_unpack);
    return status > 0 && flow_add_stage(pipeline, FLOW_IN_ORDER, amend) < 0 ? -1 : status;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    apply_t *self = (apply_t *)step;
    const bool is_master = self->roles[input] == MASTER;
    if (is_master && self->amendments != NULL) {
        if (flow_spooling_start(&self->spooling, 0) < 0 ||
            flow_add_stage(pipeline, FLOW_PARALLEL, pack_master) < 0 ||
            flow_add_stage(pipeline, FLOW_IN_ORDER, spool_master) < 0)
            return -1;
        return FLOW_KEEPS;
    }
    if ((is_master && list_changes(self) < 0) ||
        flow_add_stage(pipeline, FLOW_PARALLEL, is_master ? look_up : prepare_changes) < 0 ||
        flow_add_stage(pipeline, is_master ? FLOW_OUTPUT : FLOW_IN_ORDER,
                       is_master ? splice : hold_changes) < 0)
        return -1;
    return FLOW_KEEPS;
}

static int finish(flow_step_t *step, size_t input)
{
    apply_t *self = (apply_t *)step;
    if (self->roles[input] != MASTER)
        return 0;
    if (self->amendments != NULL)
        return settle(self);
    int status = list_changes(self);
    while (status == 0 && *self->next != NULL)
        status = put_upsert(self, tbox_entry_value(*self->next++), NULL, 0);
    return status < 0 ? -1 : flush(self);
}

static void free_state(void *object)
{
    state_t *state = object;
    flow_spooling_free_state(state);
    dfile_keys_free(&state->own_keys);
    flow_encoded_free(&state->encoded);
}

static void free_step(flow_step_t *step)
{
    apply_t *self = (apply_t *)step;
    tbox_table_free(&self->changes);
    tbox_buffer_free(&self->upserts);
    tbox_buffer_free(&self->pending);
    free(self->list);
    flow_amendments_free(self->amendments);
    flow_spooling_free(step);
}

static const flow_kind_t kind = {
    .name = "apply",
    .size = sizeof(apply_t),
    .state_size = sizeof(state_t),
    .holds = true,
    .use = use,
    .start = start,
    .consume = consume,
    .finish = finish,
    .produce = produce,
    .free_state = free_state,
    .free = free_step,
};

int flow_apply(flow_keyed_t master, flow_keyed_t upserts, flow_keyed_t deletes,
               dfile_writer_t *writer)
{
    flow_run_t *run = master.stream->step->run;
    const flow_keyed_t given[ROLE_COUNT] = {upserts, deletes, master};
    flow_stream_t *inputs[ROLE_COUNT];
    size_t count = 0;
    for (role_t role = 0; role < ROLE_COUNT; role++)
        if (given[role].stream != NULL)
            inputs[count++] = given[role].stream;
    apply_t *self = flow_add_step(run, &kind, inputs, count);
    if (self == NULL)
        return -1;
    self->spooling.step.sees_all = true;
    self->sorted = master.stream->order == master.key;
    if (upserts.stream != NULL &&
        flow_needs_patching(upserts.stream->layout, master.stream->layout, writer) &&
        !(self->patcher =
              flow_patcher_new(run, upserts.stream->layout, master.stream->layout, writer)))
        return -1;
    count = 0;
    for (role_t role = 0; role < ROLE_COUNT; role++) {
        if (given[role].stream == NULL)
            continue;
        self->roles[count++] = role;
        self->keys[role] = given[role].key;
        const flow_input_t *input = flow_input_behind(given[role].stream);
        self->has_several_files |= role != MASTER && input != NULL && input->paths.count > 1;
        if ((role == MASTER || (role == UPSERTS && self->patcher == NULL)) &&
            flow_encoding_init(&self->encodings[role], run, writer, given[role].stream->layout) < 0)
            return -1;
    }
    return 0;
}
