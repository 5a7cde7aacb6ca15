/* A pivot's columns: the values of its field, each of which becomes a field of the output. */
#ifndef FLOW_COLUMNS_H
#define FLOW_COLUMNS_H

#include "flow/step.h"
#include "tbox/table.h"

typedef struct {
    flow_run_t *run;
    const dfile_key_t *key; /* its one part is the field */
    tbox_table_t table;
    tbox_buffer_t spellings;
} flow_columns_t;

/* It has none yet, and lasts as long as the run. */
flow_columns_t *flow_columns_new(flow_run_t *run, const dfile_key_t *key);

/* Adds the words as columns, in order, and returns a stream in which any other value is a fault. */
flow_stream_t *flow_columns_list(flow_columns_t *columns, flow_stream_t *input,
                                 const sexpr_t words[], size_t count);

/* Adds a value, given with its encoded key; of equal ones, the earliest arrival names the column.
 * Returns 1 if it is new, 0 if not, or -1. */
int flow_columns_note(flow_columns_t *columns, tbox_slice_t key, tbox_slice_t spelling,
                      uint64_t arrival);

/* Puts the columns in the keys' order, once all are there. */
int flow_columns_sort(flow_columns_t *columns);

/* Appends a field of this type for each. */
int flow_columns_lay_out(const flow_columns_t *columns, dfile_layout_t *layout, dfile_type_t type);

/* The number of each key's column, or TBOX_ABSENT, on the frame's stack; or NULL. */
size_t *flow_columns_find(const flow_columns_t *columns, const dfile_frame_t *frame,
                          const dfile_keys_t *keys);

#endif
