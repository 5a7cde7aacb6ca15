/* Walking a JSON record in full, which finds its values and its shape. See json_parse.c. */
#ifndef DFILE_JSON_WALK_H
#define DFILE_JSON_WALK_H

#include "json.h"

enum { DFILE_JSON_STEP_SIZE = 16 };

/* Up to two words of a shape's text, and what comes after them. */
typedef struct {
    uint64_t words[2], masks[2];
    size_t size, stop_count;
    /* Only the first can equal a byte, so one comparison shows that a string value starts. */
    enum { DFILE_JSON_VALUE = '"', DFILE_JSON_MORE_TEXT = 256, DFILE_JSON_NEXT_RECORD } then;
    tbox_slice_t *value; /* where the value goes */
    uint16_t depth;      /* of the object that holds it */
    bool takes_object;   /* as its JSON text; any other object there needs walking */
} dfile_json_step_t;

typedef struct {
    const dfile_wanted_t *wanted;
    const char *text, *non_digits;
    const uint32_t *stop; /* in the list of tbox_is_json_stop: not beyond the present record */
    size_t size;
    char separator;

    tbox_slice_t *values; /* of the record, by field, and then one for those that are not wanted */
    char *unescaped;      /* room for its strings that have escapes */

    uint32_t *used; /* the fields that are wanted, and then the count of all */

    tbox_buffer_t *shape; /* steps; none if the last record was flawed */
    bool met_other_key;   /* than the fields' */

    /* While walking. */
    dfile_json_cursor_t cursor;
    const char *unlearned; /* where the text starts that no step has yet */
    char *name;            /* the keys that lead to the cursor, with dots between */
    size_t name_size;      /* 0 between members */
    size_t next_field;
    char *room;
} dfile_json_parser_t;

/* Returns 1 with the record's values and shape, 0 with a reason if it is flawed, or -1. */
int dfile_json_walk(dfile_json_parser_t *self, tbox_slice_t record);

#endif
