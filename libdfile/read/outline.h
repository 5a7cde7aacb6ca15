/* A file's first lines, read with a trial separator, and the kinds of cell that each has. */
#ifndef DFILE_OUTLINE_H
#define DFILE_OUTLINE_H

#include "../format/tokenizer.h"

enum { DFILE_UNDECIDED = -1 };

typedef struct {
    const dfile_format_t *format;
    tbox_slice_t text; /* it begins a line */
    bool final;        /* no more will be shown */
    bool stalled;      /* it is of a pipe that has kept us waiting */
} dfile_head_t;

/* Two ways in which a header may show the format to be otherwise. */
static inline dfile_format_t dfile_with_quotes(const dfile_format_t *plain)
{
    dfile_format_t csv = *plain;
    csv.syntax = DFILE_CSV;
    csv.escape = '"';
    return csv;
}

static inline dfile_format_t dfile_with_two_pipes(const dfile_format_t *format)
{
    dfile_format_t doubled = *format;
    doubled.dialect.separator = (dfile_marker_t){"||", 2};
    return doubled;
}

/* The head as it reads with one separator. A copy reads on alone, while the original lasts. */
typedef struct {
    dfile_format_t format;
    dfile_tokenizer_t tokenizer;
    bool final;
    dfile_tokens_t record; /* the one last taken */
} dfile_trial_t;

void dfile_trial_start(dfile_trial_t *self, dfile_head_t head, char separator);

/* These return 1, 0 at the end of the file, or DFILE_UNDECIDED. The last line end may be missing.
 * The second passes over what a reader would. */
int dfile_trial_take_line(dfile_trial_t *self);
int dfile_trial_take_record(dfile_trial_t *self);

/* Whether the record last taken may stand under a header of this many cells. */
bool dfile_trial_fits(const dfile_trial_t *self, size_t width);

/* A bit for each of a record's first 64 cells. An empty cell has none. */
typedef struct {
    uint64_t texts, numbers, times;
    bool are_names;  /* any numbers or times stand side by side and rise, as a pivot's do */
    bool is_settled; /* of columns: all the records that count have come */
} dfile_outline_t;

/* Of the record last taken. */
dfile_outline_t dfile_trial_outline(const dfile_trial_t *self);

/* The kind of each column: that of its first value in the next few records that fit. */
dfile_outline_t dfile_trial_columns(dfile_trial_t trial, size_t width);

#endif
