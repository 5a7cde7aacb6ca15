/* What the first lines of a delimited file tell about it.
 *
 * A guess is undecided until it has seen enough, and is then the same however much more it sees.
 * So it does not depend on how a pipe happens to deliver the bytes. One that a stalled pipe cuts
 * short may lead to a refusal, but to no other answer. */
#ifndef DFILE_GUESS_H
#define DFILE_GUESS_H

#include "outline.h"

/* These two return 1, 0 or DFILE_UNDECIDED. A name cannot hold a CR, so if the first line is a
 * header it settles the matter. A value can, so otherwise it takes several lines, each of
 * `field_count` fields unless that is 0. */
int dfile_guess_cr_ends_lines(dfile_head_t head, bool starts_with_header, size_t field_count);

/* Whether the first record is one of `field_count` fields, and then a separator. */
int dfile_guess_closed(dfile_head_t head, size_t field_count);

/* Returns the separator or DFILE_UNDECIDED. *rival is another that fits as well, or else '\0'. */
int dfile_guess_separator(dfile_head_t head, char *rival);

/* The size of Excel's "sep=;" if that is the first line, with its line end; or else 0. */
size_t dfile_separator_line_size(tbox_slice_t text, char *separator);

/* In the rest, the head starts with a header. Each may return DFILE_UNDECIDED. */

/* Whether plain text is CSV: it has a quoted name, or a record that fits only if quotes count. */
int dfile_guess_quoted(dfile_head_t head);

/* Whether text that was split at | has || between its names, and between its first values. */
int dfile_guess_doubled(dfile_head_t head);

/* Whether a space follows each separator in the header. */
int dfile_guess_padded(dfile_head_t head);

/* How many columns there are, less any last ones that have no name and no value near the top. */
int dfile_guess_width(dfile_head_t head);

/* The first column, from 1, in which the header has a number or a time above the same; or 0. */
int dfile_guess_data_column(dfile_head_t head);

#endif
