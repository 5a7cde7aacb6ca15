/* The fixed format. A record is a line, or a stated number of bytes.
 *
 * Counting bytes cannot go wrong visibly: with a wrong length, or after one short line, every field
 * is simply taken from the wrong place. So a file's first bytes are inspected to learn whether it
 * is made of lines after all; if it is, each record must end as the first does. */
#include "encode.h"

static size_t line_end_size(tbox_slice_t record)
{
    if (record.size == 0 || record.data[record.size - 1] != '\n')
        return 0;
    return record.size > 1 && record.data[record.size - 2] == '\r' ? 2 : 1;
}

/* The length that all the lines share, if there are two or more; otherwise 0. */
static size_t common_line_length(tbox_slice_t text)
{
    size_t length = 0, count = 0;
    for (const char *end; (end = memchr(text.data, '\n', text.size)) != NULL; count++) {
        if (count > 0 && (size_t)(end + 1 - text.data) != length)
            return 0;
        length = (size_t)(end + 1 - text.data);
        text = tbox_slice_from(text, length);
    }
    return count > 1 && text.size < length ? length : 0;
}

ssize_t dfile_fixed_inspect(const dfile_fixed_t *fixed, tbox_slice_t head)
{
    size_t line = common_line_length(head), spare = fixed->length - fixed->extent;
    if (line > 0 && fixed->length % line != 0)
        return tbox_fail("the file has lines of %zu bytes, line end included, not records of %zu; "
                         "correct the record length, or give none",
                         line, fixed->length);
    if (head.size < fixed->length) /* a lone record, which may lack its line end */
        return (ssize_t)tbox_min(tbox_min(fixed->length - head.size, strlen("\r\n")), spare);
    return (ssize_t)tbox_min(line_end_size((tbox_slice_t){head.data, fixed->length}), spare);
}

bool dfile_fixed_complete(dfile_index_t *index, size_t whole)
{
    tbox_slice_t rest = tbox_slice_from(dfile_index_bytes(index), whole);
    if (rest.size + index->line_end_size == index->format->fixed->length &&
        line_end_size(rest) == 0) {
        memcpy(index->base + index->end, &"\r\n"[2 - index->line_end_size], index -> line_end_size);
        index->end += index->line_end_size;
        return true;
    }
    while (line_end_size(rest) > 0)
        rest = tbox_slice_trim((tbox_slice_t){rest.data, rest.size - line_end_size(rest)});
    index->end = index->begin + whole;
    return index->format->tolerant && rest.size == 0;
}

static ssize_t cut(dfile_index_t *index)
{
    tbox_slice_t text = dfile_index_bytes(index);
    size_t length = index->format->fixed->length;
    if (length > 0)
        return (ssize_t)(text.size - text.size % length);
    const char *last = memrchr(text.data, '\n', text.size);
    return last != NULL ? last + 1 - text.data : 0;
}

/* Takes the next record off the text, which holds whole ones. */
static dfile_span_t take_record(const dfile_index_t *index, tbox_slice_t *text)
{
    const dfile_fixed_t *fixed = index->format->fixed;
    dfile_span_t span = {.raw = {text->data, fixed->length}};
    if (fixed->length == 0)
        span.raw.size = (size_t)((char *)memchr(text->data, '\n', text->size) + 1 - text->data);
    *text = tbox_slice_from(*text, span.raw.size);

    if (fixed->length > 0) {
        if (line_end_size(span.raw) < index->line_end_size)
            span.flaw = DFILE_OUT_OF_STEP;
        else
            span.raw.size -= index->line_end_size;
        return span;
    }
    span.raw.size -= index->format->tolerant ? line_end_size(span.raw) : 1;
    if (span.raw.size < fixed->extent && !fixed->pads)
        span.flaw = DFILE_SHORT_LINE;
    if (span.raw.size > fixed->extent + 1 && index->format->tolerant &&
        memchr(span.raw.data + fixed->extent, '\r', span.raw.size - fixed->extent - 1) != NULL)
        span.flaw = DFILE_LONE_CR;
    return span;
}

/* Returns the end of the copy. */
static char *copy_value(char *to, tbox_slice_t record, dfile_column_t column)
{
    tbox_slice_t value = tbox_slice_from(record, tbox_min(column.start, record.size));
    value.size = tbox_min(value.size, column.width);
    size_t missing = column.width - value.size;
    while (column.trim_right && value.size > 0 && value.data[value.size - 1] == ' ')
        value.size--;
    while (column.trim_left && value.size > 0 && value.data[0] == ' ')
        value = tbox_slice_from(value, 1);
    tbox_padded_copy(to, value.data, value.size);
    if (missing == 0 || column.trim_right || (column.trim_left && value.size == 0))
        return to + value.size;
    memset(to + value.size, ' ', missing);
    return to + value.size + missing;
}

/* `most` is the room that a record's values can need. */
static int add_record(dfile_index_t *index, tbox_slice_t record, size_t most)
{
    tbox_buffer_t *text = &index->squeezed;
    const size_t field_count = index->field_count, first = index->record_count++ * field_count + 1;
    if (dfile_check_text_size(text->size + most) < 0 || tbox_buffer_reserve(text, most) < 0 ||
        TBOX_RESERVE(index->starts, index->starts_capacity,
                     first + field_count + DFILE_SPARE_STARTS) < 0)
        return -1;
    const dfile_column_t *columns = index->format->fixed->columns;
    uint32_t *starts = index->starts + first;
    char *const base = text->data, *to = base + text->size;
    for (size_t field = 0; field < field_count; field++) {
        to = copy_value(to, record, columns[field]) + 1;
        starts[field] = (uint32_t)(to - base);
    }
    text->size = (size_t)(to - base);
    index->starts[0] = 0;
    return 0;
}

/* Spaces enough to fill the fields are a record. */
static bool is_empty_line(const dfile_index_t *index, tbox_slice_t record)
{
    return record.size < index->format->fixed->extent && index->format->tolerant &&
           index->field_count > 1 && tbox_slice_trim(record).size == 0;
}

static int parse(dfile_index_t *index)
{
    size_t most = index->field_count;
    for (size_t field = 0; field < index->field_count; field++)
        most += index->format->fixed->columns[field].width;
    index->record_count = index->line_count = index->squeezed.size = 0;
    index->sound.count = index->flawed.count = 0;

    for (tbox_slice_t text = dfile_index_bytes(index); text.size > 0;) {
        dfile_span_t span = take_record(index, &text);
        span.line = (uint32_t)index->line_count++;
        span.number = (uint32_t)(index->sound.count + index->flawed.count);
        if (is_empty_line(index, span.raw))
            continue;
        if (dfile_spans_add(span.flaw ? &index->flawed : &index->sound, span) < 0 ||
            (span.flaw == DFILE_SOUND && add_record(index, span.raw, most) < 0))
            return -1;
    }
    index->text = index->squeezed.data;
    index->described = true;
    return 0;
}

const dfile_parser_t dfile_fixed_parser = {.cut = cut, .parse = parse};

static int put_column(const dfile_fixed_t *fixed, char *record, size_t field, tbox_slice_t value)
{
    const dfile_column_t column = fixed->columns[field];
    const uint64_t line_ends[4] = {tbox_repeat_byte('\n'), tbox_repeat_byte('\n'),
                                   tbox_repeat_byte('\r'), tbox_repeat_byte('\r')};
    if (value.size > column.width)
        return tbox_fail("%s is too long: it has %zu bytes, and the field's length is %zu",
                         tbox_show(value).text, value.size, column.width);
    if (fixed->line_end[0] != '\0' && dfile_holds_any(value, line_ends))
        return tbox_fail("%s holds a CR or a newline, which would break the line",
                         tbox_show(value).text);
    size_t indent = column.trim_left && !column.trim_right ? column.width - value.size : 0;
    memcpy(record + column.start + indent, value.data, value.size);
    return 0;
}

ssize_t dfile_fixed_encode(dfile_encoding_t *self)
{
    const dfile_fixed_t *fixed = self->format.fixed;
    const tbox_slice_t line_end = tbox_slice_of(fixed->line_end);
    const size_t size = self->batch.count * fixed->length;
    if (dfile_check_text_size(size) < 0 || dfile_encoding_reserve(self, size) < 0)
        return -1;
    memset(self->base, ' ', size);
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
