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

/* The same by the codes of the key's fields, with `keys` for its own use. Returns 1; 0, having
 * added none, if those will not serve; or -1. */
int flow_tables_add_coded(flow_tables_t *tables, const flow_work_t *work, dfile_keys_t *keys,
                          flow_additions_t records);

int flow_tables_finish(flow_tables_t *tables);

/* As tbox_sorter_take_block. */
int flow_tables_next(flow_tables_t *tables, tbox_buffer_t *block, size_t *count);

/* Takes the first partial group off such a block, and copies its state to aligned, padded room. Its
 * heap is NULL if it has none. */
static inline flow_group_t flow_take_partial(tbox_slice_t *block, size_t state_size, char *state)
{
    tbox_slice_t key, payload;
    tbox_take_pair(block, &key, &payload);
    tbox_padded_copy(state, payload.data, state_size);
    return (flow_group_t){key, state, payload.size > state_size ? payload.data + state_size : NULL,
                          NULL};
}

void flow_tables_free(flow_tables_t *tables);

#endif
