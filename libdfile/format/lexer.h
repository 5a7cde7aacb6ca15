/* What each byte of delimited text is, as bitmaps. */
#ifndef DFILE_LEXER_H
#define DFILE_LEXER_H

#include "format.h"

typedef struct {
    tbox_slice_t text;
    size_t words;

    /* Where these bytes stand, whatever they mean there. */
    uint64_t *field_separators, *record_separators, *escapes;
    uint64_t *line_returns; /* each CR that is tolerated before a newline */

    uint64_t *ends;          /* separators that do end a value */
    uint64_t *drop;          /* bytes that are neither data nor an end */
    uint64_t *wrong;         /* bytes that cannot stand where they do */
    uint64_t *empty_strings; /* in unload, the escape of each value that is one and a space */
    bool unclosed;           /* the last byte had to be made an end */
    bool has_empty_string, has_indented_quote;
} dfile_lexed_t;

/* The text begins a record, and its last byte is a record separator. The bitmaps live in `room`. */
int dfile_lex(const dfile_format_t *format, tbox_slice_t text, tbox_buffer_t *room,
              dfile_lexed_t *lexed);

static inline bool dfile_bit(const uint64_t *bitmap, size_t at)
{
    return bitmap[at / 64] >> at % 64 & 1;
}

static inline void dfile_set_bit(uint64_t *bitmap, size_t at)
{
    bitmap[at / 64] |= UINT64_C(1) << at % 64;
}

#endif
