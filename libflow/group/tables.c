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
 * spills if it must. Bags shrink little by being held, so with them there are no shared tables.
 *
 * A table pays only if keys come again. For as long as a thread meets them in order, it empties its
 * own table whenever that outgrows the cache. While nearly every record starts a group, most
 * batches go straight to the sorter, each record as a partial group, and a few go on testing the
 * tables. */
#include "tables.h"

#include <pthread.h>

#include "code_memo.h"
#include "partials.h"
#include "tbox/pipeline.h"

enum {
    OWN_MEMORY = 1 << 20,
    ALL_OWN_MEMORY = 40 << 20, /* few threads have more each, in the cache that they share */
    GROUPS_FOR_A_THREAD = 4096,
    PAUSE = 32,            /* batches */
    RISES_OF_ORDER = 8,    /* batches; fewer may be chance */
    MOST_OVERRUN = 4,      /* times its memory that a table may have, and yet be kept */
    RECORDS_TO_EMPTY = 16, /* for each group; then emptying a table costs little in proportion */
};

/* A thread's own table of bags has room for more states, and a heap in proportion to them. */
enum { BAG_STATES_MEMORY = 4 << 20, BAG_HEAP_A_GROUP = 2 << 10 };

/* The shared tables are judged once they have had so many groups: they do not pay if fewer than one
 * record in so many finds its group there. */
enum { GROUPS_TO_JUDGE = 200000, RECORDS_TO_A_REPEAT = 16 };

typedef struct {
    tbox_table_t states;
    tbox_buffer_t heap;
    flow_code_memo_t memo;

    pthread_mutex_t lock;   /* of a shared one */
    uint64_t records;       /* since one's own was last emptied */
    unsigned pause, bypass; /* the batches that are to skip one's own; and to skip all tables */
    tbox_buffer_t last_key; /* the first of one's last batch */
    int rises;              /* how many batches have come in order; or -1, once one has not */
    bool is_outnumbered;    /* one's own is taken for full, as the keys will never all fit */
    char apart[TBOX_CACHE_LINE];
} table_t;

struct flow_tables {
    flow_step_t *step;
    const flow_aggregation_t *aggregation;
    tbox_sorter_t *sorter;
    size_t own_count, shared_count;
    size_t own_memory, shared_memory; /* for each */
    atomic_size_t shared_groups;      /* that have ever been started there */
    table_t all[];                    /* the threads' own, and then the shared */
};

flow_tables_t *flow_tables_new(flow_step_t *step, const flow_aggregation_t *aggregation,
                               size_t memory)
{
    const size_t own = flow_threads(step->run);
    const size_t shared = aggregation->has_bags ? 0 : flow_partition_count(step->run);
    flow_tables_t *self = tbox_new(1, sizeof *self + (own + shared) * sizeof *self->all);
    if (self == NULL)
        return NULL;
    *self = (flow_tables_t){step, aggregation, .own_count = own, .shared_count = shared};
    self->own_memory = tbox_min(memory / 12 / own,
                                shared > 0 ? tbox_max(ALL_OWN_MEMORY / own, OWN_MEMORY) : SIZE_MAX);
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

static int send_table(const flow_tables_t *self, const table_t *table, unsigned worker)
{
    return flow_send_states(self->aggregation, self->sorter, &table->states, &table->heap, worker);
}

static void release(table_t *table)
{
    tbox_table_free(&table->states);
    tbox_buffer_free(&table->heap);
    flow_code_memo_free(&table->memo);
}

/* Huge values can swell a table far past what it is allowed, and so can one batch if that is
 * little. */
static bool is_swollen(const table_t *table, size_t allowed)
{
    return memory_of(table) > allowed + tbox_max(allowed / 4, tbox_min(3 * allowed, OWN_MEMORY));
}

/* It keeps its memory for the groups to come, unless it is swollen. */
static int empty(const flow_tables_t *self, table_t *table, size_t allowed, unsigned worker)
{
    const int status = send_table(self, table, worker);
    if (is_swollen(table, allowed))
        release(table);
    else
        tbox_table_clear(&table->states);
    table->heap.size = table->records = 0;
    table->memo.holds = table->is_outnumbered = false;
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

/* A search fetches only the start of an entry. */
TBOX_PREFETCHER void prefetch_states(const flow_additions_t *records, size_t size)
{
    for (size_t i = 0; i < records->count; i++) {
        const char *const state = records->cells + records->offsets[i];
        for (size_t left = size; left > TBOX_CACHE_LINE / 2;
             left -= tbox_min(left, TBOX_CACHE_LINE))
            __builtin_prefetch(state + left - 1);
    }
}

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
    if (table->states.entries_size > OWN_MEMORY / 4)
        prefetch_states(&records, self->aggregation->state_size);
    return flow_aggregation_add(self->aggregation, records);
}

static int make_ready(table_t *table)
{
    return table->states.slots.data == NULL ? tbox_table_init(&table->states) : 0;
}

static int add_chosen(const flow_tables_t *self, table_t *table, const batch_t *batch,
                      const tbox_probes_t *keys)
{
    const uint32_t *rows = batch->work->frame.rows;
    if (make_ready(table) < 0 ||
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

static bool is_full(const flow_tables_t *self, const table_t *own)
{
    if (memory_of(own) > self->own_memory || own->is_outnumbered)
        return true;
    return self->shared_count == 0 &&
           (tbox_table_memory(&own->states) > BAG_STATES_MEMORY ||
            own->heap.size > tbox_max(BAG_HEAP_A_GROUP * own->states.count, OWN_MEMORY));
}

/* A full table is emptied if that costs little for what it has done, or if it has gone far past
 * its memory. */
static int empty_if_due(const flow_tables_t *self, table_t *own, unsigned worker)
{
    if (own->rises == RISES_OF_ORDER && memory_of(own) > tbox_min(OWN_MEMORY, self->own_memory)) {
        own->bypass = own->records < 2 * own->states.count ? PAUSE : 0;
        return empty(self, own, self->own_memory, worker);
    }
    const bool is_due = self->shared_count == 0 || own->heap.size > self->own_memory ||
                        memory_of(own) > MOST_OVERRUN * self->own_memory ||
                        own->records >= RECORDS_TO_EMPTY * own->states.count;
    if (!is_due || !is_full(self, own))
        return 0;
    if (self->shared_count == 0 && own->records < 2 * own->states.count)
        own->bypass = (unsigned)tbox_min(own->records, 16 * PAUSE);
    return empty(self, own, self->own_memory, worker);
}

static bool takes_new_keys(const flow_tables_t *self, const table_t *own)
{
    return !is_full(self, own) || own->states.count == 0 || self->shared_count == 0;
}

/* By the time a table has two fifths of all the keys, one record in five has been a repeat. */
static bool is_outnumbered(const flow_tables_t *self, const table_t *own)
{
    return self->shared_count > 0 && own->records < own->states.count / 4 * 5 &&
           memory_of(own) > tbox_max(self->own_memory / 5 * 2, OWN_MEMORY);
}

static int add_to_own(const flow_tables_t *self, batch_t *batch, table_t *own)
{
    if (own->pause > 0) {
        own->pause--;
        return 0;
    }
    if (!takes_new_keys(self, own)) {
        if (add_known(self, own, batch) < 0)
            return -1;
    } else {
        if (add_chosen(self, own, batch, &batch->keys) < 0)
            return -1;
        batch->keys.count = 0;
        own->is_outnumbered = is_outnumbered(self, own);
    }
    return empty_if_due(self, own, batch->work->worker);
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

    size_t started = 0;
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
        const size_t before = table->states.count;
        status = add_chosen(self, table, batch, &keys);
        started += table->states.count - before;
        if (status == 0 && memory_of(table) > self->shared_memory)
            status = empty(self, table, self->shared_memory, worker);
        pthread_mutex_unlock(&table->lock);
    }
    const size_t records = batch->records.count;
    if (atomic_fetch_add(&self->shared_groups, started) + started > GROUPS_TO_JUDGE &&
        RECORDS_TO_A_REPEAT * (records - started) < records)
        self->all[worker].bypass = PAUSE;
    return status;
}

/* A number that is longer counts as later, so that 10 follows 9. */
static int watch_order(table_t *own, tbox_slice_t key)
{
    const tbox_slice_t last = tbox_buffer_slice(&own->last_key);
    if (own->rises < 0 ||
        (own->rises > 0 && key.size <= last.size && tbox_padded_compare(key, last) < 0)) {
        own->rises = -1;
        return 0;
    }
    own->rises += own->rises < RISES_OF_ORDER;
    own->last_key.size = 0;
    return tbox_buffer_add(&own->last_key, key);
}

int flow_tables_add(flow_tables_t *tables, const flow_work_t *work, const dfile_keys_t *keys,
                    flow_additions_t records)
{
    table_t *own = &tables->all[work->worker];
    if (work->frame.count > 0 && watch_order(own, dfile_keys_at(keys, 0)) < 0)
        return -1;
    if (own->bypass > 0) {
        own->bypass--;
        return flow_send_records(tables->aggregation, tables->sorter, work, keys, records);
    }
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
    if (add_to_own(tables, &batch, own) < 0)
        return -1;
    return batch.keys.count > 0 ? add_to_shared(tables, &batch) : 0;
}

int flow_tables_add_coded(flow_tables_t *tables, const flow_work_t *work, dfile_keys_t *keys,
                          flow_additions_t records)
{
    const flow_aggregation_t *aggregation = tables->aggregation;
    table_t *own = &tables->all[work->worker];
    if (own->bypass > 0 || !takes_new_keys(tables, own))
        return 0;
    const batch_t batch = {
        work, .records = records,
        .offsets = tbox_stack_push(work->frame.stack, records.count, sizeof *batch.offsets)};
    if (batch.offsets == NULL || make_ready(own) < 0)
        return -1;
    const int status = flow_find_coded_states(&own->memo, aggregation->key, &work->frame, keys,
                                              &own->states, aggregation->state_size, batch.offsets);
    if (status <= 0)
        return status;
    return add_found(tables, own, &batch, records.rows, records.count) < 0 ||
                   empty_if_due(tables, own, work->worker) < 0
               ? -1
               : 1;
}

static int finish_table(void *context, size_t index, unsigned worker)
{
    flow_tables_t *self = context;
    const int status = send_table(self, &self->all[index], worker);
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
    return tbox_sorter_finish(tables->sorter, TBOX_BY_PAIR);
}

int flow_tables_next(flow_tables_t *tables, tbox_buffer_t *block, size_t *count)
{
    return tbox_sorter_take_block(tables->sorter, block, count);
}

void flow_tables_free(flow_tables_t *tables)
{
    if (tables == NULL)
        return;
    for (size_t i = 0; i < tables->own_count + tables->shared_count; i++) {
        release(&tables->all[i]);
        tbox_buffer_free(&tables->all[i].last_key);
    }
    flow_sorter_free(tables->step, tables->sorter);
    free(tables);
}
