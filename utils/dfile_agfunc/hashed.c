/* Grouping unsorted input.
 *
 * Each batch is reduced to partial groups, which is all the work there is when keys are few or
 * skewed. The partials are dealt by hash to lanes, each with a table of its own: so no group is
 * held twice, and each sees its records in order. A table that is full, and every table at the end,
 * is emptied into a sorter, which spills if it must. What comes out is in key order, with the
 * pieces of any one group side by side. */
#include <pthread.h>

#include "group.h"
#include "lanes.h"
#include "modes.h"
#include "pieces.h"
#include "tbox/pipeline.h"
#include "tbox/table.h"

enum { LOOKAHEAD = 12, PAIRS_SIZE = 128 << 10 };

typedef struct {
    struct grouping *grouping;
    size_t number;
    tbox_table_t table; /* of states */
    tbox_buffer_t text;
} lane_t;

typedef struct grouping {
    const plan_t *plan;
    lane_t lanes[MOST_LANES];
    size_t lane_count, lane_memory;
    tbox_sorter_t *sorter;
    pthread_mutex_t sorter_lock;
    char sorter_failure[TBOX_ERROR_SIZE]; /* once it has failed, no lane may use it */
} grouping_t;

typedef struct {
    partials_t partials;
    uint64_t *hashes; /* of each partial */
    uint32_t *slots;  /* each 0, or one more than a partial's number */
    size_t hashes_capacity, slots_capacity;
    deal_t deal;
} work_t;

static void release_work(void *state)
{
    work_t *work = state;
    partials_free(&work->partials);
    free(work->hashes);
    free(work->slots);
    free(work->deal.items);
}

static void number_groups(work_t *work, const dfile_batch_t *batch, tbox_seed_t seed,
                          size_t slot_mask)
{
    const dfile_keys_t keys = batch->keys;
    uint32_t *const slots = work->slots, *const firsts = work->partials.firsts;
    uint64_t *const hashes = work->hashes;
    uint32_t count = 0;
    for (size_t position = 0; position < batch->count; position++) {
        tbox_slice_t key = dfile_keys_at(&keys, position);
        uint64_t hash = tbox_hash(seed, key);
        size_t at = hash & slot_mask;
        while (slots[at] != 0 &&
               (hashes[slots[at] - 1] != hash ||
                !tbox_padded_equal(dfile_keys_at(&keys, firsts[slots[at] - 1]), key)))
            at = (at + 1) & slot_mask;
        if (slots[at] == 0) {
            hashes[count] = hash;
            firsts[count] = (uint32_t)position;
            slots[at] = ++count;
        }
        work->partials.group_of[position] = slots[at] - 1;
    }
    work->partials.count = count;
}

static int reduce(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const grouping_t *grouping = context;
    work_t *work = batch->state;
    size_t slot_count = 4;
    while (slot_count < 4 * batch->count)
        slot_count *= 2;
    if (partials_start(&work->partials, batch) < 0 ||
        TBOX_RESERVE(work->hashes, work->hashes_capacity, batch->count) < 0 ||
        TBOX_RESERVE(work->slots, work->slots_capacity, slot_count) < 0)
        return -1;
    memset(work->slots, 0, slot_count * sizeof *work->slots);
    number_groups(work, batch, tbox_hash_seed(), slot_count - 1);

    if (deal_start(&work->deal, grouping->lane_count, work->partials.count) < 0)
        return -1;
    /* Tables use a hash's two ends, so lanes go by its middle. */
    for (size_t i = 0; i < work->partials.count; i++)
        deal_to(&work->deal, (work->hashes[i] >> 32 & 0xff) * grouping->lane_count >> 8, i);
    return partials_tally(&work->partials, grouping->plan, batch);
}

/* Pieces on their way to the sorter. */
typedef struct {
    tbox_buffer_t keys, payloads;
    uint32_t key_starts[PAIRS_SIZE / sizeof(uint64_t) + 1];
    uint32_t payload_starts[PAIRS_SIZE / sizeof(uint64_t) + 1];
    size_t count;
    kept_group_t compact;
} outgoing_t;

static int add_outgoing(outgoing_t *out, const lane_t *lane, const tbox_entry_t *entry)
{
    const plan_t *plan = lane->grouping->plan;
    kept_group_t *compact = &out->compact;
    if (kept_start(compact, plan, tbox_slice_of("")) < 0 ||
        kept_merge(compact, plan, (group_t){tbox_entry_value(entry), lane->text.data}) < 0 ||
        tbox_buffer_add(&out->keys, tbox_entry_key(entry)) < 0 ||
        tbox_buffer_add(&out->payloads, tbox_buffer_slice(&compact->state)) < 0 ||
        tbox_buffer_add(&out->payloads, tbox_buffer_slice(&compact->text)) < 0)
        return -1;
    out->key_starts[++out->count] = (uint32_t)out->keys.size;
    out->payload_starts[out->count] = (uint32_t)out->payloads.size;
    return 0;
}

static int send_outgoing(outgoing_t *out, grouping_t *grouping, unsigned worker)
{
    const tbox_pairs_t pairs = {
        {out->keys.data, out->key_starts}, {out->payloads.data, out->payload_starts}, out->count};
    out->keys.size = out->payloads.size = out->count = 0;
    tbox_stored_t *stored = tbox_sorter_store(grouping->sorter, &pairs, worker);
    if (stored == NULL)
        return -1;
    pthread_mutex_lock(&grouping->sorter_lock);
    char *failure = grouping->sorter_failure;
    if (failure[0] == '\0' && tbox_sorter_add(grouping->sorter, stored) < 0)
        snprintf(failure, TBOX_ERROR_SIZE, "%s", tbox_error());
    int status = failure[0] == '\0' ? 0 : tbox_fail("%s", failure);
    pthread_mutex_unlock(&grouping->sorter_lock);
    return status;
}

static int open_lane(lane_t *lane)
{
    return tbox_table_init(&lane->table) < 0 ? -1 : tbox_buffer_reserve(&lane->text, 0);
}

static int send_groups(const lane_t *lane, unsigned worker)
{
    outgoing_t *out = tbox_new(1, sizeof *out);
    if (out == NULL)
        return -1;
    int status = 0;
    for (const tbox_entry_t *entry = tbox_table_next(&lane->table, NULL);
         entry != NULL && status == 0;) {
        status = add_outgoing(out, lane, entry);
        entry = tbox_table_next(&lane->table, entry);
        if (status == 0 && (entry == NULL || out->keys.size + out->payloads.size >= PAIRS_SIZE))
            status = send_outgoing(out, lane->grouping, worker);
    }
    tbox_buffer_free(&out->keys);
    tbox_buffer_free(&out->payloads);
    kept_free(&out->compact);
    free(out);
    return status;
}

static int close_lane(lane_t *lane, unsigned worker)
{
    int status = send_groups(lane, worker);
    tbox_table_free(&lane->table);
    tbox_buffer_free(&lane->text);
    return status;
}

/* A full lane keeps its memory for the groups to come, unless huge values have swollen it. */
static int empty_lane_if_full(lane_t *lane, unsigned worker)
{
    const size_t used = tbox_table_memory(&lane->table) + lane->text.size;
    const size_t allowed = lane->grouping->lane_memory;
    if (used <= allowed)
        return 0;
    if (used > allowed + allowed / 4)
        return close_lane(lane, worker) < 0 ? -1 : open_lane(lane);
    int status = send_groups(lane, worker);
    tbox_table_clear(&lane->table);
    lane->text.size = 0;
    return status;
}

static int close_lane_task(void *context, size_t index, unsigned worker)
{
    return close_lane(&((grouping_t *)context)->lanes[index], worker);
}

static inline int absorb_partial(lane_t *lane, tbox_slice_t key, uint64_t hash, group_t partial)
{
    const plan_t *plan = lane->grouping->plan;
    const tbox_entry_t *entry = tbox_table_find(&lane->table, key, hash);
    if (entry == NULL && !(entry = tbox_table_add(&lane->table, key, hash, plan->state_size)))
        return -1;
    return group_merge(plan, tbox_entry_value(entry), &lane->text, partial);
}

static int absorb(void *context, dfile_batch_t *batch, unsigned worker)
{
    lane_t *lane = context;
    const plan_t *plan = lane->grouping->plan;
    const work_t *work = batch->state;
    const partials_t *partials = &work->partials;
    const uint32_t *hand = deal_hand(&work->deal, lane->number);
    const size_t count = work->deal.counts[lane->number];

    for (size_t far = 0; far < count + 2 * (size_t)LOOKAHEAD; far++) {
        const size_t near = far - LOOKAHEAD, now = near - LOOKAHEAD; /* they may wrap */
        if (far < count)
            tbox_table_prefetch_slot(&lane->table, work->hashes[hand[far]]);
        if (near < count) {
            tbox_table_prefetch_entry(&lane->table, work->hashes[hand[near]]);
            __builtin_prefetch(partials_group(partials, plan, batch, hand[near]).state);
        }
        if (now < count &&
            absorb_partial(lane, partials_key(partials, batch, hand[now]), work->hashes[hand[now]],
                           partials_group(partials, plan, batch, hand[now])) < 0)
            return -1;
    }
    return empty_lane_if_full(lane, worker);
}

void group_by_hash(const plan_t *plan, job_input_t *input, size_t memory)
{
    const unsigned threads = tool_settings.threads;
    memory -= tbox_min(job_reader_memory(threads), memory / 2);
    const tbox_sort_plan_t sort_plan = {.memory = memory / 2, .threads = threads};
    grouping_t grouping = {.plan = plan,
                           .lane_count = tbox_min(2 * threads, MOST_LANES),
                           .sorter = tool_need(tbox_sorter_new(&sort_plan)),
                           .sorter_lock = PTHREAD_MUTEX_INITIALIZER};
    grouping.lane_memory = memory / 5 * 2 / grouping.lane_count; /* the rest is for growing */

    dfile_reader_t *reader = input->reader;
    dfile_reader_set_key(reader, &plan->key);
    tool_check(dfile_reader_keep_state(reader, sizeof(work_t), release_work));
    dfile_reader_add_stage(reader, (dfile_stage_t){reduce, &grouping, false});
    for (size_t i = 0; i < grouping.lane_count; i++) {
        grouping.lanes[i] = (lane_t){.grouping = &grouping, .number = i};
        tool_check(open_lane(&grouping.lanes[i]));
        dfile_reader_add_stage(reader, (dfile_stage_t){absorb, &grouping.lanes[i], true});
    }
    job_drain(reader);
    job_close_reader(input, reader);

    tool_check(tbox_parallel_for(grouping.lane_count, threads, close_lane_task, &grouping));
    write_pieces(plan, grouping.sorter);
    tbox_sorter_free(grouping.sorter);
}
