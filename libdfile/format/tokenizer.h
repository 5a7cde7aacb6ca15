/* Delimited text in any dialect, one record at a time. It is several times slower than the vector
 * code, and needs no memory. It serves the odd records that the vector code leaves to it, the
 * rarest dialects, and every look at just a few records.
 *
 *     start -> next_record...
 */
#ifndef DFILE_TOKENIZER_H
#define DFILE_TOKENIZER_H

#include <limits.h>

#include "format.h"

typedef struct {
    const dfile_format_t *format;
    const dfile_dialect_t *dialect;
    tbox_slice_t separator;
    int escape; /* or -1 */
    bool stops[UCHAR_MAX + 1];
    bool passes_separators; /* a record of them alone is unwanted */
    bool refuses_padding;   /* around quotes */

    const char *at, *end;
    bool complete; /* so a CR at the very end is not waiting for its LF */
    uint32_t line; /* of `at`, from 0 */
} dfile_tokenizer_t;

/* Where a record's first `most` values go, as in a batch. They take no more room than they did in
 * the text. starts[0] is given, and the rest are set. */
typedef struct {
    char *text;
    uint32_t *starts;
    size_t most;
} dfile_values_t;

/* What a record turned out to be. The span's flaw concerns quotes only, and it has no number. */
typedef struct {
    dfile_span_t span;
    size_t filled;     /* values that are not empty */
    size_t width;      /* values up to the last of those */
    bool blank;        /* one value, of spaces at most */
    bool unwanted;     /* a comment, or a record with nothing in it that the dialect passes over */
    bool closed;       /* its last value is empty, and not its first */
    bool quoted;       /* some value is */
    bool bare;         /* it has nothing but separators, and what trimming drops */
    bool has_bad_cell; /* a sheet's remark follows its values */
} dfile_tokens_t;

/* Whether a line of separators alone is taken for a spreadsheet's blank row, and so for no record.
 */
bool dfile_passes_separators(const dfile_format_t *format);

/* The text begins a record. `complete` says that it ends with one too. */
void dfile_tokenizer_start(dfile_tokenizer_t *self, const dfile_format_t *format, tbox_slice_t text,
                           bool complete);

/* False at the end of the text. A record that the text ends in is DFILE_UNCLOSED. `values` may be
 * NULL. */
bool dfile_next_record(dfile_tokenizer_t *self, const dfile_values_t *values,
                       dfile_tokens_t *tokens);

/* Whether it is no record, in a file whose records have this many fields. */
static inline bool dfile_is_passed_over(const dfile_format_t *format, const dfile_tokens_t *tokens,
                                        size_t field_count)
{
    return tokens->unwanted || (tokens->blank && format->tolerant && field_count != 1);
}

/* Whether a record, as it stands in the file, has separators and nothing else. */
static inline bool dfile_is_separators_alone(const dfile_format_t *format, tbox_slice_t raw)
{
    const tbox_slice_t separator = dfile_separator_of(format);
    raw.size -= format->tolerant && raw.size > 0 && raw.data[raw.size - 1] == '\r';
    for (size_t i = 0; i < raw.size; i++)
        if (raw.data[i] != separator.data[i % separator.size])
            return false;
    return raw.size > 0;
}

#endif
