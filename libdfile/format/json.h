/* JSON's grammar (RFC 8259), a byte at a time: what the parser, the search for fields and the
 * encoder share.
 *
 * A cursor is on one record. A call that fails leaves the cursor at the byte that is wrong, and a
 * reason that does not say where that is. */
#ifndef DFILE_JSON_H
#define DFILE_JSON_H

#include "format.h"

#define DFILE_LATE_KEY_ADVICE \
    "list it with the other fields, one on a line, in a file, and give the option layout=FILE"

enum { DFILE_JSON_DEEPEST = 200 /* objects and arrays within each other, the record included */ };

typedef struct {
    const char *at, *end;
    unsigned depth;
} dfile_json_cursor_t;

/* Passes white space, and returns the next byte; or NUL at the end. */
static inline char dfile_json_peek(dfile_json_cursor_t *cursor)
{
    for (; cursor->at < cursor->end; cursor->at++) {
        const char c = *cursor->at;
        if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
            return c;
    }
    return '\0';
}

/* Checks the value at the cursor, and passes it. Its text is that of a string without the quotes,
 * nothing for null, and otherwise the JSON as it stands. A string that has escapes is written at
 * *room, which moves on; it takes no more there than it did in the record. A quote follows the
 * text of a string, and of no other value. */
int dfile_json_value(dfile_json_cursor_t *cursor, tbox_slice_t *text, char **room);

/* Returns 1 at the next item of an object or an array, or 0 after its closing bracket. */
int dfile_json_next_item(dfile_json_cursor_t *cursor, bool is_first, char closing);

/* Steps through an object, from its '{'. Returns 1 with the cursor at a member's value, which the
 * caller must pass; or 0 after the '}'. The key is written at `key`, and its size at *size. */
int dfile_json_next_member(dfile_json_cursor_t *cursor, bool is_first, char *key, size_t *size);

/* Check that a record starts with an object, and that nothing follows it. */
int dfile_json_begin_record(dfile_json_cursor_t *cursor);
int dfile_json_end_record(dfile_json_cursor_t *cursor);

/* Adds to the reason the byte of the record at which the cursor failed, and any remedy. */
void dfile_json_place_flaw(const dfile_format_t *format, tbox_slice_t record,
                           const dfile_json_cursor_t *cursor);

/* See dfile_parser_t. */
int dfile_json_find_fields(const dfile_format_t *format, tbox_slice_t head, bool is_whole,
                           dfile_layout_t *fields);

/* Adds the fields that a sound record has and the layout lacks. A flawed record adds none. */
int dfile_json_add_keys(const dfile_format_t *format, tbox_slice_t record, dfile_layout_t *fields);

/* Whether the whole of the text is a number in JSON's spelling. */
bool dfile_json_is_number(tbox_slice_t text);

#endif
