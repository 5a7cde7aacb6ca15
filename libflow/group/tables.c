/* Each thread has a table of its own, small enough to stay in its cache. If the keys are few, that
 * is all there is to it, and no lock is ever taken.
 *
 * Once such a table is full it takes no more keys. The records that it lacks go to shared tables,
 * one for each partition of the hashes, so that no group is held there twice. A thread locks each
 * of those once for a batch, and turns to another if it is busy. A key that most records have is
 * almost surely in each thread's own table, so it makes no partition the one that all wait for. A
 * full table that has few of a batch's keys is passed over for a while.
 *
 * A table that outgrows its memory, and every table at the end, is emptied into a sorter, which
 * spills if it must. Bags gain nothing by being held, so with them there are no shared tables. */
#include "tables.h"

#include <pthread.h>

#include "tbox/pipeline.h"
#include "tbox/table.h"

enum {
    CACHE_LINE = 64,
    OWN_MEMORY = 1 << 20,
    GROUPS_FOR_A_THREAD = 4096,
    PAUSE = 32,            /* batches */
    RECORDS_TO_EMPTY = 16, /* for each group; then emptying a table costs little in proportion */
};

typedef struct {
    tbox_table_t states;
    tbox_buffer_t heap;

    pthread_mutex_t lock; /* of a shared one */
    uint64_t records;     /* since one's own was last emptied */
    unsigned pause;
    char apart[CACHE_LINE];
} table_t;

struct flow_tables {
    flow_step_t *step;
    const flow_aggregation_t *aggregation;
    tbox_sorter_t *sorter;
    size_t own_count, shared_count;
    size_t own_memory, shared_memory; /* for each */
    table_t all[];                    /* the threads' own, and then the shared */
};

/* A partial group's payload is this, its state, its key and its heap, in a whole number of words.
 */
typedef struct {
    uint32_t key_size, heap_size;
} header_t;

flow_tables_t *flow_tables_new(flow_step_t *step, const flow_aggregation_t *aggregation,
                               size_t memory)
{
    const size_t own = flow_threads(step->run);
    const size_t shared = aggregation->has_bags ? 0 : flow_partition_count(step->run);
    flow_tables_t *self = tbox_new(1, sizeof *self + (own + shared) * sizeof *self->all);
    if (self == NULL)
        return NULL;
    *self = (flow_tables_t){step, aggregation, .own_count = own, .shared_count = shared};
    self->own_memory = tbox_min(memory / 12 / own, OWN_MEMORY);
    self->shared_memory = memory / 3 / tbox_max(shared, 1); /* the rest is for growing */
    for (size_t i = 0; i < own + shared; i++)
        self->all[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if ((self->sorter = flow_sorter_new(step, shared > 0 ? memory / 2 : memory / 4 * 3)) != NULL)
        return self;
    free(self);
    return NULL;
}

static size_t memory_of(const table_t *table)
{
    return tbox_table_memory(&table->states) + table->heap.size;
}

/* Merging a state into an empty one leaves just its own part of the table's heap. */
static int write_partial(const flow_aggregation_t *aggregation, const flow_group_t *partial,
                         tbox_buffer_t *payload, tbox_buffer_t *heap)
{
    const size_t state_size = aggregation->state_size;
    size_t size = sizeof(header_t) + state_size + partial->key.size;
    payload->size = heap->size = 0;
    if (tbox_buffer_reserve(payload, size) < 0)
        return -1;
    char *state = payload->data + sizeof(header_t);
    if (partial->heap == NULL)
        tbox_padded_copy(state, partial->state, state_size);
    else if (flow_aggregation_merge(aggregation, memset(state, 0, state_size), heap, partial) < 0)
        return -1;
    tbox_padded_copy(state + state_size, partial->key.data, partial->key.size);
    *(header_t *)payload->data = (header_t){(uint32_t)partial->key.size, (uint32_t)heap->size};
    payload->size = size;
    if (heap->size > 0 && (dfile_check_text_size(heap->size) < 0 ||
                           tbox_buffer_add(payload, tbox_buffer_slice(heap)) < 0))
        return -1;
    payload->size = tbox_align_word(payload->size);
    return 0;
}

const char *flow_tables_take(const flow_aggregation_t *aggregation, const char *at,
                             flow_group_t *partial)
{
    const header_t header = *(const header_t *)at;
    const char *key = at + sizeof header + aggregation->state_size;
    *partial =
        (flow_group_t){{key, header.key_size}, at + sizeof header, key + header.key_size, NULL};
    return key + tbox_align_word((size_t)header.key_size + header.heap_size);
}

static int send_to_sorter(const flow_tables_t *self, const table_t *table, unsigned worker)
{
    tbox_feed_t feed = {.sorter = self->sorter, .worker = worker};
    tbox_buffer_t payload = {0}, heap = {0};
    flow_group_t partial = {.heap = table->heap.size > 0 ? table->heap.data : NULL};
    int status = 0;
    for (const tbox_entry_t *entry = NULL;
         status == 0 && (entry = tbox_table_next(&table->states, entry)) != NULL;) {
        partial.key = tbox_entry_key(entry);
        partial.state = tbox_entry_value(entry);
        if ((status = write_partial(self->aggregation, &partial, &payload, &heap)) == 0)
            status = tbox_feed_add(&feed, partial.key, tbox_buffer_slice(&payload));
    }
    tbox_buffer_free(&payload);
    tbox_buffer_free(&heap);
    return tbox_feed_end(&feed, status);
}

static void release(table_t *table)
{
    tbox_table_free(&table->states);
    tbox_buffer_free(&table->heap);
}

/* It keeps its memory for the groups to come, unless huge values have swollen it. */
static int empty(const flow_tables_t *self, table_t *table, size_t allowed, unsigned worker)
{
    const int status = send_to_sorter(self, table, worker);
    if (memory_of(table) > allowed + tbox_max(allowed / 4, OWN_MEMORY))
        release(table);
    else
        tbox_table_clear(&table->states);
    table->heap.size = table->records = 0;
    return status;
}

/* One batch on its way in. `keys` chooses the positions that are still to be added. */
typedef struct {
    const flow_work_t *work;
    tbox_probes_t keys;
    flow_additions_t records;
    size_t *offsets;
    uint32_t *rows;
} batch_t;

static int add_found(const flow_tables_t *self, table_t *table, const batch_t *batch,
                     const uint32_t rows[], size_t count)
{
    flow_additions_t records = batch->records;
    records.rows = rows;
    records.count = count;
    records.cells = table->states.entries.data;
    records.offsets = batch->offsets;
    records.heap = &table->heap;
    table->records += count;
    return flow_aggregation_add(self->aggregation, records);
}

static int add_chosen(const flow_tables_t *self, table_t *table, const batch_t *batch,
                      const tbox_probes_t *keys)
{
    const uint32_t *rows = batch->work->frame.rows;
    if ((table->states.slots.data == NULL && tbox_table_init(&table->states) < 0) ||
        tbox_table_add_all(&table->states, keys, self->aggregation->state_size, batch->offsets) < 0)
        return -1;
    for (size_t i = 0; keys->chosen != NULL && i < keys->count; i++)
        batch->rows[i] = rows[keys->chosen[i]];
    return add_found(self, table, batch, keys->chosen != NULL ? batch->rows : rows, keys->count);
}

/* Adds the records whose keys the table has, and leaves the others chosen. */
static int add_known(const flow_tables_t *self, table_t *table, batch_t *batch)
{
    const dfile_frame_t *frame = &batch->work->frame;
    uint32_t *others = tbox_stack_push(frame->stack, frame->count, sizeof *others);
    if (others == NULL)
        return -1;
    tbox_table_find_all(&table->states, &batch->keys, batch->offsets);
    size_t known = 0;
    for (size_t position = 0; position < frame->count; position++) {
        const size_t offset = batch->offsets[position];
        others[position - known] = (uint32_t)position;
        batch->rows[known] = frame->rows[position];
        batch->offsets[known] = offset;
        known += offset != TBOX_ABSENT;
    }
    batch->keys.chosen = others;
    batch->keys.count -= known;
    table->pause = known < frame->count / 4 ? PAUSE : 0;
    return add_found(self, table, batch, batch->rows, known);
}

static int add_to_own(const flow_tables_t *self, batch_t *batch, table_t *table)
{
    if (table->pause > 0) {
        table->pause--;
        return 0;
    }
    if (memory_of(table) > self->own_memory && table->states.count > 0 && self->shared_count > 0) {
        if (add_known(self, table, batch) < 0)
            return -1;
    } else {
        if (add_chosen(self, table, batch, &batch->keys) < 0)
            return -1;
        batch->keys.count = 0;
    }
    const bool is_due = self->shared_count == 0 || table->heap.size > self->own_memory ||
                        table->records >= RECORDS_TO_EMPTY * table->states.count;
    return is_due && memory_of(table) > self->own_memory
               ? empty(self, table, self->own_memory, batch->work->worker)
               : 0;
}

static int scatter_chosen(const flow_tables_t *self, const batch_t *batch, flow_scatter_t *scatter)
{
    const tbox_probes_t keys = batch->keys;
    uint32_t *partitions = batch->rows;
    for (size_t i = 0; i < keys.count; i++)
        partitions[i] =
            flow_partition_of(keys.hashes[keys.chosen ? keys.chosen[i] : i], self->shared_count);
    if (flow_scatter(scatter, batch->work->frame.stack, partitions, keys.count,
                     self->shared_count) < 0)
        return -1;
    for (size_t i = 0; keys.chosen != NULL && i < keys.count; i++)
        scatter->items[i] = keys.chosen[scatter->items[i]];
    return 0;
}

/* The first round passes over the tables that are busy, and the second waits for them. */
static int add_to_shared(flow_tables_t *self, const batch_t *batch)
{
    const size_t count = self->shared_count;
    const unsigned worker = batch->work->worker;
    uint32_t *queue = tbox_stack_push(batch->work->frame.stack, 2 * count, sizeof *queue);
    flow_scatter_t scatter;
    if (queue == NULL || scatter_chosen(self, batch, &scatter) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        queue[i] = (uint32_t)((i + worker * count / self->own_count) % count);

    int status = 0;
    for (size_t i = 0, end = count; i < end && status == 0; i++) {
        table_t *table = &self->all[self->own_count + queue[i]];
        tbox_probes_t keys = batch->keys;
        keys.chosen = scatter.items + scatter.starts[queue[i]];
        if ((keys.count = scatter.starts[queue[i] + 1] - scatter.starts[queue[i]]) == 0)
            continue;
        if (i >= count) {
            pthread_mutex_lock(&table->lock);
        } else if (pthread_mutex_trylock(&table->lock) != 0) {
            queue[end++] = queue[i];
            continue;
        }
        status = add_chosen(self, table, batch, &keys);
        if (status == 0 && memory_of(table) > self->shared_memory)
            status = empty(self, table, self->shared_memory, worker);
        pthread_mutex_unlock(&table->lock);
    }
    return status;
}

int flow_tables_add(flow_tables_t *tables, const flow_work_t *work, const dfile_keys_t *keys,
                    flow_additions_t records)
{
    const size_t count = work->frame.count;
    tbox_stack_t *stack = work->frame.stack;
    uint64_t *hashes = tbox_stack_push(stack, count, sizeof *hashes);
    batch_t batch = {work,
                     {keys->bytes.data, keys->offsets, hashes, NULL, count},
                     records,
                     tbox_stack_push(stack, count, sizeof *batch.offsets),
                     tbox_stack_push(stack, count, sizeof *batch.rows)};
    if (hashes == NULL || batch.offsets == NULL || batch.rows == NULL)
        return -1;
    tbox_hash_all(&batch.keys, hashes);
    if (add_to_own(tables, &batch, &tables->all[work->worker]) < 0)
        return -1;
    return batch.keys.count > 0 ? add_to_shared(tables, &batch) : 0;
}

static int finish_table(void *context, size_t index, unsigned worker)
{
    flow_tables_t *self = context;
    const int status = send_to_sorter(self, &self->all[index], worker);
    release(&self->all[index]);
    return status;
}

int flow_tables_finish(flow_tables_t *tables)
{
    const size_t count = tables->own_count + tables->shared_count;
    size_t groups = 0;
    for (size_t i = 0; i < count; i++)
        groups += tables->all[i].states.count;
    const size_t threads = tbox_min(1 + groups / GROUPS_FOR_A_THREAD, tables->own_count);
    if (tbox_parallel_for(count, (unsigned)threads, finish_table, tables) < 0)
        return -1;
    return tbox_sorter_finish(tables->sorter, TBOX_BY_BLOCK);
}

int flow_tables_next(flow_tables_t *tables, tbox_buffer_t *block, size_t *count)
{
    return tbox_sorter_take_block(tables->sorter, block, count);
}

void flow_tables_free(flow_tables_t *tables)
{
    if (tables == NULL)
        return;
    for (size_t i = 0; i < tables->own_count + tables->shared_count; i++)
        release(&tables->all[i]);
    flow_sorter_free(tables->step, tables->sorter);
    free(tables);
}
