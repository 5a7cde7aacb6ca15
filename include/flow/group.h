/* The group step, for a plan that is not made from a flow's text. */
#ifndef FLOW_GROUP_H
#define FLOW_GROUP_H

#include "flow/step.h"
#include "tbox/style.h"

typedef enum {
    FLOW_COUNT, /* of the records; it has no field */
    FLOW_SUM,
    FLOW_AVERAGE,
    FLOW_MIN, /* by bytes, unless the field's type is a number */
    FLOW_MAX,
    FLOW_NUMERIC_MIN,
    FLOW_NUMERIC_MAX,
    FLOW_EARLIEST,
    FLOW_LATEST,
} flow_total_kind_t;

/* One result for each group. What it points to must outlive the run. */
typedef struct {
    flow_total_kind_t kind;
    size_t field;
    const char *name;
    const tbox_style_t *style; /* an average has one, and a sum may */
} flow_total_t;

/* A record for each key, in key order: the key's fields, and then the totals. Those that are text
 * spell their numbers with `point`. */
flow_stream_t *flow_group_totals(flow_stream_t *input, const dfile_key_t *key,
                                 const flow_total_t totals[], size_t count, char point);

#endif
