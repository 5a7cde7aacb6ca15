/* An output that lists changes. Its records have the key's fields, a change's number and, if it is
 * `by_field`, a field's name and two values. A zeroed one takes nothing. */
#ifndef FLOW_COMPARE_CHANGE_LIST_H
#define FLOW_COMPARE_CHANGE_LIST_H

#include "flow/step.h"

typedef struct {
    const dfile_encoder_t *encoder;
    const dfile_key_t *key; /* of the new side */
    size_t field_count;
    dfile_builder_t builder;
} change_list_t;

typedef struct {
    tbox_slice_t name, original, subsequent;
} field_change_t;

int flow_change_list_open(change_list_t *list, flow_run_t *run, const flow_dfile_t *dfile,
                          const dfile_key_t *key, bool by_field);

/* `field` is NULL unless the list is by field. Flush while the cursor's batch is still good. */
int flow_change_list_add(change_list_t *list, const dfile_cursor_t *cursor, uint64_t number,
                         const field_change_t *field);
int flow_change_list_flush(change_list_t *list);

#endif
