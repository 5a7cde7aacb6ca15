/* Searching the join records of one key by their bounds: as-of, longest-prefix and ranges. Values
 * and bounds are encoded as keys, so they compare as bytes. Many threads may search at once. */
#ifndef FLOW_JOIN_BOUNDS_H
#define FLOW_JOIN_BOUNDS_H

#include "binding.h"
#include "matches.h"

typedef struct bounds bounds_t;

/* About the most that they take for each record, while they are being made. */
enum { BOUNDS_BYTES = 128 };

/* Arranges `count` records, at least one. They must stay where they are; the list need not. */
const bounds_t *flow_bounds_new(const join_t *join, const char *const records[], size_t count,
                                tbox_arena_t *arena);

/* Takes `count` values, from position `first` on, each with bounds of its own, or NULL. Finds how
 * many of its low bounds each has reached, which the two functions below start from. */
void flow_bounds_search(const bounds_t *const bounds[], size_t count, const dfile_keys_t *values,
                        size_t first, size_t reached[]);

/* For as-of and longest-prefix: finds the matches of them all. */
void flow_bounds_nearest(const join_t *join, const bounds_t *const bounds[], size_t count,
                         const dfile_keys_t *values, size_t first, const size_t reached[],
                         matches_t matches[]);

/* For between and during: adds the records whose range has the value, in the join side's order. */
int flow_bounds_covering(const join_t *join, const bounds_t *bounds, tbox_slice_t value,
                         size_t reached, records_t *records);

#endif
