/* The objects and keys that a layout's fields are written in. */
#ifndef DFILE_JSON_OUTLINE_H
#define DFILE_JSON_OUTLINE_H

#include "dfile/layout.h"

/* A field, or an object of some. Members are linked by their numbers, and 0 ends a list. */
typedef struct {
    tbox_slice_t key; /* within a field's name */
    size_t field;     /* unless it has members */
    size_t first, last, next;
    tbox_slice_t lead; /* for the encoder: what is written before its value */
} dfile_json_member_t;

/* The first is the record's own object. */
typedef struct {
    dfile_json_member_t *members;
    size_t count, capacity;
} dfile_json_outline_t;

/* Free `members` even if this fails. */
int dfile_json_outline(const dfile_layout_t *layout, dfile_json_outline_t *outline);

#endif
