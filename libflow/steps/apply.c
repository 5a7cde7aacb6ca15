/* The apply step brings a master up to date from upserts and deletes, and writes the result.
 *
 * The changes come first, and are held in a table by key, the upserts encoded already. Then workers
 * look each master record up, and encode those that no change touches. All that is left to do in
 * order is to put those and the upserts in their places.
 *
 * Upserts that lack some of the master's fields cannot be encoded until their master records come:
 * see patch.h. */
#include "../execution/state.h"
#include "flow/encode.h"
#include "flow/steps.h"
#include "patch.h"
#include "tbox/table.h"

enum { LOOKAHEAD = 16, WRITE_SIZE = 256 << 10 };

typedef struct {
    size_t offset; /* of the last upsert */
    uint32_t size; /* 0 if there is none, or the output's filter dropped it */
    bool deleted, written;
} change_t;

typedef enum { UPSERTS, DELETES, MASTER, ROLE_COUNT } role_t;

typedef struct {
    flow_step_t step;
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
} apply_t;

typedef struct {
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
    self->memory = step->run->settings.memory; /* dfile_apply(1) promises the changes all of it */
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

static int refuse_size(const apply_t *self, const flow_work_t *work)
{
    const bool small = self->memory < 10 << 20;
    return tbox_fail("%s does not fit in %zu %s of memory; raise --memory, or apply the changes in "
                     "parts",
                     work->frame.layout->owner, self->memory >> (small ? 10 : 20),
                     small ? "KiB" : "MiB");
}

static int refuse_order(const flow_work_t *work, size_t position)
{
    tbox_set_error("this key is upserted too, and with several files it is not known which came "
                   "last; apply the updates one at a time, or if they are one update, gather its "
                   "files with dcat");
    dfile_frame_fault(&work->frame, work->frame.rows[position], NULL);
    return -1;
}

static int hold_changes(flow_step_t *step, flow_work_t *work)
{
    apply_t *self = (apply_t *)step;
    const state_t *state = work->state;
    const dfile_chunk_t *chunk = &state->encoded.chunk;
    for (size_t position = 0, i = 0; position < work->frame.count; position++) {
        if (self->roles[work->input] == UPSERTS && state->encoded.rejected != NULL &&
            state->encoded.rejected[position])
            continue;
        bool added;
        void *value;
        if (tbox_table_lookup(&self->changes, dfile_keys_at(state->keys, position),
                              sizeof(change_t), &added, &value) < 0)
            return -1;
        change_t *change = value;
        if (self->roles[work->input] == DELETES) {
            if (!added && !change->deleted && self->has_several_files)
                return refuse_order(work, position);
            change->deleted = true;
            continue;
        }
        *change = (change_t){.offset = self->upserts.size};
        const bool passed = i < chunk->count && dfile_chunk_position(chunk, i) == position;
        if (self->patcher != NULL
                ? flow_patch_hold(&work->frame, position, &self->upserts) < 0
                : passed && tbox_buffer_add(&self->upserts, dfile_chunk_record(chunk, i++)) < 0)
            return -1;
        change->size = (uint32_t)(self->upserts.size - change->offset);
    }
    return tbox_table_memory(&self->changes) + self->upserts.size > self->memory
               ? refuse_size(self, work)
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
static int put_upsert(apply_t *self, change_t *change, dfile_frame_t *master, size_t position)
{
    const bool is_due = change->size > 0 && !change->written;
    change->written = true;
    if (!is_due)
        return 0;
    tbox_slice_t record = {self->upserts.data + change->offset, change->size};
    if (self->patcher != NULL && flow_patch(self->patcher, &record, master, position) < 0)
        return -1;
    return record.size > 0 ? put(self, record) : 0;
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

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    apply_t *self = (apply_t *)step;
    const bool is_master = self->roles[input] == MASTER;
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
    int status = list_changes(self);
    while (status == 0 && *self->next != NULL)
        status = put_upsert(self, tbox_entry_value(*self->next++), NULL, 0);
    return status < 0 ? -1 : flush(self);
}

static void free_state(void *object)
{
    state_t *state = object;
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
}

static const flow_kind_t kind = {
    .name = "apply",
    .size = sizeof(apply_t),
    .state_size = sizeof(state_t),
    .use = use,
    .start = start,
    .consume = consume,
    .finish = finish,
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
    self->step.sees_all = true;
    self->sorted = master.stream->order != NULL;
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
