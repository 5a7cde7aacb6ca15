/* The text of cells: gathered from the runs of rich text, escaped, and shared among cells. */
#ifndef DFILE_CELL_TEXT_H
#define DFILE_CELL_TEXT_H

#include "contents.h"

/* What XML cannot hold is written as _x0001_, and an underscore that starts such text as _x005F_.
 */
enum { DFILE_CELL_ESCAPE_SIZE = sizeof "_x0001_" - 1 };

/* The number in the text's first bytes, if they are such an escape but for its last; or -1. */
int32_t dfile_cell_escape_at(tbox_slice_t text);

/* Gathers what is in the elements <t> and <v>, but for the readings of Japanese names. A zeroed
 * one is ready. The bytes are a string. */
typedef struct {
    tbox_buffer_t bytes;
    bool is_gathering, in_reading;
} dfile_cell_text_t;

/* For the start and the end of each element within a cell or a shared string. */
static inline void dfile_cell_text_pass(dfile_cell_text_t *self, const char *name, bool is_start)
{
    if ((name[0] == 'v' || name[0] == 't') && name[1] == '\0')
        self->is_gathering = is_start && !self->in_reading;
    else if (name[0] == 'r' && strcmp(name, "rPh") == 0)
        self->in_reading = is_start;
}

int dfile_cell_text_add(dfile_cell_text_t *self, tbox_slice_t text);

/* The text with its escapes undone. It lasts until the next is gathered. */
tbox_slice_t dfile_cell_text_finish(dfile_cell_text_t *self);

/* The shared strings, which are parsed only as far as cells have asked. */
typedef struct dfile_shared_strings dfile_shared_strings_t;

dfile_shared_strings_t *dfile_shared_strings_new(const dfile_contents_t *contents);
void dfile_shared_strings_free(dfile_shared_strings_t *self);

/* The text lasts until the next call. */
int dfile_shared_string(dfile_shared_strings_t *self, uint32_t number, tbox_slice_t *text);

/* Reads to the end of their part, whose checksum vouches for those that were given. */
int dfile_shared_strings_finish(dfile_shared_strings_t *self);

#endif
