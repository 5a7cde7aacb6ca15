/* Encoding records.
 *
 * A record in a batch already has a spare byte after each value, so encoding is nearly always one
 * copy, with separators or lengths stored into the gaps. That is wrong if a value holds a special
 * byte. Rather than test each value, the finished chunk has its special bytes counted by vector
 * code; if there are more than were put there, it is made again value by value. */
#include "format.h"

enum { LONGEST_PACKED_VALUE = 255 };

typedef struct {
    dfile_format_t format;
    const dfile_layout_t *layout;
    dfile_batch_t batch; /* a copy, which stores through char cannot be thought to change */
    uint32_t *offsets;
    char *base;
    size_t awkward, blanked; /* values */
} encoding_t;

static size_t copy_verbatim(encoding_t self)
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

static size_t copy_delimited(encoding_t self)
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

static int refuse_long_value(const encoding_t *self, size_t position)
{
    size_t field = 0;
    while (dfile_batch_value(&self->batch, position, field).size <= LONGEST_PACKED_VALUE)
        field++;
    tbox_set_error("a value of %zu bytes is too long for the packed dfile %s, whose limit is %d; "
                   "give that a delimited format",
                   dfile_batch_value(&self->batch, position, field).size, self->layout->owner,
                   LONGEST_PACKED_VALUE);
    return dfile_fail_at(&self->batch, position, self->layout->names[field]);
}

static ssize_t copy_packed(encoding_t self)
{
    const size_t field_count = self.batch.field_count;
    size_t size = 0;
    for (size_t position = 0; position < self.batch.count; position++) {
        dfile_record_t record = dfile_batch_record(&self.batch, position);
        const size_t first = record.starts[0], record_size = record.starts[field_count] - first;
        self.offsets[position] = (uint32_t)size;
        tbox_padded_copy(self.base + size + 1, record.text + first, record_size);
        size_t all_lengths = 0, start = first;
        for (size_t field = 1; field <= field_count; field++) {
            size_t next = record.starts[field], length = next - start - 1;
            self.base[size + start - first] = (char)length;
            all_lengths |= length;
            start = next;
        }
        if (all_lengths > LONGEST_PACKED_VALUE) {
            const encoding_t copy = self;
            return refuse_long_value(&copy, position);
        }
        size += record_size;
    }
    return (ssize_t)size;
}

static inline bool holds_any(tbox_slice_t value, const uint64_t repeated[4])
{
    for (size_t at = 0; at < value.size; at += 8) {
        uint64_t word = tbox_load_word(value.data + at), found = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            found |= ((word ^ repeated[i]) - tbox_repeat_byte(1)) & ~(word ^ repeated[i]);
        if (value.size - at < 8)
            found &= tbox_first_bytes(value.size - at);
        if ((found & tbox_repeat_byte(0x80)) != 0)
            return true;
    }
    return false;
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
static char *put_awkward(encoding_t *self, char *to, tbox_slice_t value)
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

static char *put_record_end(const encoding_t *self, const char *record, char *to)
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

static ssize_t encode_by_value(encoding_t *self)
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
            if (!holds_any(value, repeated)) {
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

static int put_column(const dfile_fixed_t *fixed, char *record, size_t field, tbox_slice_t value)
{
    const dfile_column_t column = fixed->columns[field];
    const uint64_t line_ends[4] = {tbox_repeat_byte('\n'), tbox_repeat_byte('\n'),
                                   tbox_repeat_byte('\r'), tbox_repeat_byte('\r')};
    if (value.size > column.width)
        return tbox_fail("%s is too long: it has %zu bytes, and the field's length is %zu",
                         tbox_show(value).text, value.size, column.width);
    if (fixed->line_end[0] != '\0' && holds_any(value, line_ends))
        return tbox_fail("%s holds a CR or a newline, which would break the line",
                         tbox_show(value).text);
    size_t indent = column.trim_left && !column.trim_right ? column.width - value.size : 0;
    memcpy(record + column.start + indent, value.data, value.size);
    return 0;
}

static ssize_t encode_fixed(encoding_t *self, tbox_buffer_t *storage)
{
    const dfile_fixed_t *fixed = self->format.fixed;
    const tbox_slice_t line_end = tbox_slice_of(fixed->line_end);
    const size_t size = self->batch.count * fixed->length;
    if (dfile_check_text_size(size) < 0 || tbox_buffer_reserve(storage, size) < 0)
        return -1;
    self->base = memset(storage->data, ' ', size);
    for (size_t position = 0; position < self->batch.count; position++) {
        dfile_record_t record = dfile_batch_record(&self->batch, position);
        char *to = self->base + position * fixed->length;
        self->offsets[position] = (uint32_t)(to - self->base);
        for (size_t field = 0; field < self->batch.field_count; field++)
            if (put_column(fixed, to, field, dfile_record_value(record, field)) < 0)
                return dfile_fail_at(&self->batch, position, self->layout->names[field]);
        memcpy(to + fixed->length - line_end.size, line_end.data, line_end.size);
    }
    return (ssize_t)size;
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

/* Returns the size of the bytes, and leaves them in the chunk's storage or the batch's text. */
static ssize_t encode(encoding_t *self, dfile_chunk_t *chunk)
{
    const dfile_batch_t *batch = &self->batch;
    const dfile_format_t *format = &self->format;
    const size_t count = batch->count, field_count = batch->field_count;
    const size_t first = dfile_batch_record(batch, 0).starts[0];
    const size_t extent = dfile_batch_record(batch, count - 1).starts[field_count] - first;
    const bool may_be_empty_line = format->syntax == DFILE_CSV && field_count == 1;
    const bool verbatim = is_verbatim(batch, format) && !may_be_empty_line;

    if (format->syntax == DFILE_FIXED)
        return encode_fixed(self, &chunk->storage);
    if (verbatim && batch->rows[count - 1] - batch->rows[0] == count - 1) {
        for (size_t position = 0; position < count; position++)
            self->offsets[position] =
                dfile_batch_record(batch, position).starts[0] - (uint32_t)first;
        self->base = batch->text + first;
        return (ssize_t)extent;
    }

    /* At worst every byte is doubled, and every value is in quotes. */
    if (tbox_buffer_reserve(&chunk->storage, 2 * extent + count * (field_count + 2)) < 0)
        return -1;
    self->base = chunk->storage.data;
    if (verbatim)
        return (ssize_t)copy_verbatim(*self);
    if (format->syntax == DFILE_PACKED)
        return copy_packed(*self);
    if (!chunk->was_awkward && !may_be_empty_line) {
        tbox_slice_t bytes = {self->base, copy_delimited(*self)};
        size_t separators = count * (field_count + (format->syntax == DFILE_UNLOAD));
        if (format->syntax == DFILE_DISPLAY ||
            tbox_scanner()->count(bytes, dfile_special_bytes(format)) == separators)
            return (ssize_t)bytes.size;
    }
    return encode_by_value(self);
}

int dfile_encode_records(const dfile_format_t *format, const dfile_layout_t *layout,
                         const dfile_batch_t *batch, dfile_chunk_t *chunk, size_t *blanked)
{
    if (TBOX_RESERVE(chunk->offsets, chunk->offsets_capacity, batch->count + 1) < 0)
        return -1;
    encoding_t self = {*format, layout, *batch, chunk->offsets, .base = batch->text};
    ssize_t size = batch->count > 0 ? encode(&self, chunk) : 0;
    if (size < 0)
        return -1;
    chunk->bytes = (tbox_slice_t){self.base, (size_t)size};
    chunk->count = batch->count;
    chunk->offsets[batch->count] = (uint32_t)size;
    chunk->was_awkward = self.awkward > 0;
    *blanked += self.blanked;

    for (size_t i = 0; size > DFILE_LONGEST_RECORD && i < batch->count; i++) {
        if (chunk->offsets[i + 1] - chunk->offsets[i] > DFILE_LONGEST_RECORD + 1) {
            tbox_set_error("the record for %s is longer than the limit of %d MiB", layout->owner,
                           DFILE_LONGEST_RECORD >> 20);
            return dfile_fail_at(batch, i, NULL);
        }
    }
    return 0;
}
