/* Writing the fixed format: each record starts as spaces, and its values are put in their columns.
 */
#include "cobol_number.h"
#include "descriptor.h"
#include "encode.h"
#include "fixed_format.h"
#include "fixed_tables.h"

typedef struct {
    const dfile_fixed_t *fixed;
    dfile_transcoder_t transcoder;
    bool has_line_ends;
    uint64_t line_ends[4]; /* the bytes that would end a line too soon */
} writing_t;

static int refuse_long(tbox_slice_t value, const dfile_column_t *column, bool is_converted)
{
    if (is_converted)
        return tbox_fail("%s is too long: the field's length is %zu bytes", tbox_show(value).text,
                         column->width);
    return tbox_fail("%s is too long: it has %zu bytes, and the field's length is %zu",
                     tbox_show(value).text, value.size, column->width);
}

static char *put_code_unit(char *to, uint32_t unit)
{
    *to++ = (char)(unit >> 8);
    *to++ = (char)(unit & 0xff);
    return to;
}

static int put_national(const dfile_column_t *column, tbox_slice_t value, char *to)
{
    if (dfile_require_utf8(value, "a national field") < 0)
        return -1;
    size_t size = 0;
    const char *const end = value.data + value.size;
    for (const char *at = value.data; at < end;)
        size += tbox_utf8_take(&at) < 0x10000 ? 2 : 4;
    if (size > column->width)
        return refuse_long(value, column, true);
    for (size_t at = 0; at < column->width; at += 2)
        put_code_unit(to + at, ' ');
    to += column->aligns_right ? column->width - size : 0;
    for (const char *at = value.data; at < end;) {
        const uint32_t code = tbox_utf8_take(&at);
        if (code >= 0x10000)
            to = put_code_unit(to, 0xd800 + ((code - 0x10000) >> 10));
        to = put_code_unit(to, code < 0x10000 ? code : 0xdc00 + (code & 0x3ff));
    }
    return 0;
}

static int put_text(writing_t *self, const dfile_column_t *column, tbox_slice_t value, char *to)
{
    if (column->is_national)
        return put_national(column, value, to);
    const dfile_charset_t *charset = self->fixed->charset;
    const ssize_t size = charset != NULL
                             ? dfile_transcoder_encode(&self->transcoder, value, to, column->width)
                             : (ssize_t)value.size;
    if (size < 0)
        return -1;
    if ((size_t)size > column->width)
        return refuse_long(value, column, charset != NULL);
    const tbox_slice_t bytes = {charset != NULL ? to : value.data, (size_t)size};
    if (self->has_line_ends && dfile_holds_any(bytes, self->line_ends))
        return tbox_fail("%s holds a CR or a newline, which would break the line",
                         tbox_show(value).text);

    const bool aligns_right = column->aligns_right || (column->trim_left && !column->trim_right);
    const size_t indent = aligns_right ? column->width - bytes.size : 0;
    memmove(to + indent, bytes.data, bytes.size);
    if (charset != NULL)
        memset(to, charset->space, indent);
    return 0;
}

/* Writes the fields from `first` up to `end`, each `shift` bytes before its column's place. */
static int put_fields(writing_t *self, const dfile_encoding_t *encoding, size_t position,
                      size_t first, size_t end, size_t shift, char *record)
{
    for (size_t field = first; field < end; field++) {
        const dfile_column_t *column = &self->fixed->columns[field];
        const tbox_slice_t value = dfile_batch_value(&encoding->batch, position, field);
        char *const to = record + (column->start - shift);
        if ((column->usage == DFILE_CHARACTERS
                 ? put_text(self, column, value, to)
                 : dfile_cobol_number_write(self->fixed, column, value, to)) < 0)
            return dfile_fail_at(&encoding->batch, position, encoding->layout->names[field]);
    }
    return 0;
}

static int require_empty(const dfile_encoding_t *encoding, size_t position, const dfile_gap_t *gap)
{
    const char *const *names = encoding->layout->names;
    for (size_t field = gap->first_field; field < gap->end_field; field++) {
        const tbox_slice_t value = dfile_batch_value(&encoding->batch, position, field);
        if (value.size == 0)
            continue;
        tbox_set_error("%s would be lost, as it is past the entries that %s counts",
                       tbox_show(value).text, names[gap->table->counter]);
        return dfile_fail_at(&encoding->batch, position, names[field]);
    }
    return 0;
}

/* Returns the size of the record. */
static ssize_t put_record(writing_t *self, const dfile_encoding_t *encoding, size_t position,
                          char *to)
{
    size_t field = 0, shift = 0;
    dfile_gaps_t gaps;
    dfile_gaps_start(&gaps, self->fixed);
    dfile_gap_t gap;
    for (dfile_gap_event_t event; (event = dfile_gaps_next(&gaps, &gap)) != DFILE_NO_MORE_GAPS;) {
        const size_t counter = gap.table->counter;
        if (event == DFILE_TABLE) {
            if (dfile_gaps_count(&gaps, gap.table,
                                 dfile_batch_value(&encoding->batch, position, counter)) < 0)
                return dfile_fail_at(&encoding->batch, position, encoding->layout->names[counter]);
            continue;
        }
        if (put_fields(self, encoding, position, field, gap.first_field, shift, to) < 0 ||
            require_empty(encoding, position, &gap) < 0)
            return -1;
        field = gap.end_field;
        shift += self->fixed->tables_keep_room ? 0 : gap.end - gap.start;
    }
    if (put_fields(self, encoding, position, field, encoding->batch.field_count, shift, to) < 0)
        return -1;
    return (ssize_t)(self->fixed->extent - shift);
}

/* Each record is a block of its own, so that records can be reordered. */
static int put_records(writing_t *self, dfile_encoding_t *encoding)
{
    const dfile_fixed_t *fixed = self->fixed;
    const tbox_slice_t line_end = tbox_slice_of(fixed->line_end);
    const size_t prefix_size = dfile_fixed_prefix_size(fixed);
    for (size_t position = 0; position < encoding->batch.count; position++) {
        char *const to = encoding->base + (encoding->offsets[position] = (uint32_t)encoding->size);
        const ssize_t size = put_record(self, encoding, position, to + prefix_size);
        if (size < 0)
            return -1;
        const size_t length =
            fixed->length > 0 ? fixed->length : prefix_size + (size_t)size + line_end.size;
        if (fixed->has_descriptors && length > DFILE_LONGEST_DESCRIBED) {
            tbox_set_error("a record of %zd bytes is past the limit of %zu that a descriptor has",
                           size, DFILE_LONGEST_DESCRIBED - prefix_size);
            return dfile_fail_at(&encoding->batch, position, NULL);
        }
        for (size_t at = 0; at < prefix_size; at += DFILE_DESCRIPTOR_SIZE)
            dfile_describe(&fixed->framing, length - at, to + at);
        memcpy(to + length - line_end.size, line_end.data, line_end.size);
        encoding->size += length;
    }
    return 0;
}

ssize_t dfile_fixed_encode(dfile_encoding_t *self)
{
    const dfile_format_t *format = &self->format;
    const dfile_fixed_t *fixed = format->fixed;
    const size_t size = self->batch.count * dfile_fixed_written_size(fixed);
    if (dfile_check_text_size(size) < 0 || dfile_encoding_reserve(self, size) < 0)
        return -1;
    memset(self->base, dfile_charset_space(fixed->charset), size);

    const uint64_t end = tbox_repeat_byte((unsigned char)format->record_separator);
    writing_t writing = {fixed,
                         {.charset = fixed->charset},
                         fixed->line_end[0] != '\0',
                         {end, tbox_repeat_byte((unsigned char)dfile_other_line_end(format)),
                          format->tolerant ? tbox_repeat_byte('\r') : end, end}};
    const int status = put_records(&writing, self);
    dfile_transcoder_close(&writing.transcoder);
    return status < 0 ? -1 : (ssize_t)self->size;
}
