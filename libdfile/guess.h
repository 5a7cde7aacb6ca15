/* What the first lines of a delimited file tell about it.
 *
 * A guess is undecided until it has seen enough, and is then the same however much more it sees.
 * So it does not depend on how a pipe happens to deliver the bytes. */
#ifndef DFILE_GUESS_H
#define DFILE_GUESS_H

#include "format/format.h"

enum { DFILE_UNDECIDED = -1 };

typedef struct {
    const dfile_format_t *format;
    tbox_slice_t text; /* it begins a line */
    bool final;        /* no more will be shown */
} dfile_sample_t;

/* These two return 1, 0 or DFILE_UNDECIDED. A name cannot hold a CR, so if the first line is a
 * header it settles the matter. A value can, so otherwise it takes several lines, each of
 * `field_count` fields unless that is 0. */
int dfile_guess_cr_ends_lines(dfile_sample_t sample, bool starts_with_header, size_t field_count);

/* Whether the first record is one of `field_count` fields, and then a separator. */
int dfile_guess_closed(dfile_sample_t sample, size_t field_count);

/* Returns the separator or DFILE_UNDECIDED. *rival is another that fits as well, or else '\0'. */
int dfile_guess_separator(dfile_sample_t sample, char *rival);

/* The size of Excel's "sep=;" if that is the first line, with its line end; or else 0. */
size_t dfile_separator_line_size(tbox_slice_t text, char *separator);

/* Warns if these headings, which the sample follows, look misread. `line_count` lines come before
 * the sample, and `any_separator` says that the separator was guessed from them. Returns the number
 * of lines above one that looks more like the header, or 0. */
uint64_t dfile_review_header(dfile_sample_t sample, const tbox_strings_t *headings,
                             const char *file, uint64_t line_count, bool any_separator);

#endif
