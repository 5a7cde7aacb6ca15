/* Grouping records that come in any order, in bounded memory. What comes out is partial groups in
 * key order, so that those of one key are side by side.
 *
 *     new -> add, on any threads... -> finish -> next... -> free */
#ifndef FLOW_TABLES_H
#define FLOW_TABLES_H

#include "aggregation.h"

typedef struct flow_tables flow_tables_t;

flow_tables_t *flow_tables_new(flow_step_t *step, const flow_aggregation_t *aggregation,
                               size_t memory);

/* Adds the frame's records. `records` has their arguments and their sequence. */
int flow_tables_add(flow_tables_t *tables, const flow_work_t *work, const dfile_keys_t *keys,
                    flow_additions_t records);

int flow_tables_finish(flow_tables_t *tables);

/* As flow_sorter_next. flow_tables_take reads one of the block's partial groups, and returns where
 * the next starts. */
int flow_tables_next(flow_tables_t *tables, tbox_buffer_t *block, size_t *count);
const char *flow_tables_take(const flow_aggregation_t *aggregation, const char *at,
                             flow_group_t *partial);

void flow_tables_free(flow_tables_t *tables);

#endif
