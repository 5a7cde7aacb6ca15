/* The long probes of one slab are a *bundle*, in which those that end last come first. They all
 * start in that slab, so a join record that ends after it overlaps just some first ones: those that
 * reach its start. A chunk therefore reads no more of a bundle than it has matches for.
 *
 *     slabs      |  0  |  1  |  2  |  3  |
 *     bundle 0      -------------------
 *                 -----------------
 *                    -----------               is not read for this record:
 *                                 ---
 *
 * The probes that have all that they need are the first ones too, and later chunks start after
 * them. They are read again only for a record that lacks its mark, until it has it. */
#include "long_probes.h"

/* The bundles that a record may overlap. It is sure to overlap a probe of the first. */
static span_t find_bundles(sweep_t *self, tbox_slice_t key, const char *record, point_t *start)
{
    const interval_t interval = flow_record_interval(&self->maker, record);
    const point_t end = {key, interval.end};
    *start = (point_t){key, interval.start};
    if (seeks_ranges(&self->join.plan) && ends_before(self, end, *start))
        return (span_t){0};
    return flow_find_touched(self, self->bundle_limits, self->bundle_count, *start, end);
}

static bool starts_earlier(point_t start, const bundle_t *bundle)
{
    return !bundle->is_touched || compare_points(start, bundle->earliest) < 0;
}

/* Only the last bundle is told, and flow_look_up_bundles passes it on to those before. */
int flow_touch_bundles(sweep_t *self, tbox_slice_t key, const char *record)
{
    point_t start;
    const span_t span = find_bundles(self, key, record, &start);
    if (span.first == span.end)
        return 0;
    bundle_t *bundle = &self->bundles[span.end - 1];
    if (!starts_earlier(start, bundle))
        return 0;
    bundle->is_touched = true;
    return flow_note_point(&bundle->earliest, &bundle->earliest_bytes, start);
}

static bool is_same_place(probe_place_t a, probe_place_t b)
{
    return a.block == b.block && a.offset == b.offset;
}

/* The place of a probe in the block that has been read, or of the one after its last. */
static probe_place_t place_of(const block_file_t *file, uint64_t block, const char *probe)
{
    const size_t offset = (size_t)(probe - file->block.data);
    return offset < file->block.size ? (probe_place_t){block, offset}
                                     : (probe_place_t){block + flow_block_span(&file->block), 0};
}

static point_t end_of(probe_t probe)
{
    return (point_t){probe.entry.key, probe.end};
}

/* Writes down what the probes from `place` on have found, and moves it past them. */
static int note_matches(sweep_t *self, bundle_t *bundle, probe_place_t *place, size_t count)
{
    block_file_t *file = &self->long_probes;
    const uint64_t block = place->block;
    bool is_changed = false;
    const char *at = file->block.data + place->offset;
    for (size_t i = 0; i < count; i++) {
        const unsigned char found = self->prober->found[i];
        char *const state = &file->block.data[place->offset];
        const bool is_first_needy = is_same_place(*place, bundle->needy);
        is_changed |= take_probe(&at).state != found;
        *state = (char)found;
        *place = place_of(file, block, at);
        if (is_first_needy && found >= most_matches(self->join.needed))
            bundle->needy = *place;
    }
    return is_changed ? flow_block_file_rewrite(file, block) : 0;
}

/* Looks up the probes of one block that reach `start`, from `place` up to `end`, and moves it past
 * them. Returns 1 if there may be more, 0 or -1. */
static int look_up_some(sweep_t *self, bundle_t *bundle, probe_place_t *place, probe_place_t end,
                        point_t start)
{
    block_file_t *file = &self->long_probes;
    if (is_same_place(*place, end))
        return 0;
    if (flow_block_file_read(file, place->block) < 0)
        return -1;
    const char *at = file->block.data + place->offset;
    const char *const stop =
        file->block.data + (place->block == end.block ? end.offset : file->block.size);
    size_t count = 0;
    for (; at < stop; count++) {
        const probe_t probe = take_probe(&at);
        if (compare_points(end_of(probe), start) < 0)
            break;
        if (flow_prober_add(self->prober, probe.entry, probe.state) < 0)
            return -1;
    }
    if (flow_prober_run(self->prober) < 0 || note_matches(self, bundle, place, count) < 0)
        return -1;
    return count > 0 && place->offset == 0;
}

static int look_up_needy(sweep_t *self, bundle_t *bundle, point_t start)
{
    block_file_t *file = &self->long_probes;
    int status;
    probe_place_t place = bundle->needy;
    while ((status = look_up_some(self, bundle, &place, bundle->end, start)) > 0)
        continue;
    if (status < 0 || is_same_place(bundle->needy, bundle->end))
        return status;
    if (flow_block_file_read(file, bundle->needy.block) < 0)
        return -1;
    const char *longest = file->block.data + bundle->needy.offset;
    return flow_note_point(&bundle->reach, &bundle->reach_bytes, end_of(take_probe(&longest)));
}

static int mark_record(sweep_t *self, tbox_slice_t key, const char *record)
{
    point_t start;
    span_t span = find_bundles(self, key, record, &start);
    while (span.first < span.end && !is_marked(&self->join, self->marks, record)) {
        bundle_t *bundle = &self->bundles[span.first];
        const int status = look_up_some(self, bundle, &bundle->unmet, bundle->unmet_end, start);
        if (status < 0)
            return -1;
        span.first += status == 0;
    }
    return 0;
}

int flow_look_up_bundles(sweep_t *self)
{
    const point_t *earliest = NULL;
    self->is_needed = false;
    for (size_t i = self->bundle_count; i-- > 0;) {
        bundle_t *bundle = &self->bundles[i];
        if (bundle->is_touched && (earliest == NULL || !starts_earlier(*earliest, bundle)))
            earliest = &bundle->earliest;
        bundle->is_touched = false;
        bundle->unmet = bundle->start;
        bundle->unmet_end = bundle->needy;
        if (is_same_place(bundle->needy, bundle->end))
            continue;
        if (earliest != NULL && compare_points(bundle->reach, *earliest) >= 0 &&
            look_up_needy(self, bundle, *earliest) < 0)
            return -1;
        self->is_needed |= !is_same_place(bundle->needy, bundle->end);
    }

    const tbox_table_t *table = &self->prober->index.entries.table;
    for (const tbox_entry_t *entry = NULL;
         self->join.marks_all && (entry = tbox_table_next(table, entry)) != NULL;)
        if (mark_record(self, tbox_entry_key(entry), value_record(tbox_entry_value(entry))) < 0)
            return -1;
    return 0;
}
