/* What the files of the fixed format share, and what the reader needs of it beyond its parser. */
#ifndef DFILE_FIXED_FORMAT_H
#define DFILE_FIXED_FORMAT_H

#include "../stream/source.h"
#include "charset.h"
#include "format.h"

/* Whether records are found by counting bytes, rather than by looking for a line's end. */
static inline bool dfile_counts_bytes(const dfile_format_t *format)
{
    return format->syntax == DFILE_FIXED &&
           (format->fixed->length > 0 || format->fixed->has_descriptors);
}

/* In EBCDIC, NL ends a line as LF does. */
static inline char dfile_other_line_end(const dfile_format_t *format)
{
    const dfile_charset_t *charset = format->fixed->charset;
    const bool is_ebcdic_line = charset != NULL && charset->is_ebcdic &&
                                (unsigned char)format->record_separator == charset->encoded['\n'];
    return (char)(is_ebcdic_line ? charset->next_line : format->record_separator);
}

/* The size of the line end that each record of a stated length must have. */
static inline size_t dfile_fixed_due_line_end(const dfile_index_t *index)
{
    const dfile_fixed_t *fixed = index->format->fixed;
    return fixed->line_end[0] != '\0' ? strlen(fixed->line_end) : index->line_end_size;
}

/* The size of the text's first line with its end, or 0 if it has no end. */
size_t dfile_fixed_line_size(const dfile_format_t *format, tbox_slice_t text);

/* The size of the line end that the text ends in, a CR included; or 0. */
size_t dfile_fixed_line_end_size(const dfile_format_t *format, tbox_slice_t text);

/* Given a file's first bytes, fails if they are lines that do not fit the format. Returns the size
 * of the line end that each record of a stated length must have, and sets the line_length. */
ssize_t dfile_fixed_inspect(dfile_format_t *format, tbox_slice_t head);

/* Whether the line, with its end, has so many characters, and one of several bytes among its
 * fields.
 */
bool dfile_fixed_is_shifted(const dfile_fixed_t *fixed, tbox_slice_t line, size_t characters);

/* Where bytes are counted: given a file's last, of which `whole` are whole records, completes or
 * drops the rest. False if that is a record cut off. */
bool dfile_fixed_complete(dfile_index_t *index, size_t whole);

/* Whether the bytes after a record's fields are only padding. */
bool dfile_fixed_is_blank(const dfile_fixed_t *fixed, tbox_slice_t text);

/* Appends one value of a record, though its others may be wrong. False if it cannot be read. */
bool dfile_fixed_value(const dfile_fixed_t *fixed, tbox_slice_t record, size_t field,
                       tbox_buffer_t *text);

/* Whether a file has bytes that are of no record, and so is read through the layer below. */
static inline bool dfile_is_framed(const dfile_format_t *format)
{
    const dfile_fixed_t *fixed = format->fixed;
    return fixed != NULL && (fixed->framing.has_blocks || fixed->framing.skip_bytes > 0 ||
                             fixed->framing.footer_bytes > 0);
}

dfile_source_t *dfile_unframing_source(dfile_source_t *below, const dfile_framing_t *framing);

/* Leaves the reason for a flaw that only this format has. Returns the field at fault, or NULL. */
const char *dfile_fixed_explain(const dfile_index_t *index, const dfile_span_t *span);

#endif
