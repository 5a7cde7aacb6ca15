/* The parts of the delimited parser and encoder that have files of their own. */
#ifndef DFILE_DELIMITED_H
#define DFILE_DELIMITED_H

#include "dfile/frame.h"
#include "format.h"

/* The size of the whole records in text that begins with one. */
size_t dfile_delimited_cut(const dfile_format_t *format, tbox_slice_t text);

/* The size of whole records less the last `count`, which may be all of them. Records have this many
 * fields. If the last is unclosed, nothing is taken off, so that parsing will refuse it. */
size_t dfile_delimited_cut_last(const dfile_format_t *format, tbox_slice_t text, size_t count,
                                size_t field_count);

/* Whether the footer would take other records if it counted lines of separators alone. The text is
 * the file's last whole records. */
bool dfile_footer_is_unclear(const dfile_format_t *format, tbox_slice_t text, size_t field_count);

ssize_t dfile_dialect_encode(dfile_encoding_t *encoding);

/* Fails unless the value, in that field of an output, would read back as it is; or can be made to
 * fit, if the dialect is lossy. */
int dfile_check_writable(const dfile_format_t *format, const dfile_layout_t *layout, size_t field,
                         tbox_slice_t value);

/* Writes a value that holds a special byte or stands for null, in any format but CSV, and returns
 * its end; or NULL, having failed that check. */
char *dfile_put_awkward(const dfile_encoding_t *self, char *to, size_t position, size_t field);

/* How many of the text's first bytes would be read as a field separator, given that one follows it
 * unless it `is_last` in its record. */
size_t dfile_separator_size(const dfile_format_t *format, tbox_slice_t text, bool is_last);

/* Ends the record that has been written from `record` up to `to`. */
static inline char *dfile_put_record_end(const dfile_format_t *format, const char *record, char *to)
{
    if (format->syntax == DFILE_CSV && to == record) {
        *to++ = '"'; /* other programs skip an empty line */
        *to++ = '"';
    }
    /* A reader drops one CR, so a value that ends in one gets another. */
    if (format->dialect.crlf || (format->tolerant && to > record && to[-1] == '\r'))
        *to++ = '\r';
    *to++ = format->record_separator;
    return to;
}

/* For a chunk just encoded: puts DFILE_EMPTY_RECORD_MARK before each record that needs it. The
 * first is true of any chunk that has one. */
bool dfile_may_need_marks(const dfile_format_t *format, size_t field_count,
                          const dfile_chunk_t *chunk);
int dfile_mark_empty_records(const dfile_format_t *format, const dfile_layout_t *layout,
                             const dfile_batch_t *batch, dfile_chunk_t *chunk);

/* As dfile_encode_frame, for a format that dfile_delimited_encode writes. */
int dfile_delimited_encode_frame(const dfile_format_t *format, dfile_frame_t *frame,
                                 const size_t fields[], size_t field_count, dfile_chunk_t *chunk);

#endif
