/* Encoding the delimited formats.
 *
 * A record in a batch already has a spare byte after each value, so encoding is nearly always one
 * copy, with separators stored into the gaps. That is wrong if a value holds a special
 * byte. Rather than test each value, the finished chunk has its special bytes counted by vector
 * code; if there are more than were put there, it is made again value by value. */
#include "encode.h"

static size_t copy_verbatim(dfile_encoding_t self)
{
    size_t size = 0;
    for (size_t position = 0; position < self.batch.count; position++) {
        dfile_record_t record = dfile_batch_record(&self.batch, position);
        size_t record_size = record.starts[self.batch.field_count] - record.starts[0];
        self.offsets[position] = (uint32_t)size;
        tbox_padded_copy(self.base + size, record.text + record.starts[0], record_size);
        size += record_size;
    }
    return size;
}

static size_t copy_delimited(dfile_encoding_t self)
{
    const size_t field_count = self.batch.field_count;
    const bool closes_last_field = self.format.syntax == DFILE_UNLOAD;
    size_t size = 0;
    for (size_t position = 0; position < self.batch.count; position++) {
        dfile_record_t record = dfile_batch_record(&self.batch, position);
        const size_t first = record.starts[0], record_size = record.starts[field_count] - first;
        self.offsets[position] = (uint32_t)size;
        tbox_padded_copy(self.base + size, record.text + first, record_size);
        for (size_t field = 1; field <= field_count; field++)
            self.base[size + record.starts[field] - first - 1] = self.format.field_separator;
        size += record_size + closes_last_field;
        self.base[size - 1] = self.format.record_separator;
    }
    return size;
}

static char *put_quoted(char *to, tbox_slice_t value)
{
    *to++ = '"';
    for (size_t i = 0; i < value.size; i++)
        if ((*to++ = value.data[i]) == '"')
            *to++ = '"';
    *to++ = '"';
    return to;
}

/* Returns NULL for a value that the format cannot hold at all. */
static char *put_awkward(dfile_encoding_t *self, char *to, tbox_slice_t value)
{
    const dfile_format_t format = self->format;
    self->awkward++;
    if (format.syntax == DFILE_CSV)
        return put_quoted(to, value);

    bool blanked = false;
    for (size_t i = 0; i < value.size; i++) {
        char c = value.data[i];
        if (format.syntax == DFILE_PLAIN
                ? c == format.field_separator || c == format.record_separator
                : format.syntax == DFILE_ESCAPED && c == format.escape && i + 1 == value.size) {
            c = ' ';
            blanked = true;
        }
        if (c == format.field_separator || c == format.record_separator ||
            (format.syntax == DFILE_UNLOAD && c == format.escape)) {
            if (format.syntax == DFILE_PLAIN)
                return NULL;
            *to++ = format.escape;
        }
        *to++ = c;
    }
    self->blanked += blanked;
    return to;
}

static char *put_record_end(const dfile_encoding_t *self, const char *record, char *to)
{
    const dfile_format_t *format = &self->format;
    if (format->syntax != DFILE_UNLOAD)
        to--; /* no separator after the last field */
    if (format->syntax == DFILE_CSV && to == record)
        to = put_quoted(to, (tbox_slice_t){"", 0}); /* other programs skip an empty line */
    if (format->tolerant && to > record && to[-1] == '\r')
        *to++ = '\r'; /* the reader will drop one */
    *to++ = format->record_separator;
    return to;
}

static ssize_t encode_by_value(dfile_encoding_t *self)
{
    const tbox_wanted_t special = dfile_special_bytes(&self->format);
    uint64_t repeated[4];
    for (size_t i = 0; i < 4; i++)
        repeated[i] = tbox_repeat_byte((unsigned char)special.bytes[i]);

    char *to = self->base;
    for (size_t position = 0; position < self->batch.count; position++) {
        dfile_record_t record = dfile_batch_record(&self->batch, position);
        const char *record_start = to;
        self->offsets[position] = (uint32_t)(to - self->base);
        for (size_t field = 0; field < self->batch.field_count; field++) {
            tbox_slice_t value = dfile_record_value(record, field);
            if (!dfile_holds_any(value, repeated)) {
                tbox_padded_copy(to, value.data, value.size);
                to += value.size;
            } else if ((to = put_awkward(self, to, value)) == NULL) {
                tbox_set_error("%s holds a separator of %s, which cannot become a space as a space "
                               "is one too; give that dfile an escape character",
                               tbox_show(value).text, self->layout->owner);
                return dfile_fail_at(&self->batch, position, self->layout->names[field]);
            }
            *to++ = special.bytes[0];
        }
        to = put_record_end(self, record_start, to);
    }
    return to - self->base;
}

static bool is_verbatim(const dfile_batch_t *batch, const dfile_format_t *format)
{
    const dfile_format_t *found = batch->verbatim;
    if (found == NULL || found->field_separator != format->field_separator ||
        found->record_separator != format->record_separator)
        return false;
    return format->syntax == DFILE_DISPLAY ||
           (format->syntax == found->syntax && format->escape == found->escape &&
            format->tolerant == found->tolerant);
}

ssize_t dfile_delimited_encode(dfile_encoding_t *self)
{
    const dfile_batch_t *batch = &self->batch;
    const dfile_format_t *format = &self->format;
    const size_t count = batch->count, field_count = batch->field_count;
    const size_t first = dfile_batch_record(batch, 0).starts[0], extent = dfile_batch_extent(batch);
    const bool may_be_empty_line = format->syntax == DFILE_CSV && field_count == 1;
    const bool verbatim = is_verbatim(batch, format) && !may_be_empty_line;

    if (verbatim && batch->rows[count - 1] - batch->rows[0] == count - 1) {
        for (size_t position = 0; position < count; position++)
            self->offsets[position] =
                dfile_batch_record(batch, position).starts[0] - (uint32_t)first;
        self->base = batch->text + first;
        return (ssize_t)extent;
    }

    /* At worst every byte is doubled, and every value is in quotes. */
    if (dfile_encoding_reserve(self, 2 * extent + count * (field_count + 2)) < 0)
        return -1;
    if (verbatim)
        return (ssize_t)copy_verbatim(*self);
    if (!self->was_awkward && !may_be_empty_line) {
        tbox_slice_t bytes = {self->base, copy_delimited(*self)};
        size_t separators = count * (field_count + (format->syntax == DFILE_UNLOAD));
        if (format->syntax == DFILE_DISPLAY ||
            tbox_scanner()->count(bytes, dfile_special_bytes(format)) == separators)
            return (ssize_t)bytes.size;
    }
    return encode_by_value(self);
}
