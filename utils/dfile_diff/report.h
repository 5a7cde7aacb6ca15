/* The outputs of a comparison. Each is optional: one that was not opened takes nothing. */
#ifndef REPORT_H
#define REPORT_H

#include "front.h"

/* An output of whole records. */
typedef struct {
    dfile_writer_t *writer;
    const dfile_encoder_t *encoder;
    uint64_t count;
} selection_t;

void selection_open(selection_t *selection, const char *name, const dfile_layout_t *layout);

/* An output about changes. Its records have the key's fields, a change's number and, if it is
 * `by_field`, a field's name and two values. */
typedef struct {
    const dfile_encoder_t *encoder;
    const dfile_key_t *key; /* of the new dfile */
    size_t field_count;
    dfile_builder_t builder;
} changes_t;

typedef struct {
    tbox_slice_t name, original, subsequent;
} field_change_t;

void changes_open(changes_t *changes, const char *name, const dfile_key_t *key, bool by_field);

/* `field` is NULL unless the output is by field. Flush while the cursor's batch is still good. */
void changes_add(changes_t *changes, const dfile_cursor_t *cursor, uint64_t number,
                 const field_change_t *field);
void changes_flush(changes_t *changes);

#endif
