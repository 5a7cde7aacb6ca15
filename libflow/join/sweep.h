/* The state of the sweep that slabs.c describes. */
#ifndef FLOW_JOIN_SWEEP_H
#define FLOW_JOIN_SWEEP_H

#include "block_file.h"
#include "flow/spill.h"
#include "groups.h"
#include "intervals.h"
#include "prober.h"

/* In a file, a probe is a byte of these, its end unless it is a point, and its entry. */
enum { FOUND = 3, IS_POINT = 4 };

typedef struct {
    tbox_slice_t key, value; /* a value of no bytes is above all others */
} point_t;

/* No probe of a slab, or of a bundle, starts before `first`; and none of it or of those before ends
 * after `reach`. */
typedef struct {
    point_t first, reach;
} limits_t;

/* The slabs, or the bundles, from `first` up to `end`. */
typedef struct {
    size_t first, end;
} span_t;

typedef struct {
    point_t last; /* the start of its last probe */
    extent_t extent;
    size_t covered;     /* by so many records that are sure to match */
    size_t next_needy;  /* no slab from this one up to that needs more matches */
    int64_t wide_delta; /* how many more of the chunk's wide records touch it than the one before */
    bool is_content;    /* a wide chunk has left none of its probes in need */
    bool has_met_chunk;
} slab_t;

typedef struct {
    uint64_t block;
    size_t offset; /* in that block */
} probe_place_t;

/* See long_probes.c. */
typedef struct {
    probe_place_t start, end;
    probe_place_t needy;            /* its first probe that lacks matches */
    point_t reach;                  /* the end of that one */
    probe_place_t unmet, unmet_end; /* the probes before it that have not met the chunk */
    bool is_touched;
    point_t earliest; /* the least start of the chunk's records that touch no later bundle */
    tbox_buffer_t reach_bytes, earliest_bytes;
} bundle_t;

typedef struct {
    const join_t *original;
    join_t join; /* as it is once the records are reversed, and the nearest bounds found */
    const partition_list_t *list;
    uint64_t *marks;
    size_t memory; /* for each sorter, and for a chunk */
    interval_maker_t maker;
    tbox_feed_t feed;
    tbox_buffer_t key, bytes;

    slab_t *slabs;
    bundle_t *bundles;
    limits_t *slab_limits, *bundle_limits;
    size_t slab_count, slab_capacity, limits_capacity, bundle_count;
    tbox_arena_t arena;
    block_file_t probes, long_probes;

    uint64_t ordinal;     /* of the next join record */
    tbox_buffer_t record; /* a copy of it, which is aligned */
    entry_visitor_t *visit_side;
    seen_t seen;

    prober_t *prober;
    size_t target; /* of the chunk: a slab; or `slab_count` if it is wide or long */
    bool long_probes_have_turn;
    bool is_needed; /* some probe of the last visit lacks matches */
} sweep_t;

static inline int compare_points(point_t a, point_t b)
{
    const int order = tbox_padded_compare(a.key, b.key);
    return order != 0 ? order : compare_ends(a.value, b.value);
}

static inline bool ends_before(const sweep_t *self, point_t end, point_t start)
{
    return compare_points(end, start) < self->join.excludes_ends;
}

/* Each copies a point: the first for as long as the sweep lasts, and the second to the buffer. */
int flow_keep_point(sweep_t *self, point_t *point);
int flow_note_point(point_t *kept, tbox_buffer_t *buffer, point_t point);

static inline int start_sorting(sweep_t *self)
{
    self->feed = (tbox_feed_t){.sorter = flow_sorter_new(self->join.step, self->memory)};
    return self->feed.sorter != NULL ? 0 : -1;
}

static inline int finish_sorting(sweep_t *self)
{
    return tbox_feed_flush(&self->feed) < 0 ? -1
                                            : tbox_sorter_finish(self->feed.sorter, TBOX_BY_PAIR);
}

static inline void free_sorter(sweep_t *self)
{
    tbox_sorter_t *sorter = self->feed.sorter;
    if (sorter != NULL) {
        (void)tbox_feed_end(&self->feed, -1); /* it has been flushed, or the run has failed */
        flow_sorter_free(self->join.step, sorter);
    }
    self->feed = (tbox_feed_t){0};
}

typedef struct {
    unsigned char state;
    tbox_slice_t end;
    spilled_entry_t entry;
} probe_t;

static inline probe_t take_probe(const char **at)
{
    probe_t probe = {.state = (unsigned char)*(*at)++};
    if (!(probe.state & IS_POINT))
        probe.end = take_value(at);
    probe.entry = take_spilled(at);
    return probe;
}

/* Sorts the probes, and cuts them into slabs and bundles. */
int flow_make_slabs(sweep_t *self);

/* Those whose limits an interval touches. */
span_t flow_find_touched(const sweep_t *self, const limits_t limits[], size_t count, point_t start,
                         point_t end);

#endif
