/* Parsing bytes apart from a reader's blocks: a trailer, a flawed record, or what was just written.
 * A zeroed reparser is ready, and keeps its memory from one use to the next. */
#ifndef DFILE_REPARSER_H
#define DFILE_REPARSER_H

#include "../format/format.h"

typedef struct {
    dfile_index_t index; /* its format, field_count and line_end_size are the caller's to set */
    tbox_buffer_t bytes;
} dfile_reparser_t;

/* Both copy whole records, and leave them parsed in the index. The second parses only the first of
 * them, and returns as a parser's parse_first does. */
int dfile_reparse(dfile_reparser_t *reparser, tbox_slice_t records);
int dfile_reparse_first(dfile_reparser_t *reparser, tbox_slice_t records);

void dfile_reparser_free(dfile_reparser_t *reparser);

#endif
