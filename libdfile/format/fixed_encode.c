/* Writing the fixed format: each record starts as spaces, and its values are put in their columns.
 */
#include "cobol_number.h"
#include "encode.h"
#include "fixed_format.h"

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

static int put_text(writing_t *self, const dfile_column_t *column, tbox_slice_t value, char *to)
{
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

static int put_record(writing_t *self, const dfile_encoding_t *encoding, size_t position, char *to)
{
    const dfile_record_t record = dfile_batch_record(&encoding->batch, position);
    for (size_t field = 0; field < encoding->batch.field_count; field++) {
        const dfile_column_t *column = &self->fixed->columns[field];
        const tbox_slice_t value = dfile_record_value(record, field);
        if ((column->usage == DFILE_CHARACTERS
                 ? put_text(self, column, value, to + column->start)
                 : dfile_cobol_number_write(self->fixed, column, value, to + column->start)) < 0)
            return dfile_fail_at(&encoding->batch, position, encoding->layout->names[field]);
    }
    return 0;
}

ssize_t dfile_fixed_encode(dfile_encoding_t *self)
{
    const dfile_format_t *format = &self->format;
    const dfile_fixed_t *fixed = format->fixed;
    const tbox_slice_t line_end = tbox_slice_of(fixed->line_end);
    const size_t length = dfile_fixed_written_size(fixed), size = self->batch.count * length;
    if (dfile_check_text_size(size) < 0 || dfile_encoding_reserve(self, size) < 0)
        return -1;
    memset(self->base, dfile_charset_space(fixed->charset), size);

    const uint64_t end = tbox_repeat_byte((unsigned char)format->record_separator);
    writing_t writing = {fixed,
                         {.charset = fixed->charset},
                         line_end.size > 0,
                         {end, tbox_repeat_byte((unsigned char)dfile_other_line_end(format)),
                          format->tolerant ? tbox_repeat_byte('\r') : end, end}};
    const char descriptor[DFILE_DESCRIPTOR_SIZE] = {(char)(length >> 8), (char)(length & 0xff)};
    const size_t descriptor_size = fixed->has_descriptors ? sizeof descriptor : 0;
    int status = 0;
    for (size_t position = 0; position < self->batch.count && status == 0; position++) {
        char *to = self->base + position * length;
        self->offsets[position] = (uint32_t)(to - self->base);
        memcpy(to, descriptor, descriptor_size);
        status = put_record(&writing, self, position, to + descriptor_size);
        memcpy(to + length - line_end.size, line_end.data, line_end.size);
    }
    dfile_transcoder_close(&writing.transcoder);
    return status < 0 ? -1 : (ssize_t)size;
}
