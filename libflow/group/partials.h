/* A *partial group* is the state of some of a group's records. In a sorter, its payload is that
 * state and then its own heap. */
#ifndef FLOW_PARTIALS_H
#define FLOW_PARTIALS_H

#include "aggregation.h"
#include "tbox/table.h"

/* Sends each of a table's states, which share the heap. */
int flow_send_states(const flow_aggregation_t *aggregation, tbox_sorter_t *sorter,
                     const tbox_table_t *states, const tbox_buffer_t *heap, unsigned worker);

/* Sends each record as a partial group of its own. */
int flow_send_records(const flow_aggregation_t *aggregation, tbox_sorter_t *sorter,
                      const flow_work_t *work, const dfile_keys_t *keys, flow_additions_t records);

#endif
