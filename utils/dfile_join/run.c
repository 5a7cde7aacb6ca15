/* A batch goes through three stages: probe the indexes, combine each record with its matches, and
 * encode. Combining is in order if there is a merge join, and all else is on any thread.
 *
 * One record may have any number of matches, so combining stops when its output is large, and the
 * main thread carries on from there, a piece at a time. A merge cannot run ahead of that: from then
 * on, the main thread combines every batch. */
#include "run.h"

enum { PIECE_SIZE = 2 << 20, LATER_PIECE_SIZE = DFILE_BUILDER_FULL };

/* An index is probed for this many records at a time, so that their matches are combined while the
 * processor still knows the pages. */
enum { STRIP_LENGTH = 384 };

typedef struct {
    plan_t *plan;
    bool merge_is_held_up;
} run_t;

/* A batch's dealings with one join. */
typedef struct {
    dfile_keys_t own_keys;
    const dfile_keys_t *keys;
    match_t *matches; /* from an index, for each position below `probed` */
    size_t probed, matches_capacity;
    match_t first, current; /* of the record being combined */
} probe_t;

typedef struct {
    probe_t *probes;
    size_t probe_count;
    dfile_record_t *sources;
    size_t position; /* of the record to combine next */
    bool under_way;  /* some of its combinations are out already */
    dfile_builder_t builder;
    dfile_chunk_t chunk;
} work_t;

static void release_work(void *state)
{
    work_t *work = state;
    for (size_t i = 0; i < work->probe_count; i++) {
        dfile_keys_free(&work->probes[i].own_keys);
        free(work->probes[i].matches);
    }
    free(work->probes);
    free(work->sources);
    dfile_builder_free(&work->builder);
    dfile_chunk_free(&work->chunk);
}

static int equip(work_t *work, size_t join_count)
{
    if ((work->probes = tbox_new(join_count, sizeof *work->probes)) == NULL ||
        (work->sources = tbox_new(plan_match_source(join_count), sizeof *work->sources)) == NULL)
        return -1;
    work->probe_count = join_count;
    return 0;
}

static void probe_further(const join_t *join, const dfile_batch_t *batch, probe_t *probe,
                          size_t first, size_t most)
{
    probe->probed = tbox_min(first + most, batch->count);
    index_probe(&join->index, &join->input_key, batch, probe->keys, first, probe->probed,
                probe->matches);
}

static int probe_join(const plan_t *plan, const join_t *join, dfile_batch_t *batch, probe_t *probe)
{
    bool merged = join->request->method == BY_MERGE;
    probe->keys =
        merged && join->key.count == plan->leader->key.count ? &batch->keys : &probe->own_keys;
    if (probe->keys == &probe->own_keys &&
        dfile_key_encode(&join->input_key, batch, &probe->own_keys) < 0)
        return -1;
    if (merged)
        return 0;
    if (TBOX_RESERVE(probe->matches, probe->matches_capacity, batch->count) < 0)
        return -1;
    /* Beside a merge, combining is serial, and nothing is left for it. */
    probe_further(join, batch, probe, 0, plan->leader != NULL ? batch->count : 0);
    return 0;
}

static int probe_all(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const plan_t *plan = ((const run_t *)context)->plan;
    work_t *work = batch->state;
    if (work->probes == NULL && equip(work, plan->join_count) < 0)
        return -1;
    for (size_t i = 0; i < plan->join_count; i++)
        if (probe_join(plan, &plan->joins[i], batch, &work->probes[i]) < 0)
            return -1;
    work->position = 0;
    return dfile_builder_start(&work->builder, plan->field_count, batch);
}

static inline void take_match(const plan_t *plan, work_t *work, size_t i, match_t match)
{
    static const char signs[2 + TBOX_PADDING] = "-+";
    static const uint32_t one_byte[2 + DFILE_SPARE_STARTS] = {0, 2};
    const join_t *join = &plan->joins[i];
    bool found = match.place != NO_PLACE;
    work->probes[i].current = match;
    work->sources[plan_match_source(i)] =
        found ? shelf_record(join->records, match.place) : join->blank;
    work->sources[plan_status_source(i)] = (dfile_record_t){signs + found, one_byte};
}

/* Takes the record's first match in each join. Returns 1, or 0 if some join drops it, or -1. */
static inline int first_combination(const plan_t *plan, const dfile_batch_t *batch, work_t *work)
{
    for (size_t i = 0; i < plan->join_count; i++) {
        join_t *join = &plan->joins[i];
        probe_t *probe = &work->probes[i];
        match_t match;
        if (probe->matches != NULL && work->position >= probe->probed)
            probe_further(join, batch, probe, work->position, STRIP_LENGTH);
        if (probe->matches != NULL)
            match = probe->matches[work->position];
        else if (join_merge(join, dfile_keys_at(probe->keys, work->position), &match) < 0)
            return -1;
        if (join->request->kind == (match.place == NO_PLACE ? INNER : ANTI))
            return 0;
        take_match(plan, work, i, probe->first = match);
    }
    return 1;
}

/* Counts on as an odometer does, the last join fastest. */
static inline bool next_combination(const plan_t *plan, work_t *work)
{
    for (size_t i = plan->join_count; i-- > 0;) {
        size_t next = work->probes[i].current.next;
        if (next == 0)
            continue;
        take_match(plan, work, i, plan->joins[i].links->items[next]);
        while (++i < plan->join_count)
            take_match(plan, work, i, work->probes[i].first);
        return true;
    }
    return false;
}

static int combine(const plan_t *plan, const dfile_batch_t *batch, size_t most_bytes)
{
    work_t *work = batch->state;
    dfile_builder_t *builder = &work->builder;
    while (work->position < batch->count &&
           builder->text.size + builder->batch.count < most_bytes) {
        int found = work->under_way ? 1 : first_combination(plan, batch, work);
        work->sources[INPUT_SOURCE] = dfile_batch_record(batch, work->position);
        if (found < 0 || (found > 0 && dfile_builder_add_mapped(builder, &plan->map, work->sources,
                                                                work->position) < 0))
            return -1;
        work->under_way = found > 0 && next_combination(plan, work);
        work->position += !work->under_way;
    }
    return 0;
}

static int combine_by_index(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    return combine(((const run_t *)context)->plan, batch, PIECE_SIZE);
}

static int combine_by_merge(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    run_t *run = context;
    if (run->merge_is_held_up)
        return 0;
    int status = combine(run->plan, batch, PIECE_SIZE);
    run->merge_is_held_up = ((const work_t *)batch->state)->position < batch->count;
    return status;
}

static int encode(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    work_t *work = batch->state;
    return dfile_encode(((const run_t *)context)->plan->encoder,
                        dfile_builder_batch(&work->builder), &work->chunk);
}

void run_joins(plan_t *plan)
{
    run_t run = {.plan = plan};
    dfile_reader_t *reader = plan->input->reader;
    const bool merges = plan->leader != NULL;
    if (merges)
        dfile_reader_require_order(reader, &plan->leader->input_key, "use -H");
    tool_check(dfile_reader_keep_state(reader, sizeof(work_t), release_work));
    dfile_reader_add_stage(reader, (dfile_stage_t){probe_all, &run, false});
    dfile_reader_add_stage(
        reader, (dfile_stage_t){merges ? combine_by_merge : combine_by_index, &run, merges});
    dfile_reader_add_stage(reader, (dfile_stage_t){encode, &run, false});

    for (const dfile_batch_t *batch; (batch = job_next(reader)) != NULL;) {
        work_t *work = batch->state;
        tool_check(dfile_writer_write(plan->writer, work->chunk.bytes, work->chunk.count));
        while (work->position < batch->count) {
            tool_check(dfile_builder_start(&work->builder, plan->field_count, batch));
            tool_check(combine(plan, batch, LATER_PIECE_SIZE));
            tool_check(dfile_write_batch(plan->encoder, dfile_builder_batch(&work->builder)));
        }
    }
    job_close_reader(plan->input, reader);
}
