/* Workers look each master record up, and encode those that no change touches. The main thread then
 * only puts those and the upserts, which are encoded already, in their order. */
#include "splice.h"

#include "subset.h"

enum { LOOKAHEAD = 16, WRITE_SIZE = 256 << 10 };

typedef struct {
    const delta_t *delta;
    const dfile_encoder_t *encoder;
    bool sorted;
    const tbox_entry_t **next; /* in the delta's list */
    dfile_writer_t *writer;
    tbox_buffer_t pending;
    size_t pending_count;
} splicing_t;

typedef struct {
    change_t **changes; /* for each position; NULL for most */
    size_t capacity;
    subset_t untouched;
    dfile_chunk_t chunk;
} work_t;

static void release_work(void *state)
{
    work_t *work = state;
    free(work->changes);
    subset_free(&work->untouched);
    dfile_chunk_free(&work->chunk);
}

static int look_up(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const splicing_t *self = context;
    const tbox_table_t *table = &self->delta->changes;
    work_t *work = batch->state;
    if (TBOX_RESERVE(work->changes, work->capacity, batch->count) < 0 ||
        subset_start(&work->untouched, batch) < 0)
        return -1;
    for (size_t position = 0; position < batch->count; position++) {
        if (position + LOOKAHEAD < batch->count)
            tbox_table_prefetch_slot(
                table, tbox_hash(table->seed, dfile_keys_at(&batch->keys, position + LOOKAHEAD)));
        tbox_slice_t key = dfile_keys_at(&batch->keys, position);
        const tbox_entry_t *entry = tbox_table_find(table, key, tbox_hash(table->seed, key));
        work->changes[position] = entry != NULL ? tbox_entry_value(entry) : NULL;
        if (entry == NULL)
            subset_add(&work->untouched, batch, position);
    }
    return dfile_encode(self->encoder, &work->untouched.batch, &work->chunk);
}

static void flush(splicing_t *self)
{
    tool_check(
        dfile_writer_write(self->writer, tbox_buffer_slice(&self->pending), self->pending_count));
    self->pending.size = self->pending_count = 0;
}

static void put(splicing_t *self, tbox_slice_t record)
{
    tool_check(tbox_buffer_add(&self->pending, record));
    self->pending_count++;
    if (self->pending.size >= WRITE_SIZE)
        flush(self);
}

static void put_upsert(splicing_t *self, change_t *change)
{
    if (change->size > 0 && !change->written)
        put(self, (tbox_slice_t){self->delta->upserts.data + change->offset, change->size});
    change->written = true;
}

static void splice_batch(splicing_t *self, const dfile_batch_t *batch)
{
    const work_t *work = batch->state;
    const dfile_chunk_t *chunk = &work->chunk;
    for (size_t position = 0, i = 0; position < batch->count; position++) {
        tbox_slice_t key = dfile_keys_at(&batch->keys, position);
        while (self->sorted && *self->next != NULL &&
               tbox_padded_compare(tbox_entry_key(*self->next), key) < 0)
            put_upsert(self, tbox_entry_value(*self->next++));

        change_t *change = work->changes[position];
        if (change != NULL && !change->deleted)
            put_upsert(self, change);
        else if (i < chunk->count && work->untouched.batch.rows[dfile_chunk_position(chunk, i)] ==
                                         batch->rows[position])
            put(self, dfile_chunk_record(chunk, i++));
    }
}

void splice_master(job_input_t *master, const delta_t *delta, bool sorted, dfile_writer_t *writer)
{
    const tbox_entry_t **list = delta_list(delta, sorted);
    splicing_t self = {delta, tool_need(dfile_writer_encoder(writer, master->layout)), sorted, list,
                       .writer = writer};
    tool_check(dfile_reader_keep_state(master->reader, sizeof(work_t), release_work));
    dfile_reader_add_stage(master->reader, (dfile_stage_t){look_up, &self, false});
    for (const dfile_batch_t *batch; (batch = job_next(master->reader)) != NULL;)
        splice_batch(&self, batch);
    job_close_reader(master, master->reader);

    while (*self.next != NULL)
        put_upsert(&self, tbox_entry_value(*self.next++));
    flush(&self);
    tbox_buffer_free(&self.pending);
    free(list);
}
