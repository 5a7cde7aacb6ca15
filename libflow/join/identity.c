/* Checking a hash join's keys, in memory and spilled, for near matches and for empty ones. */
#include "identity.h"

#include "../execution/state.h"

int flow_identity_start(identity_t *identity, const join_t *join, const index_t *index)
{
    *identity = (identity_t){join,
                             .near_index = {&identity->speller, &index->entries.table,
                                            .lock = PTHREAD_MUTEX_INITIALIZER},
                             .first_fault = UINT64_MAX};
    identity->checks_spellings = may_nearly_match(&join->plan);
    return identity->checks_spellings ? flow_speller_init(&identity->speller, join) : 0;
}

/* The position of the first empty key, or else `count`. */
static size_t find_empty(const dfile_keys_t *keys, size_t count)
{
    size_t position = 0;
    while (position < count && !is_empty_key(dfile_keys_at(keys, position)))
        position++;
    return position;
}

static bool has_empty_part(const dfile_key_t *key, const dfile_keys_t *keys, size_t count)
{
    for (size_t position = 0; position < count && key->count > 1; position++) {
        const char *encoded = dfile_keys_at(keys, position).data;
        for (size_t i = 0, size; i < key->count; i++, encoded += size)
            if (is_empty_key(
                    (tbox_slice_t){encoded, size = dfile_key_part_size(&key->parts[i], encoded)}))
                return true;
    }
    return find_empty(keys, count) < count;
}

/* As written, the sides may have been the other way round, and the key's parts in other joins. */
static void doubt_if_reordered(const identity_t *identity, const dfile_keys_t *keys, size_t count)
{
    const join_t *join = identity->join;
    if (join->step->disturbance == FLOW_REORDERED &&
        (flow_shapes_overlap(identity->shapes[SIDE], identity->shapes[SIDE]) ||
         (identity->side_has_empty_part && has_empty_part(join->plan.input_key, keys, count))))
        join->step->run->needs_recheck = true;
}

static void blame(const identity_t *identity, const dfile_frame_t *frame, uint32_t row)
{
    const flow_step_t *step = identity->join->step;
    if (step->disturbance == FLOW_UNDISTURBED)
        dfile_frame_fault(frame, row, NULL);
    else
        step->run->needs_recheck = true;
}

static void note_shapes(identity_t *identity, join_side_t side, const dfile_keys_t *keys,
                        size_t count)
{
    if (identity->checks_spellings)
        flow_shapes_add(&identity->shapes[side],
                        flow_shapes_of_keys(identity->speller.keys[side], keys, 0, count));
}

void flow_identity_note_side(identity_t *identity, const dfile_keys_t *keys, size_t count,
                             size_t entry_count)
{
    note_shapes(identity, SIDE, keys, count);
    if (identity->join->plan.empty_keys == FLOW_REFUSE_EMPTY && entry_count < count)
        identity->side_has_empty = true;
    if (identity->join->step->disturbance == FLOW_REORDERED &&
        has_empty_part(identity->join->plan.side_key, keys, count))
        identity->side_has_empty_part = true;
}

void flow_explain_empty_key(const join_t *join)
{
    tbox_set_error("the key is empty, and so is one in %s; add ( empty-keys skip ) if such records "
                   "have no match, or ( empty-keys match ) to pair them all",
                   join->step->label);
}

/* Whether the key could be another spelling of one on the join side. `cleared` starts empty, and
 * remembers the last shapes that could not. */
static inline bool may_be_near(const identity_t *identity, tbox_slice_t key, shapes_t *cleared)
{
    const shapes_t shapes = flow_shapes_of_key(identity->speller.keys[INPUT], key);
    if (memcmp(&shapes, cleared, sizeof shapes) == 0)
        return false;
    if (flow_shapes_overlap(shapes, identity->shapes[SIDE]))
        return true;
    *cleared = shapes;
    return false;
}

/* Returns 1 with a reason if the key, which found nothing, is at fault; or 0; or -1. */
static int judge(identity_t *identity, tbox_slice_t key, shapes_t *cleared, tbox_buffer_t spares[2])
{
    if (identity->side_has_empty && is_empty_key(key)) {
        flow_explain_empty_key(identity->join);
        return 1;
    }
    tbox_slice_t other;
    const int status = identity->checks_spellings && may_be_near(identity, key, cleared)
                           ? flow_near_index_find(&identity->near_index, key, spares, &other)
                           : 0;
    if (status > 0)
        flow_explain_near_match(&identity->speller, INPUT, key, other);
    return status;
}

int flow_identity_check(identity_t *identity, const dfile_frame_t *frame, const dfile_keys_t *keys,
                        const round_t *round, tbox_buffer_t spares[2])
{
    const dfile_key_t *key = identity->join->plan.input_key;
    doubt_if_reordered(identity, keys, frame->count);
    if (!identity->side_has_empty &&
        (!identity->checks_spellings ||
         !flow_shapes_overlap(flow_glance_at_shapes(key, keys, round->first, round->end),
                              identity->shapes[SIDE])))
        return 0;
    shapes_t cleared = {0};
    int status = 0;
    for (size_t position = round->first; position < round->end && status == 0; position++)
        if (round->matches[position].first == NULL &&
            (status = judge(identity, dfile_keys_at(keys, position), &cleared, spares)) > 0)
            blame(identity, frame, frame->rows[position]);
    return status < 0 ? -1 : 0;
}

void flow_identity_note_input(identity_t *identity, const dfile_keys_t *keys, size_t count,
                              uint64_t first)
{
    doubt_if_reordered(identity, keys, count);
    note_shapes(identity, INPUT, keys, count);
    const size_t position = identity->side_has_empty ? find_empty(keys, count) : count;
    uint64_t first_fault = identity->first_fault;
    while (position < count && first + position < first_fault &&
           !atomic_compare_exchange_weak(&identity->first_fault, &first_fault, first + position))
        continue;
}

static int sort_entries(identity_t *identity, join_side_t side, tbox_slice_t bytes)
{
    near_sort_t *sort = &identity->near_sort;
    shapes_t cleared = {0};
    int status = 0;
    for (const char *at = bytes.data; at < bytes.data + bytes.size && status == 0;) {
        const spilled_entry_t entry = take_spilled(&at);
        if (side == SIDE)
            status = flow_near_sort_offer(sort, entry.key);
        else if (may_be_near(identity, entry.key, &cleared))
            status = flow_near_sort_seek(sort, entry.key, entry.word);
    }
    return status;
}

static int sort_partitions(identity_t *identity, join_side_t side, const partitions_t *partitions)
{
    const size_t in_a_file = partitions->count / partitions->file_count;
    tbox_buffer_t bytes = {0};
    int status = 0;
    for (size_t section = 0; section < partitions->section_count; section++)
        for (size_t first = 0; first < partitions->count && status == 0; first += in_a_file)
            if ((status = flow_partitions_read(partitions, section,
                                               (partition_range_t){first, first + in_a_file},
                                               &bytes)) == 0)
                status = sort_entries(identity, side, tbox_buffer_slice(&bytes));
    tbox_buffer_free(&bytes);
    return status;
}

int flow_identity_search(identity_t *identity, const partitions_t partitions[2], size_t memory)
{
    if (!flow_shapes_overlap(identity->shapes[INPUT], identity->shapes[SIDE]))
        return 0;
    uint64_t number;
    int status;
    if (flow_near_sort_start(&identity->near_sort, &identity->speller, INPUT, memory) < 0 ||
        sort_partitions(identity, SIDE, &partitions[SIDE]) < 0 ||
        sort_partitions(identity, INPUT, &partitions[INPUT]) < 0 ||
        (status = flow_near_sort_finish(&identity->near_sort, &number)) < 0)
        return -1;
    if (status > 0 && number < identity->first_fault) {
        identity->first_fault = number;
        snprintf(identity->reason, sizeof identity->reason, "%s", tbox_error());
    }
    flow_near_sort_free(&identity->near_sort);
    return 0;
}

void flow_identity_blame(const identity_t *identity, const dfile_frame_t *frame, uint64_t first)
{
    const uint64_t first_fault = identity->first_fault;
    if (first_fault < first || first_fault - first >= frame->count)
        return;
    if (identity->reason[0] == '\0')
        flow_explain_empty_key(identity->join);
    else
        tbox_set_error("%s", identity->reason);
    blame(identity, frame, frame->rows[first_fault - first]);
}

int flow_identity_start_leftovers(identity_t *identity, size_t memory)
{
    if (!flow_shapes_overlap(identity->shapes[SIDE], identity->shapes[SIDE]))
        return 0;
    return flow_near_sort_start(&identity->near_sort, &identity->speller, SIDE, memory) < 0 ? -1
                                                                                            : 1;
}

int flow_identity_add_leftovers(identity_t *identity, const dfile_keys_t *keys, size_t count,
                                uint64_t first, const uint64_t marks[])
{
    for (uint64_t number = first; number < first + count; number++) {
        const tbox_slice_t key = dfile_keys_at(keys, number - first);
        if ((marks[number / 64] >> number % 64 & 1
                 ? flow_near_sort_offer(&identity->near_sort, key)
                 : flow_near_sort_seek(&identity->near_sort, key, number)) < 0)
            return -1;
    }
    return 0;
}

int flow_identity_check_leftovers(identity_t *identity)
{
    uint64_t number;
    const int status = flow_near_sort_finish(&identity->near_sort, &number);
    flow_near_sort_free(&identity->near_sort);
    return status == 0 ? 0 : -1;
}

void flow_identity_free(identity_t *identity)
{
    flow_near_index_free(&identity->near_index);
    flow_near_sort_free(&identity->near_sort);
}
