/* The transform step changes values by rule, as dfile_transform(1) describes. */
#ifndef FLOW_TRANSFORM_H
#define FLOW_TRANSFORM_H

#include "flow/step.h"
#include "tbox/replace.h"

typedef enum { FLOW_REPLACE_WHOLE, FLOW_REPLACE_TEXT, FLOW_REPLACE_MATCHES } flow_rule_type_t;

/* What to look for in a value, and what to put in its place. Its text is padded. */
typedef struct {
    flow_rule_type_t type;
    size_t source, target; /* fields of the step's output */
    tbox_slice_t search, replacement;

    tbox_regex_t *regex; /* these are for matches */
    tbox_replacement_t parsed;
} flow_rule_t;

/* Applies the rules to each record in turn. The layout has the input's fields, and then those that
 * the rules add, each of which is a target before it is a source. All must last as long as the run.
 */
flow_stream_t *flow_transform(flow_stream_t *input, const flow_rule_t rules[], size_t count,
                              const dfile_layout_t *layout);

/* What one thread needs to apply a rule. It starts zeroed. */
typedef struct {
    tbox_matcher_t *matcher;
    tbox_buffer_t result;
} flow_rule_scratch_t;

/* Returns 1 if the rule matches, 0 if not, or -1. *value is padded; a match replaces it with
 * another that lasts until the scratch is next used. */
int flow_rule_apply(const flow_rule_t *rule, flow_rule_scratch_t *scratch, tbox_slice_t *value);
void flow_rule_release(const flow_rule_t *rule, flow_rule_scratch_t *scratch);

#endif
