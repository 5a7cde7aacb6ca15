/* Looking spilled entries up. They are made into keys and a frame again, so that the index and the
 * screening serve as they do in memory. */
#include "prober.h"

#include "screen.h"

static bool make_room(dfile_keys_t *keys)
{
    return (keys->offsets = tbox_new(MOST_PROBES + 1, sizeof *keys->offsets)) != NULL;
}

prober_t *flow_prober_new(const join_t *join, uint64_t marks[], tbox_sorter_t *sorter,
                          unsigned worker)
{
    prober_t *prober = tbox_new(1, sizeof *prober);
    if (prober == NULL)
        return NULL;
    prober->index = (index_t){join, .entries.section_size = SIZE_MAX};
    prober->marks = marks;
    prober->feed = (tbox_feed_t){sorter, .worker = worker};
    prober->keys.keys = &prober->keys.own;
    for (uint32_t row = 0; row < MOST_PROBES; row++)
        prober->rows[row] = row;
    bool is_ready = (prober->vectors = tbox_new(join->input->count, sizeof *prober->vectors)) &&
                    (prober->fields = tbox_new(join->tested_count + 1, sizeof *prober->fields)) &&
                    make_room(&prober->keys.own) && make_room(&prober->keys.values[0]) &&
                    make_room(&prober->keys.values[1]);
    for (size_t i = 0; i < join->tested_count && is_ready; i++)
        is_ready = make_room(&prober->fields[i]);
    if (is_ready)
        return prober;
    flow_prober_free(prober);
    return NULL;
}

static inline int put_key(dfile_keys_t *keys, size_t position, tbox_slice_t key)
{
    keys->bytes.size = keys->offsets[position];
    if (tbox_buffer_reserve(&keys->bytes, key.size) < 0)
        return -1;
    tbox_padded_copy(keys->bytes.data + keys->bytes.size, key.data, key.size);
    keys->offsets[position + 1] = (uint32_t)(keys->bytes.size + key.size);
    return 0;
}

int flow_prober_add(prober_t *prober, spilled_entry_t probe, unsigned char found)
{
    const join_t *join = prober->index.join;
    const size_t position = prober->count++;
    prober->numbers[position] = probe.word;
    prober->found[position] = found;
    prober->size += probe.key.size + probe.rest.size;
    const char *at = probe.rest.data;
    for (size_t i = 0; i < join->tested_count; i++) {
        const tbox_slice_t value = take_value(&at);
        if (put_key(&prober->fields[i], position, (tbox_slice_t){value.data, value.size + 1}) < 0)
            return -1;
    }
    for (size_t i = 0; i < sought_count(&join->plan); i++)
        if (put_key(&prober->keys.values[i], position, take_value(&at)) < 0)
            return -1;
    return put_key(&prober->keys.own, position, probe.key);
}

static void store_number(char *to, uint64_t number)
{
    tbox_store_word(to, __builtin_bswap64(number << (64 - 8 * NUMBER_SIZE)));
}

static int add_candidate(void *context, size_t position, const char *record)
{
    prober_t *prober = context;
    const join_t *join = prober->index.join;
    if (prober->found[position] >= most_matches(join->needed))
        return 0;
    prober->found[position] += join->needed != FLOW_EVERY_MATCH;
    const size_t size = held_size(join, record), payload_size = NUMBER_SIZE + size;
    const size_t key_size = (size_t)NUMBER_SIZE << prober->index.has_ordinals;
    if (tbox_buffer_reserve(&prober->candidate, payload_size + key_size) < 0)
        return -1;
    char *payload = prober->candidate.data, *key = payload + payload_size;
    tbox_store_word(payload, prober->numbers[position]);
    tbox_padded_copy(payload + NUMBER_SIZE, record, size);
    store_number(key, prober->numbers[position]);
    if (prober->index.has_ordinals)
        store_number(key + NUMBER_SIZE, tbox_load_word(record + size));
    return tbox_feed_add(&prober->feed, (tbox_slice_t){key, key_size},
                         (tbox_slice_t){payload, payload_size});
}

int flow_prober_run(prober_t *prober)
{
    const join_t *join = prober->index.join;
    const size_t count = prober->count;
    for (size_t i = 0; i < join->tested_count; i++)
        prober->vectors[join->tested[i]].texts =
            (dfile_texts_t){prober->fields[i].bytes.data, prober->fields[i].offsets, 1};
    const dfile_frame_t frame = {join->input, prober->vectors, prober->rows,
                                 count,       count,           .stack = &prober->stack};
    const screen_t screen = {
        join, prober->marks, &prober->workspace, &prober->keys, &frame, add_candidate, prober};
    for (round_t round = {0}; round.end < count;) {
        tbox_stack_pop_to(&prober->stack, (tbox_mark_t){0});
        if (round_start(&round, &prober->stack, count, true) < 0 ||
            flow_index_find(&prober->index, &prober->keys, count, &round, &prober->workspace) < 0 ||
            flow_screen(&screen, &round) < 0)
            return -1;
    }
    prober->count = prober->size = 0;
    return 0;
}

void flow_prober_free(prober_t *prober)
{
    if (prober == NULL)
        return;
    for (size_t i = 0; prober->fields != NULL && i < prober->index.join->tested_count; i++)
        dfile_keys_free(&prober->fields[i]);
    free(prober->fields);
    free(prober->vectors);
    flow_index_free(&prober->index);
    flow_join_keys_free(&prober->keys);
    tbox_buffer_free(&prober->candidate);
    (void)tbox_feed_end(&prober->feed, -1); /* it has been flushed, or the run has failed */
    tbox_stack_free(&prober->stack);
    workspace_free(&prober->workspace);
    free(prober);
}
