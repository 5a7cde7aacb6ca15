/* The different values in a frame, as their codes tell them apart. Work that depends on some fields
 * alone can then be done for one record of each value, and its result spread to the others. */
#ifndef DFILE_DISTINCT_H
#define DFILE_DISTINCT_H

#include "dfile/key.h"

typedef struct {
    dfile_frame_t frame; /* with only the first row of each value selected */
    dfile_codes_t codes; /* by row: the position of its value in that frame */
} dfile_distinct_t;

/* For the fields of these parts. Returns 1; 0 if one has no codes, or there are too many values to
 * gain by it; or -1. */
int dfile_find_distinct(const dfile_frame_t *frame, const dfile_key_part_t parts[],
                        size_t part_count, dfile_distinct_t *distinct);

/* The same, and then encodes the keys of those first rows. It returns 0 too if any is refused. */
int dfile_key_encode_distinct(const dfile_key_t *key, const dfile_frame_t *frame,
                              dfile_distinct_t *distinct, dfile_keys_t *keys);

#endif
