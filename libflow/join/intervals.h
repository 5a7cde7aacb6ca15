/* Both sides' records as intervals, such that only those that overlap can match.
 *
 * For between, during and overlaps these are the search's own. Otherwise they come from a `match`
 * that starts by comparing a field of the input with a copied one. Under ( > $x $y ), an input
 * record is the point x, and a join record is all that lies above y. The condition is still tested,
 * so a value that is in any way unusual simply gets an interval that overlaps every other. */
#ifndef FLOW_JOIN_INTERVALS_H
#define FLOW_JOIN_INTERVALS_H

#include "binding.h"
#include "dfile/value.h"

/* The ends are padded, and compare as bytes. */
typedef struct {
    tbox_slice_t start, end; /* an end of no bytes is open */
    bool is_sure;            /* of a join record: an input record that lies in it is a match */
} interval_t;

/* Whether a join record that ends so overlaps an input record that starts so, if it starts in time.
 */
static inline bool ends_late_enough(const join_t *join, tbox_slice_t end, tbox_slice_t start)
{
    return end.size == 0 || tbox_padded_compare(end, start) >= join->excludes_ends;
}

static inline int compare_ends(tbox_slice_t a, tbox_slice_t b)
{
    return a.size == 0 || b.size == 0 ? (a.size == 0) - (b.size == 0) : tbox_padded_compare(a, b);
}

/* The first bytes of an end, which order as it does where they differ. */
static inline uint64_t head_of_end(tbox_slice_t end)
{
    return end.size > 0 ? tbox_padded_head(end) : UINT64_MAX;
}

/* An encoded value that is empty. */
static inline bool is_empty_value(tbox_slice_t encoded)
{
    return encoded.size == 1 && encoded.data[0] == 0;
}

/* Of an input record, from the encoded values of a search for ranges. Returns false if it can match
 * nothing. */
static inline bool sought_interval(const join_t *join, tbox_slice_t from, tbox_slice_t until,
                                   interval_t *interval)
{
    if (join->plan.search != FLOW_OVERLAPS) {
        *interval = (interval_t){from, from, false};
        return !is_empty_value(from);
    }
    *interval = (interval_t){from, is_empty_value(until) ? (tbox_slice_t){0} : until, false};
    return compare_ends(interval->end, from) > 0;
}

/* Sets the join's `comparison`, if its condition starts with one that will serve. */
int flow_find_comparison(join_t *join);

/* For each frame of the join side, before any interval is made. The first of its values settles
 * whether the comparison is of numbers, dates, times or text. */
int flow_settle_comparison(const join_t *join, dfile_frame_t *frame);

/* The input's field that is compared. */
size_t flow_compared_field(const comparison_t *comparison);

enum { LONGEST_COMPARED = 200 };

/* For one thread. It may not be moved, and an interval lasts until it makes another. */
typedef struct {
    const join_t *join;
    dfile_frame_t frame;                 /* tentative, so reading a value leaves no trace */
    dfile_interpreter_t interpreters[3]; /* of the two bounds, and of the input's field */
    char ends[2][LONGEST_COMPARED + 3 + TBOX_PADDING];
} interval_maker_t;

void flow_interval_maker_init(interval_maker_t *maker, const join_t *join);
interval_t flow_record_interval(interval_maker_t *maker, const char *record);

/* Of an input record, if the join does not search for ranges. The text is that of the compared
 * field, if there is one. */
interval_t flow_compared_interval(interval_maker_t *maker, tbox_slice_t text);

#endif
