/* The hash index of join records that are held in memory.
 *
 * The entries are the hash table's own, so a key's record lies beside it, and a probe misses the
 * cache twice at most: for the slot, and for the entry.
 *
 * Building takes two passes, each with a section to a thread. In the first, every entry claims its
 * key, and one that loses pushes itself on a chain from the winner's link. Who wins depends on
 * timing, so the second pass sorts each chain by address, which is the join side's order, and
 * leaves in the winner's link the key's matches, or its bounds. With no search and no repeated key
 * there is no second pass. */
#include "index.h"

#include "bounds.h"
#include "groups.h"

/* Keys are hashed and their memory asked for so many at a time, before any is looked at. */
enum { STRIP_LENGTH = 64, PROBE_LENGTH = 256 };

enum { LARGE_INDEX = 4 << 20 };

/* This bit is set in the link of an entry that did not claim its key. */
enum { LOST = 1 };

/* What a repeated key's record takes in its list, while that is being sorted. */
enum { LIST_BYTES = 24 };

uint64_t flow_index_cost(const join_t *join, uint64_t size, uint64_t count)
{
    return size + count * (TBOX_MOST_SLOT_BYTES + tbox_max(flow_bounds_cost(join), LIST_BYTES));
}

static inline char **link_of(const tbox_entry_t *entry)
{
    return tbox_entry_value(entry);
}

/* Where only the first match or the last is needed, the chain keeps only the best loser. */
static inline void join_chain(const tbox_entry_t *winner, tbox_entry_t *loser,
                              flow_join_choice_t kept)
{
    char **head = link_of(winner), *own = (char *)loser, *older = NULL;
    if (kept == FLOW_FIRST_MATCH || kept == FLOW_LAST_MATCH) {
        char *best = __atomic_load_n(head, __ATOMIC_RELAXED);
        while ((best == NULL || (own < best) == (kept == FLOW_FIRST_MATCH)) &&
               !__atomic_compare_exchange_n(head, &best, own, true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
            continue;
    } else {
        older = __atomic_exchange_n(head, own, __ATOMIC_RELAXED);
    }
    *link_of(loser) = (older != NULL ? older : (char *)winner) + LOST;
}

static int claim_section(void *context, size_t section, unsigned worker)
{
    (void)worker;
    index_t *index = context;
    tbox_table_t table = index->entries.table;
    const tbox_slice_t bytes = entries_section(&index->entries, section);
    tbox_entry_t *next = (tbox_entry_t *)bytes.data, *const end = (void *)(bytes.data + bytes.size);
    const join_t *join = index->join;
    const flow_join_choice_t kept =
        join->plan.search == FLOW_NO_SEARCH ? join->listed : FLOW_EVERY_MATCH;
    bool has_repeats = false;
    while (next < end) {
        uint64_t hashes[STRIP_LENGTH];
        tbox_entry_t *entry = next;
        size_t count = 0;
        for (; next < end && count < STRIP_LENGTH; next = tbox_entry_after(next)) {
            hashes[count] = tbox_hash(table.seed, tbox_entry_key(next));
            tbox_table_prefetch_slot(&table, hashes[count++]);
        }
        for (size_t i = 0; i < count && has_repeats; i++)
            tbox_table_prefetch_holder(&table, hashes[i]);
        for (size_t i = 0; i < count; i++, entry = tbox_entry_after(entry)) {
            const tbox_entry_t *winner = tbox_table_claim(&table, entry, hashes[i]);
            if (winner == entry)
                continue;
            join_chain(winner, entry, kept);
            has_repeats = true;
        }
    }
    if (has_repeats)
        __atomic_store_n(&index->has_repeats, true, __ATOMIC_RELAXED);
    return 0;
}

/* A chain runs from the entry that was pushed last, and ends back at the winner. */
static int list_chain(const tbox_entry_t *winner, records_t *records)
{
    records->count = 0;
    const tbox_entry_t *entry = *link_of(winner) != NULL ? (void *)*link_of(winner) : winner;
    for (;; entry = (void *)(*link_of(entry) - LOST)) {
        if (records_add(records, value_record(tbox_entry_value(entry))) < 0)
            return -1;
        if (entry == winner)
            break;
    }
    reverse_records(records->items, records->count);
    sort_by_address(records->items, records->count);
    return 0;
}

static const void *arrange_records(const join_t *join, const records_t *records,
                                   tbox_arena_t *arena)
{
    if (seeks_nearest(&join->plan))
        return flow_bounds_of_nearest(join, records->items, records->count, arena);
    if (seeks_ranges(&join->plan))
        return flow_bounds_of_ranges(join, records->items, records->count, arena);
    matches_t *matches = tbox_arena_new(arena, 1, sizeof *matches);
    if (matches == NULL ||
        flow_group_matches(join, records->items, records->count, arena, matches) < 0)
        return NULL;
    return matches;
}

/* Following one chain is one wait for memory after another. Following the starts of many in step
 * brings them into the cache for about the price of one. */
static void prefetch_chains(const tbox_entry_t *const winners[], size_t count)
{
    enum { DEEPEST = 32 };
    const char *links[STRIP_LENGTH];
    size_t left = 0;
    for (size_t i = 0; i < count; i++)
        left += (links[left] = *link_of(winners[i])) != NULL;
    for (size_t depth = 0; depth < DEEPEST && left > 0; depth++) {
        const size_t before = left;
        left = 0;
        for (size_t i = 0; i < before; i++) {
            const char *link = *link_of((const tbox_entry_t *)links[i]);
            if (((uintptr_t)link & LOST) != 0)
                __builtin_prefetch(links[left++] = link - LOST);
        }
    }
}

static int arrange_key(const join_t *join, const tbox_entry_t *winner, records_t *records,
                       tbox_arena_t *arena)
{
    if (list_chain(winner, records) < 0)
        return -1;
    *link_of(winner) = (char *)arrange_records(join, records, arena);
    return *link_of(winner) != NULL ? 0 : -1;
}

static int arrange_section(void *context, size_t section, unsigned worker)
{
    (void)worker;
    const index_t *index = context;
    const bool searches = index->join->plan.search != FLOW_NO_SEARCH;
    const tbox_slice_t bytes = entries_section(&index->entries, section);
    const tbox_entry_t *next = (void *)bytes.data, *const end = (void *)(bytes.data + bytes.size);
    records_t records = {0};
    int status = 0;
    while (next < end && status == 0) {
        const tbox_entry_t *winners[STRIP_LENGTH];
        size_t count = 0;
        for (; next < end && count < STRIP_LENGTH; next = tbox_entry_after(next)) {
            const char *link = *link_of(winners[count] = next);
            count += ((uintptr_t)link & LOST) == 0 && (link != NULL || searches);
        }
        prefetch_chains(winners, count);
        for (size_t i = 0; i < count && status == 0; i++)
            status = arrange_key(index->join, winners[i], &records, &index->arenas[section]);
    }
    free(records.items);
    return status;
}

int flow_index_build(index_t *index, unsigned threads)
{
    const size_t count = index->entries.section_count;
    if (tbox_table_make_slots(&index->entries.table, index->entries.count) < 0 ||
        tbox_parallel_for(count, threads, claim_section, index) < 0)
        return -1;
    if (!index->has_repeats && index->join->plan.search == FLOW_NO_SEARCH)
        return 0;
    if ((index->arenas = tbox_new(count, sizeof *index->arenas)) == NULL)
        return -1;
    index->arena_count = count;
    return tbox_parallel_for(count, threads, arrange_section, index);
}

static inline void probe_strip(const tbox_table_t *table, const dfile_keys_t *keys, size_t first,
                               size_t count, char *const *found[])
{
    uint64_t hashes[PROBE_LENGTH];
    size_t offsets[PROBE_LENGTH];
    const bool is_keyless = keys->offsets[first + count] == 0; /* so all find the same */
    const tbox_probes_t probes = {keys->bytes.data, keys->offsets + first, hashes,
                                  .count = is_keyless ? 1 : count};
    tbox_hash_all(&probes, hashes);
    tbox_table_find_all(table, &probes, offsets);
    for (size_t i = 0; i < count; i++) {
        const size_t offset = offsets[is_keyless ? 0 : i];
        found[i] = offset != TBOX_ABSENT ? (char **)(table->entries.data + offset) : NULL;
    }
}

static inline void take_equal(char *const *const found[], size_t count, round_t *round)
{
    matches_t *matches = round->matches + round->end;
    for (size_t i = 0; i < count; i++) {
        if (found[i] == NULL)
            matches[i] = (matches_t){0};
        else if (*found[i] != NULL)
            matches[i] = *(const matches_t *)*found[i];
        else
            matches[i] = (matches_t){.first = value_record(found[i])};
    }
    round->end += count;
}

/* Many matches are left unlisted, if screening will want only a few. */
static inline int take_ranges(const join_t *join, range_query_t query, round_t *round,
                              workspace_t *workspace)
{
    int status = 1;
    workspace->records.count = 0;
    if (query.reached > 0 && join->listed != join->needed)
        status = flow_ranges_few(join, query, &workspace->records);
    else if (query.reached > 0 &&
             flow_ranges_list(join, query, most_matches(join->needed), workspace) < 0)
        status = -1;
    if (status == 0)
        round->matches[round->end++] = unlisted(query.bounds);
    return status > 0 ? round_add(round, &workspace->records) : status;
}

static int take_searched(const join_t *join, char *const *const found[], size_t count,
                         const join_keys_t *keys, round_t *round, workspace_t *workspace)
{
    const bounds_t *bounds[PROBE_LENGTH];
    tbox_slice_t ends[PROBE_LENGTH];
    for (size_t i = 0; i < count; i++) {
        interval_t interval;
        const bool may_match = interval_at(join, keys, round->end + i, &interval) && found[i];
        __builtin_prefetch(bounds[i] = may_match ? (const bounds_t *)*found[i] : NULL);
        ends[i] = interval.end;
    }
    size_t reached[PROBE_LENGTH];
    flow_bounds_search(bounds, count, ends, reached);
    if (seeks_nearest(&join->plan)) {
        flow_bounds_nearest(join, bounds, count, ends, reached, round->matches + round->end);
        round->end += count;
        return 0;
    }
    for (size_t i = 0; i < count && round->taken < ROUND_SIZE; i++) {
        const range_query_t query = {bounds[i], reached[i],
                                     dfile_keys_at(&keys->values[0], round->end)};
        if (take_ranges(join, query, round, workspace) < 0)
            return -1;
    }
    return 0;
}

int flow_index_find(const index_t *index, const join_keys_t *keys, size_t count, round_t *round,
                    workspace_t *workspace)
{
    const tbox_table_t table = index->entries.table;
    const dfile_keys_t own_keys = *keys->keys;
    const bool is_large = table.entries_size > LARGE_INDEX &&
                          index->join->plan.search == FLOW_NO_SEARCH && !index->has_ordinals;
    while (round->end < count && round->taken < ROUND_SIZE) {
        char *const *found[PROBE_LENGTH]; /* each key's link, which starts its value */
        const size_t length = tbox_min(count - round->end, PROBE_LENGTH);
        probe_strip(&table, &own_keys, round->end, length, found);
        if (index->join->plan.search == FLOW_NO_SEARCH)
            take_equal(found, length, round);
        else if (take_searched(index->join, found, length, keys, round, workspace) < 0)
            return -1;
        if (is_large && round_bring_near(round, length, index->join->width) < 0)
            return -1;
    }
    return 0;
}

void flow_index_clear(index_t *index)
{
    for (size_t i = 0; i < index->arena_count; i++)
        tbox_arena_free(&index->arenas[i]);
    free(index->arenas);
    flow_entries_clear(&index->entries);
    *index = (index_t){index->join, index->entries, .has_ordinals = index->has_ordinals};
}

void flow_index_free(index_t *index)
{
    flow_index_clear(index);
    flow_entries_free(&index->entries);
}
