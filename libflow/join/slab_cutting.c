/* Cutting a sweep's probes into slabs, and setting the long ones apart. */
#include "nearest.h"
#include "sweep.h"

enum {
    COST_OF_A_RECORD = 256,
    BLOCK_SIZE = 64 << 10,
    BUNDLE_BLOCK_SIZE = 4 << 10, /* a chunk may read one for a single probe */
};

/* Adds a probe, the `count`th, to the block that is being filled. */
static int add_to_block(sweep_t *self, block_file_t *file, size_t block_size, tbox_slice_t probe,
                        size_t count)
{
    if (tbox_buffer_add(&self->bytes, probe) < 0)
        return -1;
    return self->bytes.size < block_size && count % MOST_PROBES != 0
               ? 0
               : flow_block_file_add(file, &self->bytes);
}

static bool find_interval(sweep_t *self, spilled_entry_t probe, interval_t *interval)
{
    const join_t *join = &self->join;
    const size_t sought = join->tested_count;
    if (seeks_ranges(&join->plan))
        return sought_interval(join, probe_value(probe, sought),
                               probe_value(probe, sought + sought_count(&join->plan) - 1),
                               interval);
    tbox_slice_t text = {0};
    for (size_t i = 0; join->comparison != NULL && i < join->tested_count; i++)
        if (join->tested[i] == flow_compared_field(join->comparison))
            text = probe_value(probe, i);
    *interval = flow_compared_interval(&self->maker, text);
    return true;
}

static int sort_probe(void *context, spilled_entry_t probe)
{
    sweep_t *self = context;
    interval_t interval;
    if (!find_interval(self, probe, &interval))
        return 0;
    const bool is_point = self->join.plan.search != FLOW_OVERLAPS && interval.end.size > 0;
    tbox_buffer_t *key = &self->key, *bytes = &self->bytes;
    key->size = bytes->size = 0;
    if (tbox_buffer_add(key, probe.key) < 0 || tbox_buffer_add(key, interval.start) < 0 ||
        tbox_buffer_reserve(bytes, 1 + value_size(interval.end)) < 0)
        return -1;
    bytes->data[bytes->size++] = is_point ? IS_POINT : 0;
    if (!is_point)
        bytes->size = (size_t)(put_value(bytes->data + bytes->size, interval.end) - bytes->data);
    if (flow_add_spilled(bytes, probe) < 0)
        return -1;
    return tbox_feed_add(&self->feed, tbox_buffer_slice(key), tbox_buffer_slice(bytes));
}

/* The slab that is being filled. Its last start and its reach lie in the buffers. */
typedef struct {
    slab_t slab;
    limits_t limits;
    size_t count;
    tbox_buffer_t last, reach;
} filling_t;

static int add_to_slab(sweep_t *self, filling_t *filling, tbox_slice_t key, tbox_slice_t payload)
{
    limits_t *limits = &filling->limits;
    const probe_t probe = take_probe(&(const char *){payload.data});
    const point_t start = {probe.entry.key, tbox_slice_from(key, probe.entry.key.size)};
    const point_t end = {start.key, probe.state & IS_POINT ? start.value : probe.end};
    if (filling->count == 0) {
        filling->slab = (slab_t){.extent.start = self->probes.size};
        limits->first = start;
        if (flow_keep_point(self, &limits->first) < 0)
            return -1;
    }
    if (((filling->count++ == 0 || compare_points(end, limits->reach) > 0) &&
         flow_note_point(&limits->reach, &filling->reach, end) < 0) ||
        flow_note_point(&filling->slab.last, &filling->last, start) < 0)
        return -1;
    return add_to_block(self, &self->probes, BLOCK_SIZE, payload, filling->count);
}

static int end_slab(sweep_t *self, filling_t *filling)
{
    slab_t *slab = &filling->slab;
    if (flow_block_file_add(&self->probes, &self->bytes) < 0 ||
        flow_keep_point(self, &slab->last) < 0 ||
        flow_keep_point(self, &filling->limits.reach) < 0 ||
        TBOX_RESERVE(self->slabs, self->slab_capacity, self->slab_count + 2) < 0 ||
        TBOX_RESERVE(self->slab_limits, self->limits_capacity, self->slab_count + 1) < 0)
        return -1;
    slab->extent.end = self->probes.size;
    slab->next_needy = self->slab_count;
    self->slab_limits[self->slab_count] = filling->limits;
    self->slabs[self->slab_count++] = *slab;
    self->slabs[self->slab_count] = (slab_t){.next_needy = self->slab_count};
    filling->count = 0;
    return 0;
}

static int cut_slabs(sweep_t *self)
{
    filling_t filling = {0};
    tbox_slice_t key, payload;
    int status;
    self->bytes.size = 0;
    while ((status = tbox_sorter_next(self->feed.sorter, &key, &payload)) > 0 &&
           (status = add_to_slab(self, &filling, key, payload)) == 0 &&
           (filling.count < self->memory / COST_OF_A_RECORD ||
            (status = end_slab(self, &filling)) == 0))
        continue;
    if (status == 0 && filling.count > 0)
        status = end_slab(self, &filling);
    tbox_buffer_free(&filling.last);
    tbox_buffer_free(&filling.reach);
    return status;
}

/* A slab whose long probes are being moved to a bundle. */
typedef struct {
    sweep_t *sweep;
    point_t furthest; /* that a probe may reach, and stay */
    limits_t limits;  /* the bundle's */
    size_t count;
} bundling_t;

/* An open end sorts first, and the rest in reverse. */
static int sort_long_probe(bundling_t *bundling, probe_t probe, tbox_slice_t bytes)
{
    sweep_t *self = bundling->sweep;
    interval_t interval;
    if (bundling->count++ == 0 && find_interval(self, probe.entry, &interval)) {
        bundling->limits.first = (point_t){probe.entry.key, interval.start};
        if (flow_keep_point(self, &bundling->limits.first) < 0)
            return -1;
    }
    tbox_buffer_t *key = &self->key;
    key->size = 0;
    if (tbox_buffer_reserve(key, 1 + probe.end.size) < 0)
        return -1;
    key->data[key->size++] = (char)(probe.end.size > 0);
    for (size_t i = 0; i < probe.end.size; i++)
        key->data[key->size++] = (char)~probe.end.data[i];
    return tbox_feed_add(&self->feed, tbox_buffer_slice(key), bytes);
}

static int move_long_probes(void *context, tbox_buffer_t *block)
{
    bundling_t *bundling = context;
    const char *at = block->data, *const end = at + block->size;
    block->size = 0;
    while (at < end) {
        const char *start = at;
        const probe_t probe = take_probe(&at);
        const tbox_slice_t bytes = {start, (size_t)(at - start)};
        if (probe.state & IS_POINT ||
            compare_points((point_t){probe.entry.key, probe.end}, bundling->furthest) <= 0) {
            memmove(block->data + block->size, bytes.data, bytes.size);
            block->size += bytes.size;
        } else if (sort_long_probe(bundling, probe, bytes) < 0) {
            return -1;
        }
    }
    return 1;
}

static int write_bundle(sweep_t *self)
{
    tbox_slice_t key, probe;
    int status;
    for (size_t count = 1; (status = tbox_sorter_next(self->feed.sorter, &key, &probe)) > 0;
         count++)
        if (add_to_block(self, &self->long_probes, BUNDLE_BLOCK_SIZE, probe, count) < 0)
            return -1;
    free_sorter(self);
    return status < 0 ? -1 : flow_block_file_add(&self->long_probes, &self->bytes);
}

static int make_bundle(sweep_t *self, size_t slab)
{
    const point_t reach = self->slab_limits[slab].reach;
    const probe_place_t start = {self->long_probes.size, 0};
    const size_t index = self->bundle_count;
    bundling_t bundling = {self, self->slabs[slab + 1].last, .limits.reach = reach};
    if (index > 0 && compare_points(self->bundle_limits[index - 1].reach, reach) > 0)
        bundling.limits.reach = self->bundle_limits[index - 1].reach;
    if (start_sorting(self) < 0 ||
        flow_block_file_visit(&self->probes, &self->slabs[slab].extent, move_long_probes,
                              &bundling) < 0 ||
        finish_sorting(self) < 0 || write_bundle(self) < 0)
        return -1;
    self->slab_limits[slab].reach = bundling.furthest;
    self->bundle_limits[index] = bundling.limits;
    self->bundles[self->bundle_count++] =
        (bundle_t){start, {self->long_probes.size, 0}, start, .reach = reach};
    return 0;
}

int flow_make_slabs(sweep_t *self)
{
    if (start_sorting(self) < 0 ||
        (seeks_nearest(&self->original->plan)
             ? flow_find_nearest(self->original, self->list, self->memory, sort_probe, self)
             : flow_partitions_visit(self->list, INPUT, false, sort_probe, self)) < 0 ||
        finish_sorting(self) < 0 || cut_slabs(self) < 0)
        return -1;
    free_sorter(self);
    if ((self->bundles = tbox_new(self->slab_count, sizeof *self->bundles)) == NULL ||
        (self->bundle_limits = tbox_new(self->slab_count, sizeof *self->bundle_limits)) == NULL)
        return -1;
    for (size_t i = 0; i + 1 < self->slab_count; i++)
        if (compare_points(self->slab_limits[i].reach, self->slabs[i + 1].last) > 0 &&
            make_bundle(self, i) < 0)
            return -1;
    return 0;
}
