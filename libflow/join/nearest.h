/* As-of and longest-prefix, for more join records than memory holds. One sort finds the bound that
 * each input record wants. With that bound put after each key, the join is one of equal keys. */
#ifndef FLOW_JOIN_NEAREST_H
#define FLOW_JOIN_NEAREST_H

#include "partitions.h"

/* Gives `visit` the entry of each input record in these partitions that has such a bound. */
int flow_find_nearest(const join_t *join, const partition_list_t *list, size_t memory,
                      entry_visitor_t *visit, void *context);

/* Puts a join record's bound after the key of its entry, which then lies in the buffer. */
int flow_append_bound(const join_t *join, spilled_entry_t *entry, tbox_buffer_t *key);

#endif
