/* Encoding the delimited formats.
 *
 * A record in a batch already has a spare byte after each value, so encoding is nearly always one
 * copy, with separators stored into the gaps. That is wrong if a value holds a special
 * byte. Rather than test each value, the finished chunk has its special bytes counted by vector
 * code; if there are more than were put there, it is made again value by value. */
#include "delimited.h"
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

/* For records that lie end to end. */
static size_t copy_at_once(dfile_encoding_t self)
{
    const size_t field_count = self.batch.field_count, size = dfile_batch_extent(&self.batch);
    const uint32_t *const starts = dfile_batch_record(&self.batch, 0).starts;
    const size_t first = starts[0];
    memcpy(self.base, self.batch.text + first, size);
#pragma GCC unroll 8
    for (size_t value = 1; value <= self.batch.count * field_count; value++)
        self.base[starts[value] - first - 1] = self.format.field_separator;
    for (size_t position = 0; position < self.batch.count; position++) {
        self.offsets[position] = (uint32_t)(starts[position * field_count] - first);
        self.base[starts[(position + 1) * field_count] - first - 1] = self.format.record_separator;
    }
    return size;
}

static size_t copy_delimited(dfile_encoding_t self)
{
    const size_t field_count = self.batch.field_count;
    const bool closes_last_field = self.format.syntax == DFILE_UNLOAD;
    if (dfile_batch_is_unbroken(&self.batch, 0, self.batch.count) && !closes_last_field)
        return copy_at_once(self);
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
    const uint64_t quote = tbox_repeat_byte('"');
    *to++ = '"';
    if (!dfile_holds_any(value, (const uint64_t[]){quote, quote, quote, quote})) {
        tbox_padded_copy(to, value.data, value.size);
        to += value.size;
    } else {
        for (size_t i = 0; i < value.size; i++)
            if ((*to++ = value.data[i]) == '"')
                *to++ = '"';
    }
    *to++ = '"';
    return to;
}

static ssize_t encode_by_value(dfile_encoding_t *self)
{
    const dfile_batch_t batch = self->batch;
    const dfile_format_t format = self->format;
    size_t awkward = 0;
    const tbox_wanted_t special = dfile_special_bytes(&self->format);
    uint64_t repeated[4];
    for (size_t i = 0; i < 4; i++)
        repeated[i] = tbox_repeat_byte((unsigned char)special.bytes[i]);

    char *to = self->base;
    for (size_t position = 0; position < batch.count; position++) {
        dfile_record_t record = dfile_batch_record(&batch, position);
        const char *record_start = to;
        self->offsets[position] = (uint32_t)(to - self->base);
        for (size_t field = 0; field < batch.field_count; field++) {
            tbox_slice_t value = dfile_record_value(record, field);
            if (!dfile_holds_any(value, repeated)) {
                tbox_padded_copy(to, value.data, value.size);
                to += value.size;
            } else {
                awkward++;
                to = format.syntax == DFILE_CSV ? put_quoted(to, value)
                                                : dfile_put_awkward(self, to, position, field);
                if (to == NULL)
                    return -1;
            }
            *to++ = special.bytes[0];
        }
        to = dfile_put_record_end(&format, record_start, to - (format.syntax != DFILE_UNLOAD));
    }
    self->awkward = awkward;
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

static bool has_empty_strings(const dfile_encoding_t *self)
{
    for (size_t field = 0; field < self->batch.field_count; field++) {
        if (!dfile_is_indicated(self->layout->types[field]))
            continue;
        for (size_t position = 0; position < self->batch.count; position++) {
            const tbox_slice_t value = dfile_batch_value(&self->batch, position, field);
            if (value.size == 0 && dfile_indicator_after(value) == DFILE_STRING)
                return true;
        }
    }
    return false;
}

ssize_t dfile_delimited_encode(dfile_encoding_t *self)
{
    const dfile_batch_t *batch = &self->batch;
    const dfile_format_t *format = &self->format;
    const size_t count = batch->count, field_count = batch->field_count;
    const size_t first = dfile_batch_record(batch, 0).starts[0], extent = dfile_batch_extent(batch);
    const bool may_be_empty_line = format->syntax == DFILE_CSV && field_count == 1;
    const bool verbatim = is_verbatim(batch, format) && !may_be_empty_line;

    if (dfile_dialect_changes_writing(&format->dialect) ||
        (format->syntax == DFILE_UNLOAD && has_empty_strings(self)))
        return dfile_dialect_encode(self);
    if (verbatim && dfile_batch_is_unbroken(batch, 0, count)) {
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

/* `separated` is a text that has the separators between its values already; or NULL. */
static ssize_t copy_spans(const dfile_format_t *format, const dfile_frame_t *frame,
                          const dfile_field_span_t spans[], size_t span_count,
                          const char *separated, dfile_chunk_t *chunk)
{
    const char separator = format->field_separator, terminator = format->record_separator;
    const uint32_t *const rows = frame->rows;
    uint32_t *const offsets = chunk->offsets;
    char *base = chunk->storage.data;
    size_t size = 0, capacity = chunk->storage.capacity;
    for (size_t position = 0, count = frame->count; position < count; position++) {
        const size_t row = rows[position];
        offsets[position] = (uint32_t)size;
        for (size_t i = 0; i < span_count; i++) {
            const dfile_field_span_t span = spans[i];
            const uint32_t *starts = span.first.starts + row * span.first.stride;
            const size_t first = starts[0], span_size = starts[span.count] - first;
            if (__builtin_expect(size + span_size >= capacity, 0)) {
                if (size + span_size > DFILE_LONGEST_RECORD)
                    return 0;
                if (tbox_buffer_reserve(&chunk->storage, 2 * (size + span_size)) < 0)
                    return -1;
                base = chunk->storage.data;
                capacity = chunk->storage.capacity;
            }
            tbox_padded_copy(base + size, span.first.text + first, span_size);
            for (size_t field = 1; span.first.text != separated && field < span.count; field++)
                base[size + starts[field] - first - 1] = separator;
            size += span_size;
            base[size - 1] = separator;
        }
        base[size - 1] = terminator;
    }
    return size <= DFILE_LONGEST_RECORD ? (ssize_t)size : 0;
}

int dfile_delimited_encode_frame(const dfile_format_t *format, dfile_frame_t *frame,
                                 const size_t fields[], size_t field_count, dfile_chunk_t *chunk)
{
    if (chunk->was_awkward || field_count < 2 || format->syntax == DFILE_UNLOAD ||
        format->syntax == DFILE_DISPLAY || dfile_dialect_changes_writing(&format->dialect))
        return 0;
    dfile_field_span_t *spans = tbox_stack_push(frame->stack, field_count, sizeof *spans);
    const ssize_t span_count =
        spans != NULL ? dfile_frame_spans(frame, fields, field_count, spans) : -1;
    if (span_count < 0 ||
        TBOX_RESERVE(chunk->offsets, chunk->offsets_capacity, frame->count + 1) < 0)
        return -1;
    const dfile_batch_t *read = frame->origin->records;
    const char *separated = read != NULL && is_verbatim(read, format) ? read->text : NULL;
    if (read != NULL && span_count == 1 && spans->first.text == read->text &&
        field_count == read->field_count && (separated != NULL || frame->origin_rows == NULL))
        return 0; /* whole records go more quickly as a batch */

    const ssize_t size = copy_spans(format, frame, spans, (size_t)span_count, separated, chunk);
    if (size <= 0)
        return (int)size;
    chunk->bytes = (tbox_slice_t){chunk->storage.data, (size_t)size};
    chunk->count = frame->count;
    chunk->offsets[frame->count] = (uint32_t)size;
    chunk->positions = NULL;
    chunk->was_awkward = tbox_scanner()->count(chunk->bytes, dfile_special_bytes(format)) !=
                         frame->count * field_count;
    return !chunk->was_awkward && !dfile_may_need_marks(format, field_count, chunk);
}
