/* JSON within one value of a record. */
#ifndef DFILE_JSON_TEXT_H
#define DFILE_JSON_TEXT_H

#include "dfile/layout.h"

/* Appends a padded value as a JSON dfile would have it. */
int dfile_json_add_value(tbox_buffer_t *text, tbox_slice_t value, dfile_type_t type);

/* A value within an array. */
typedef struct {
    tbox_slice_t key;  /* the keys that lead to it, with dots between; NULL data for an element */
    tbox_slice_t text; /* a string's characters, nothing for null, or else its JSON */
    enum {
        DFILE_JSON_NULL,
        DFILE_JSON_OBJECT,
        DFILE_JSON_NUMBER,
        DFILE_JSON_STRING,
        DFILE_JSON_OTHER
    } kind;
} dfile_json_item_t;

typedef int dfile_json_visitor_t(void *context, const dfile_json_item_t *item);

/* Visits the members of the array's next element, if that is an object, and then the element
 * itself. *offset starts as 0. The texts last until the next call with this room. Returns 1, 0 at
 * the end, or -1. */
int dfile_json_next_element(tbox_slice_t array, uint64_t *offset, tbox_buffer_t *room,
                            dfile_json_visitor_t *visit, void *context);

#endif
