/* The group step, for the steps that are built on it. */
#ifndef FLOW_GROUP_GROUP_H
#define FLOW_GROUP_GROUP_H

#include "aggregation.h"

/* A record for each of the aggregation's groups, in key order. If the input has the records of each
 * key side by side, the groups stream through in its order. With no parts in the key there is one
 * group, even if there are no records. */
flow_stream_t *flow_group(flow_stream_t *input, const flow_aggregation_t *aggregation,
                          bool is_sorted);

/* Adds the formula for ( NAME X ), where X is over aggregates, keys and earlier names. */
int flow_group_formula(flow_aggregation_t *aggregation, const char *name, const sexpr_t *node);

/* The group's clause, with a name for each aggregate that has none; or NULL. */
const sexpr_t *flow_name_aggregates(const flow_stream_t *input, const sexpr_t *group);

#endif
