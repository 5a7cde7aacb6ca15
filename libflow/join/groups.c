/* Turning a group of join records into its matches: a few records, a list, or ranges to search. */
#include "groups.h"

#include "bounds.h"

enum { MOST_SEEN_BYTES = 128 << 10 };

const char flow_unlisted[1];

int flow_is_redundant(const join_t *join, seen_t *seen, tbox_slice_t key, const char *record)
{
    if (!may_be_redundant(join))
        return 0;
    seen->key.size = 0;
    if ((!seen->is_started && tbox_table_init(&seen->table) < 0) ||
        tbox_buffer_reserve(&seen->key, 0) < 0 ||
        (key.size > 0 && tbox_buffer_add(&seen->key, key) < 0))
        return -1;
    seen->is_started = true;
    for (size_t i = 0; i < join->used_count && join->screens; i++) {
        const tbox_slice_t value = unaligned_value(record, i);
        const uint32_t size = (uint32_t)value.size;
        if (join->match_used[join->input->count + join->used_copies[i]] &&
            (tbox_buffer_add(&seen->key, (tbox_slice_t){(const char *)&size, sizeof size}) < 0 ||
             tbox_buffer_add(&seen->key, value) < 0))
            return -1;
    }
    const tbox_slice_t bytes = tbox_buffer_slice(&seen->key);
    const uint64_t hash = tbox_hash(seen->table.seed, bytes);
    tbox_entry_t *entry = tbox_table_find(&seen->table, bytes, hash);
    if (entry == NULL && seen->table.entries_size >= MOST_SEEN_BYTES)
        return 0;
    if (entry == NULL && !(entry = tbox_table_add(&seen->table, bytes, hash, sizeof(size_t))))
        return -1;
    size_t *count = tbox_entry_value(entry);
    return ++*count > most_matches(join->needed);
}

void flow_seen_free(seen_t *seen)
{
    tbox_table_free(&seen->table);
    tbox_buffer_free(&seen->key);
}

/* Returns how many are left, or -1. */
static ssize_t drop_redundant(const join_t *join, const char *records[], size_t count)
{
    seen_t seen = {0};
    size_t kept = 0;
    int status = 0;
    for (size_t i = 0; i < count && status >= 0; i++)
        if ((status = flow_is_redundant(join, &seen, (tbox_slice_t){0}, records[i])) == 0)
            records[kept++] = records[i];
    flow_seen_free(&seen);
    return status < 0 ? -1 : (ssize_t)kept;
}

int flow_group_matches(const join_t *join, const char *records[], size_t count, tbox_arena_t *arena,
                       matches_t *matches)
{
    if (join->needed == FLOW_LAST_MATCH)
        reverse_records(records, count);
    if (count > FEW_MATCHES && join->screens && may_be_redundant(join)) {
        const ssize_t kept = drop_redundant(join, records, count);
        if (kept < 0)
            return -1;
        count = (size_t)kept;
    }
    if (count > FEW_MATCHES && has_ranged_groups(join)) {
        *matches = unlisted(flow_bounds_of_ranges(join, records, count, arena));
        return matches->ranges != NULL ? 0 : -1;
    }
    count = tbox_min(count, most_matches(join->listed));
    const char **more = count > 1 ? tbox_arena_new(arena, count, sizeof *more) : NULL;
    if (count > 1 && more == NULL)
        return -1;
    *matches = list_matches(records, count, more);
    return 0;
}
