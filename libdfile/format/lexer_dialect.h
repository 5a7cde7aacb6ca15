/* What the lexer's two halves share: the rules of the formats, and those of the dialects. */
#ifndef DFILE_LEXER_DIALECT_H
#define DFILE_LEXER_DIALECT_H

#include "lexer.h"

/* The bytes that come just before, and just after, those in the bitmap. */
static inline uint64_t dfile_before(const uint64_t *bitmap, size_t word)
{
    return bitmap[word] >> 1 | bitmap[word + 1] << 63;
}

static inline uint64_t dfile_after(const uint64_t *bitmap, size_t word)
{
    return bitmap[word] << 1 | (bitmap + word)[-1] >> 63;
}

/* Moves each mark that is on the first byte of a run to the byte after that run. It is an addition,
 * whose carry runs along the ones, and on into the next word. */
static inline uint64_t dfile_pass_runs(uint64_t runs, uint64_t marks, uint64_t *carry)
{
    marks |= *carry;
    uint64_t sum;
    *carry = __builtin_add_overflow(runs, marks & runs, &sum);
    return (sum | marks) & ~runs;
}

static inline void dfile_mark_odd(dfile_lexed_t *lexed, size_t word, uint64_t bytes)
{
    if (__builtin_expect(bytes != 0, 0)) {
        lexed->odd[word] |= bytes;
        lexed->has_odd = true;
    }
}

/* Marks the bytes that may be padding, unless that has been done. */
void dfile_mark_spaces(dfile_lexed_t *lexed);

/* These come before and after the format's rules. The second is false where dfile_lex gives 0. */
void dfile_prepare_dialect(dfile_lexed_t *lexed);
bool dfile_apply_dialect(dfile_lexed_t *lexed);

#endif
