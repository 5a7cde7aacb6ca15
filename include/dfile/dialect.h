/* The ways in which a delimited file may differ from its bare format. See dfile.cfg(5). */
#ifndef DFILE_DIALECT_H
#define DFILE_DIALECT_H

#include "tbox/memory.h"

enum { DFILE_MOST_NULLS = 16, DFILE_LONGEST_MARKER = 31 };

/* A short text that means something in a file. It is a string too. */
typedef struct {
    char text[DFILE_LONGEST_MARKER + 1];
    uint8_t size;
} dfile_marker_t;

/* A zeroed dialect changes nothing. */
typedef struct {
    dfile_marker_t separator; /* only if it has several bytes; the format holds the first */
    dfile_marker_t comment, nulls[DFILE_MOST_NULLS];
    size_t null_count;
    uint64_t footer;
    char escape; /* in CSV */
    bool ragged, trim, skip_empty, keep_empty;
    bool crlf, excel;
    bool saved;    /* a path with a header, so a person or a spreadsheet may have made the file */
    bool is_sheet; /* of a workbook, which is read as CSV but has a row of its own in codecs.c */
    bool lossy;    /* a value that the format cannot hold is written as nearly as it can be */

    /* A reader finds these out for each file. */
    bool cr_ends_lines;
    size_t unused_columns; /* the header's last, which have no names and were taken for no fields */
    size_t line_length;    /* of the fixed format's first lines, if they all have one; or 0 */
    bool closed;           /* each record ends in a separator that the header lacks */
} dfile_dialect_t;

static inline tbox_slice_t dfile_marker_slice(const dfile_marker_t *marker)
{
    return (tbox_slice_t){marker->text, marker->size};
}

static inline bool dfile_is_null(const dfile_dialect_t *dialect, tbox_slice_t text)
{
    for (size_t i = 0; i < dialect->null_count; i++)
        if (tbox_slice_equal(text, dfile_marker_slice(&dialect->nulls[i])))
            return true;
    return false;
}

/* Whether some values are spelled otherwise than in the bare format. */
static inline bool dfile_dialect_respells(const dfile_dialect_t *dialect)
{
    return dialect->separator.size > 0 || dialect->comment.size > 0 || dialect->null_count > 0 ||
           dialect->escape != '\0' || dialect->trim;
}

static inline bool dfile_dialect_changes_writing(const dfile_dialect_t *dialect)
{
    return dfile_dialect_respells(dialect) || dialect->crlf || dialect->excel;
}

/* Adds the options that give this dialect, as they would be typed. */
int dfile_dialect_options(const dfile_dialect_t *dialect, tbox_strings_t *options);

#endif
