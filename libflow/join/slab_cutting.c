/* Cutting a sweep's probes into slabs, and setting the long ones apart. */
#include "nearest.h"
#include "sweep.h"

enum { COST_OF_A_RECORD = 256, BLOCK_SIZE = 64 << 10 };

static int copy_point(point_t *point, char *to)
{
    if (to == NULL)
        return -1;
    tbox_padded_copy(to, point->key.data, point->key.size);
    if (point->value.size > 0)
        tbox_padded_copy(to + point->key.size, point->value.data, point->value.size);
    *point = (point_t){{to, point->key.size}, {to + point->key.size, point->value.size}};
    return 0;
}

static int keep_point(sweep_t *self, point_t *point)
{
    return copy_point(
        point, tbox_arena_new(&self->arena, point->key.size + point->value.size + TBOX_PADDING, 1));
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

/* The slab that is being filled. Its last two points lie in the buffers. */
typedef struct {
    slab_t slab;
    size_t count;
    tbox_buffer_t last, reach;
} filling_t;

static int note_point(point_t *kept, tbox_buffer_t *buffer, point_t point)
{
    *kept = point;
    if (tbox_buffer_reserve(buffer, point.key.size + point.value.size) < 0)
        return -1;
    return copy_point(kept, buffer->data);
}

static int add_to_slab(sweep_t *self, filling_t *filling, tbox_slice_t key, tbox_slice_t payload)
{
    slab_t *slab = &filling->slab;
    const probe_t probe = take_probe(&(const char *){payload.data});
    const point_t start = {probe.entry.key, tbox_slice_from(key, probe.entry.key.size)};
    const point_t end = {start.key, probe.state & IS_POINT ? start.value : probe.end};
    if (filling->count == 0) {
        *slab = (slab_t){start, .extent.start = self->probes.size};
        if (keep_point(self, &slab->first) < 0)
            return -1;
    }
    if (((filling->count++ == 0 || compare_points(end, slab->reach) > 0) &&
         note_point(&slab->reach, &filling->reach, end) < 0) ||
        note_point(&slab->last, &filling->last, start) < 0 ||
        tbox_buffer_add(&self->bytes, payload) < 0)
        return -1;
    return self->bytes.size < BLOCK_SIZE && filling->count % MOST_PROBES != 0
               ? 0
               : flow_block_file_add(&self->probes, &self->bytes);
}

static int end_slab(sweep_t *self, filling_t *filling)
{
    slab_t *slab = &filling->slab;
    if (flow_block_file_add(&self->probes, &self->bytes) < 0 || keep_point(self, &slab->last) < 0 ||
        keep_point(self, &slab->reach) < 0 ||
        TBOX_RESERVE(self->slabs, self->slab_capacity, self->slab_count + 2) < 0)
        return -1;
    slab->extent.end = self->probes.size;
    slab->next_needy = self->slab_count;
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

static int move_long_probes(void *context, tbox_buffer_t *block)
{
    sweep_t *self = context;
    const char *at = block->data, *const end = at + block->size;
    block->size = 0;
    while (at < end) {
        const char *start = at;
        const probe_t probe = take_probe(&at);
        const tbox_slice_t bytes = {start, (size_t)(at - start)};
        if (probe.state & IS_POINT ||
            compare_points((point_t){probe.entry.key, probe.end}, self->slab->reach) <= 0) {
            memmove(block->data + block->size, bytes.data, bytes.size);
            block->size += bytes.size;
        } else if (tbox_buffer_add(&self->bytes, bytes) < 0) {
            return -1;
        }
    }
    return flow_block_file_add(&self->long_probes, &self->bytes) < 0 ? -1 : 1;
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
    for (size_t i = 0; i + 1 < self->slab_count; i++) {
        slab_t *slab = &self->slabs[i];
        if (compare_points(slab->reach, slab[1].last) <= 0)
            continue;
        slab->reach = slab[1].last;
        self->slab = slab;
        if (flow_block_file_visit(&self->probes, &slab->extent, move_long_probes, self) < 0)
            return -1;
    }
    return 0;
}
