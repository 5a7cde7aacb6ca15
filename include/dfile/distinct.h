/* The different values in a frame, as their codes tell them apart. Work that depends on some fields
 * alone can then be done for one record of each value, and its result spread to the others. */
#ifndef DFILE_DISTINCT_H
#define DFILE_DISTINCT_H

#include "dfile/key.h"

/* Makes one code of those of these parts' fields. Returns 1; 0 if one has no codes, or the bound
 * would be above `most`; or -1. */
int dfile_combine_codes(const dfile_frame_t *frame, const dfile_key_part_t parts[],
                        size_t part_count, size_t most, dfile_codes_t *codes);

typedef struct {
    dfile_frame_t frame; /* with only the first row of each value selected */
    dfile_codes_t codes; /* by row: the position of its value in that frame */
} dfile_distinct_t;

/* Returns as the first does, where there are too many values to gain by it. */
int dfile_find_distinct(const dfile_frame_t *frame, const dfile_key_part_t parts[],
                        size_t part_count, dfile_distinct_t *distinct);

/* As dfile_key_encode_frame, for a copy of a frame that has only some of its rows selected. Returns
 * 1; 0 if any is refused, and then others that have its value must be too; or -1. */
int dfile_key_encode_some(const dfile_key_t *key, dfile_frame_t *some, dfile_keys_t *keys);

#endif
