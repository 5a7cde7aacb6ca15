/* The profile step: what one pass over a stream shows of each field. */
#ifndef FLOW_PROFILE_H
#define FLOW_PROFILE_H

#include "flow/step.h"

enum { FLOW_COMMONEST_COUNT = 3 };

typedef struct {
    tbox_slice_t value;
    uint64_t count; /* 0 if there are no more */
} flow_common_value_t;

/* Empty values count in none of this. Of a long value only the start is given. */
typedef struct {
    uint64_t count;
    char type[64]; /* the narrowest that all would pass, as a layout has it: decimal 2 */
    bool is_text;
    bool is_ambiguous;        /* it is text only because its days cannot be told from its months */
    tbox_slice_t extremes[2]; /* the least and the greatest, in that type's order */

    /* Only if the values were tallied. */
    bool is_estimate; /* `distinct` is near the truth, and the counts may be below it */
    uint64_t distinct;
    flow_common_value_t commonest[FLOW_COMMONEST_COUNT];
} flow_field_profile_t;

typedef struct {
    const dfile_layout_t *layout;
    uint64_t record_count;
    flow_field_profile_t *fields;
} flow_profile_t;

/* Returns a profile that is the run's, and is complete once that is executed; or NULL. The values
 * are tallied in so much memory, unless it is 0. */
const flow_profile_t *flow_profile(flow_stream_t *input, size_t tally_memory);

#endif
