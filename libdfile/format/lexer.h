/* What each byte of delimited text is, as bitmaps. */
#ifndef DFILE_LEXER_H
#define DFILE_LEXER_H

#include "format.h"

typedef struct {
    const dfile_format_t *format;
    tbox_slice_t text;
    size_t words;

    /* Where these bytes stand, whatever they mean there. A long separator stands at its last. */
    uint64_t *field_separators, *record_separators, *escapes;
    uint64_t *prefixes; /* the rest of a long separator, and each CR tolerated before a newline */

    uint64_t *ends;          /* separators that do end a value */
    uint64_t *drop;          /* bytes that are neither data nor an end */
    uint64_t *odd;           /* of a record with one of these, only its end is sure to be right */
    uint64_t *empty_strings; /* in unload, the escape of each value that is one and a space */
    bool has_empty_string;

    size_t line_count;
    bool has_escapes; /* or quotes; without them each line is a record */
    bool may_drop;    /* if not, the ends are just the separators, and `drop` is clear */
    bool has_odd;

    /* The lexer's own. */
    uint64_t *spaces, *comments, *found;
    bool has_spaces; /* they have been marked */
} dfile_lexed_t;

/* False if only the tokenizer knows the rules for this text. */
bool dfile_can_lex(const dfile_format_t *format, tbox_slice_t text);

/* The text begins a record, and its last byte is a record separator. The bitmaps live in `room`.
 * Returns 1; or 0 if a line within a value starts as a comment does, which is for the tokenizer. */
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

/* The first place in the bitmap from `at` on, or SIZE_MAX. */
static inline size_t dfile_next_bit(const uint64_t *bitmap, size_t words, size_t at)
{
    for (uint64_t from = UINT64_MAX << at % 64, word = at / 64; word < words; word++) {
        if ((bitmap[word] & from) != 0)
            return 64 * word + (size_t)__builtin_ctzll(bitmap[word] & from);
        from = UINT64_MAX;
    }
    return SIZE_MAX;
}

/* The bits of a word that stand for the bytes from `begin` to `last`. */
static inline uint64_t dfile_range_in(size_t word, size_t begin, size_t last)
{
    const uint64_t from = word == begin / 64 ? UINT64_MAX << begin % 64 : UINT64_MAX;
    return word == last / 64 ? from & UINT64_MAX >> (63 - last % 64) : from;
}

#endif
