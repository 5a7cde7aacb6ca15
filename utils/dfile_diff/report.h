/* The outputs of a comparison. Each is optional: one that was not opened takes nothing.
 *
 * They refer to the records of the current batches, so flush them before moving on from either. */
#ifndef REPORT_H
#define REPORT_H

#include "front.h"

/* An output of whole records. */
typedef struct {
    const dfile_encoder_t *encoder;
    dfile_batch_t picked; /* the current batch, with only these rows: */
    uint32_t *rows;
    size_t capacity;
    uint64_t count;
} selection_t;

void selection_open(selection_t *selection, const char *name, const dfile_layout_t *layout);
void selection_add(selection_t *selection, const dfile_cursor_t *cursor);
void selection_flush(selection_t *selection);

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

/* `field` is NULL unless the output is by field. */
void changes_add(changes_t *changes, const dfile_cursor_t *cursor, uint64_t number,
                 const field_change_t *field);
void changes_flush(changes_t *changes);

#endif
