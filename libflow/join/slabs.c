/* A distribution sweep. Every record of either side is an interval within its key (intervals.h).
 *
 * The probes are sorted by their start, and cut into *slabs* of about as many as the index holds
 * records. Each join record is then sent to the slabs that it touches. A slab's records are indexed
 * a chunk at a time, and each chunk is looked up by that slab's probes alone.
 *
 *     slabs      |  0  |  1  |  2  |  3  |
 *     a             -----                      goes to 0 and 1
 *     b             -----------------          covers 1 and 2, and so is wide
 *     c              -----------------         as b; but if one match will do, goes to 0 and 3
 *
 * A *wide* record covers a whole slab that still needs matches, and is looked up by all the probes.
 * That costs little. If every match is needed, it gives a slab's worth of output. If only the first
 * is, then the records come in the order that the join prefers, and the first to cover a slab
 * satisfies it; so there are no more wide records than slabs.
 *
 * A `match` that is more than a comparison satisfies no slab. But a probe that has found what it
 * needs leaves the file, and so later chunks have fewer to try; and a chunk goes only to the slabs
 * that its own records touch, so the probes of one key do not try the chunks of another.
 *
 * A *long* probe reaches past the next slab. Those have a turn of their own (long_probes.c). */
#include "slabs.h"

#include "long_probes.h"
#include "nearest.h"
#include "sweep.h"

enum { LEAST_CHUNK_COST = 4 << 10 };

/* Sending the join records to the slabs. */

static int number_record(void *context, spilled_entry_t entry)
{
    sweep_t *self = context;
    if (seeks_nearest(&self->original->plan) &&
        flow_append_bound(self->original, &entry, &self->key) < 0)
        return -1;
    self->record.size = 0;
    if (tbox_buffer_add(&self->record, entry.rest) < 0)
        return -1;
    entry.rest = tbox_buffer_slice(&self->record);
    entry.word = self->ordinal++;
    const int status = flow_is_redundant(&self->join, &self->seen, entry.key, entry.rest.data);
    return status != 0 ? (status < 0 ? -1 : 0) : self->visit_side(self, entry);
}

/* Visits the join records in the order of preference, each with its ordinal as its word. */
static int visit_side(sweep_t *self, entry_visitor_t *visit)
{
    self->visit_side = visit;
    flow_seen_free(&self->seen);
    self->seen = (seen_t){0};
    return flow_partitions_visit(self->list, SIDE, self->original->needed == FLOW_LAST_MATCH,
                                 number_record, self);
}

static span_t find_touched(const sweep_t *self, point_t start, point_t end)
{
    return flow_find_touched(self, self->slab_limits, self->slab_count, start, end);
}

static span_t find_covered(const sweep_t *self, span_t span, point_t start, point_t end)
{
    while (span.first < span.end && compare_points(self->slab_limits[span.first].first, start) < 0)
        span.first++;
    while (span.first < span.end && ends_before(self, end, self->slabs[span.end - 1].last))
        span.end--;
    return span;
}

/* The first slab from this one on that needs more matches, or else `slab_count`. */
static size_t find_needy(slab_t slabs[], size_t index)
{
    while (slabs[index].next_needy != index)
        index = slabs[index].next_needy = slabs[slabs[index].next_needy].next_needy;
    return index;
}

static int send(sweep_t *self, size_t slab, spilled_entry_t entry)
{
    char key[sizeof(uint64_t) + TBOX_PADDING] = {0};
    tbox_store_word(key, __builtin_bswap64(slab));
    self->bytes.size = 0;
    if (flow_add_spilled(&self->bytes, entry) < 0)
        return -1;
    return tbox_feed_add(&self->feed, (tbox_slice_t){key + sizeof(uint32_t), sizeof(uint32_t)},
                         tbox_buffer_slice(&self->bytes));
}

static int send_record(void *context, spilled_entry_t entry)
{
    sweep_t *self = context;
    const join_t *join = &self->join;
    slab_t *slabs = self->slabs;
    const interval_t interval = flow_record_interval(&self->maker, entry.rest.data);
    const point_t start = {entry.key, interval.start}, end = {entry.key, interval.end};
    const span_t touched = find_touched(self, start, end);
    const span_t covered = find_covered(self, touched, start, end);
    const bool covers = covered.first < covered.end;
    const bool lacks_mark = join->marks_all && !(covers && interval.is_sure);
    if (join->marks_all && !lacks_mark)
        mark(join, self->marks, entry.rest.data);

    if (covers && (lacks_mark || find_needy(slabs, covered.first) < covered.end)) {
        for (size_t i = covered.first; interval.is_sure && join->needed != FLOW_EVERY_MATCH &&
                                       (i = find_needy(slabs, i)) < covered.end;
             i++)
            slabs[i].next_needy += ++slabs[i].covered == most_matches(join->needed);
        return send(self, self->slab_count, entry);
    }
    for (size_t i = touched.first; (i = lacks_mark ? i : find_needy(slabs, i)) < touched.end; i++)
        if (send(self, i, entry) < 0)
            return -1;
    return 0;
}

/* Looking the chunks up. */

static int look_up(void *context, tbox_buffer_t *block)
{
    sweep_t *self = context;
    for (const char *at = block->data; at < block->data + block->size;) {
        const probe_t probe = take_probe(&at);
        if (flow_prober_add(self->prober, probe.entry, probe.state & FOUND) < 0)
            return -1;
    }
    return flow_prober_run(self->prober);
}

/* A probe that has its matches stays only if it may yet mark others. */
static int look_up_and_retire(void *context, tbox_buffer_t *block)
{
    sweep_t *self = context;
    const join_t *join = &self->join;
    if (look_up(self, block) < 0)
        return -1;
    const char *at = block->data, *const end = at + block->size;
    bool is_changed = false;
    block->size = 0;
    for (const unsigned char *found = self->prober->found; at < end; found++) {
        const char *start = at;
        const unsigned char state = take_probe(&at).state;
        const bool is_needy = *found < most_matches(join->needed);
        is_changed |= *found != (state & FOUND);
        self->is_needed |= is_needy;
        if (!is_needy && !join->marks_all)
            continue;
        char *to = memmove(block->data + block->size, start, (size_t)(at - start));
        *to = (char)((state & IS_POINT) | *found);
        block->size += (size_t)(at - start);
    }
    return is_changed;
}

static int look_up_in_slab(sweep_t *self, slab_t *slab)
{
    self->is_needed = false;
    const int status =
        flow_block_file_visit(&self->probes, &slab->extent, look_up_and_retire, self);
    slab->is_content = !self->is_needed;
    slab->has_met_chunk = true;
    return status;
}

static span_t slabs_touched_by(sweep_t *self, tbox_slice_t key, const char *record)
{
    const interval_t interval = flow_record_interval(&self->maker, record);
    return find_touched(self, (point_t){key, interval.start}, (point_t){key, interval.end});
}

/* Slabs that need nothing are still tried for a record that lacks its mark, until it has it. */
static int mark_chunk(sweep_t *self)
{
    const tbox_table_t *table = &self->prober->index.entries.table;
    for (const tbox_entry_t *entry = NULL; (entry = tbox_table_next(table, entry)) != NULL;) {
        const char *record = value_record(tbox_entry_value(entry));
        const span_t span = slabs_touched_by(self, tbox_entry_key(entry), record);
        for (size_t i = span.first; i < span.end && !is_marked(&self->join, self->marks, record);
             i++)
            if (!self->slabs[i].has_met_chunk && look_up_in_slab(self, &self->slabs[i]) < 0)
                return -1;
    }
    return 0;
}

static int look_up_wide(sweep_t *self)
{
    if (self->long_probes_have_turn)
        return flow_look_up_bundles(self);
    int64_t touching = 0;
    for (slab_t *slab = self->slabs; slab < self->slabs + self->slab_count; slab++) {
        touching += slab->wide_delta;
        slab->wide_delta = 0;
        slab->has_met_chunk = false;
        if (touching > 0 && !slab->is_content && look_up_in_slab(self, slab) < 0)
            return -1;
    }
    return self->join.marks_all ? mark_chunk(self) : 0;
}

static int end_chunk(sweep_t *self)
{
    index_t *index = &self->prober->index;
    if (index->entries.count == 0)
        return 0;
    if (flow_index_build(index, 1) < 0 ||
        (self->target == self->slab_count
             ? look_up_wide(self)
             : flow_block_file_visit(&self->probes, &self->slabs[self->target].extent, look_up,
                                     self)) < 0)
        return -1;
    flow_index_clear(index);
    return 0;
}

static int add_to_chunk(void *context, spilled_entry_t entry)
{
    sweep_t *self = context;
    if (self->long_probes_have_turn && !self->is_needed && !self->join.marks_all)
        return 0;
    entries_t *entries = &self->prober->index.entries;
    const size_t size = 2 * sizeof(uint64_t) + entry.rest.size;
    char *to = flow_entries_append(entries, tbox_entry_span(entry.key.size, size));
    if (to == NULL)
        return -1;
    to = tbox_entry_make(to, entry.key, size);
    tbox_store_word(to, 0);
    to += sizeof(uint64_t);
    tbox_padded_copy(to, entry.rest.data, entry.rest.size);
    tbox_store_word(to + entry.rest.size, entry.word);
    entries->count++;
    if (self->long_probes_have_turn) {
        if (flow_touch_bundles(self, entry.key, to) < 0)
            return -1;
    } else if (self->target == self->slab_count) {
        const span_t touched = slabs_touched_by(self, entry.key, to);
        self->slabs[touched.first].wide_delta++;
        self->slabs[touched.end].wide_delta--;
    }
    return prober_cost(self->prober) < self->memory ? 0 : end_chunk(self);
}

static int match_slabs(sweep_t *self)
{
    if (start_sorting(self) < 0 || visit_side(self, send_record) < 0 || finish_sorting(self) < 0)
        return -1;
    tbox_slice_t key, payload;
    int status;
    while ((status = tbox_sorter_next(self->feed.sorter, &key, &payload)) > 0) {
        const size_t slab = __builtin_bswap64(tbox_load_word(key.data)) >> 32;
        if (slab != self->target && end_chunk(self) < 0)
            return -1;
        self->target = slab;
        if (add_to_chunk(self, take_spilled(&payload.data)) < 0)
            return -1;
    }
    free_sorter(self);
    return status < 0 ? -1 : end_chunk(self);
}

static int match_long_probes(sweep_t *self)
{
    if (self->bundle_count == 0)
        return 0;
    self->target = self->slab_count;
    self->is_needed = self->long_probes_have_turn = true;
    return visit_side(self, add_to_chunk) < 0 ? -1 : end_chunk(self);
}

static int sweep(sweep_t *self)
{
    self->prober->index.has_ordinals = true;
    flow_interval_maker_init(&self->maker, &self->join);
    if (flow_make_slabs(self) < 0 ||
        (self->slab_count > 0 && (match_slabs(self) < 0 || match_long_probes(self) < 0)))
        return -1;
    return tbox_feed_flush(&self->prober->feed);
}

int flow_match_in_slabs(const join_t *join, const partition_list_t *list, uint64_t marks[],
                        tbox_sorter_t *candidates, size_t memory)
{
    sweep_t self = {join,
                    *join,
                    list,
                    marks,
                    tbox_max(memory / 2, LEAST_CHUNK_COST),
                    .probes.step = join->step,
                    .long_probes.step = join->step};
    if (seeks_nearest(&join->plan))
        self.join.plan.search = FLOW_NO_SEARCH;
    if (join->needed == FLOW_LAST_MATCH)
        self.join.needed = FLOW_FIRST_MATCH;
    if (join->listed == FLOW_LAST_MATCH)
        self.join.listed = FLOW_FIRST_MATCH;
    self.prober = flow_prober_new(&self.join, marks, candidates, 0);
    const int status = self.prober != NULL ? sweep(&self) : -1;
    flow_prober_free(self.prober);
    free_sorter(&self);
    flow_seen_free(&self.seen);
    flow_block_file_free(&self.probes);
    flow_block_file_free(&self.long_probes);
    tbox_buffer_free(&self.key);
    tbox_buffer_free(&self.bytes);
    tbox_buffer_free(&self.record);
    tbox_arena_free(&self.arena);
    for (size_t i = 0; i < self.bundle_count; i++) {
        tbox_buffer_free(&self.bundles[i].reach_bytes);
        tbox_buffer_free(&self.bundles[i].earliest_bytes);
    }
    free(self.bundles);
    free(self.bundle_limits);
    free(self.slabs);
    free(self.slab_limits);
    return status;
}
