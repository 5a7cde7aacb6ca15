/* Parsing the fixed format. A record is a line, a stated number of bytes, or what follows a
 * mainframe's record descriptor: two bytes of length, which count the descriptor too, and two
 * zeros. Each column is copied out as text. */
#include "cobol_number.h"
#include "fixed_format.h"

size_t dfile_fixed_line_size(const dfile_format_t *format, tbox_slice_t text)
{
    const char usual = format->record_separator, other = dfile_other_line_end(format);
    if (other == usual) {
        const char *end = memchr(text.data, usual, text.size);
        return end != NULL ? (size_t)(end + 1 - text.data) : 0;
    }
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] == usual || text.data[at] == other)
            return at + 1;
    return 0;
}

size_t dfile_fixed_line_end_size(const dfile_format_t *format, tbox_slice_t text)
{
    if (text.size == 0)
        return 0;
    const char last = text.data[text.size - 1];
    if (last != format->record_separator && last != dfile_other_line_end(format))
        return 0;
    return text.size > 1 && text.data[text.size - 2] == '\r' ? 2 : 1;
}

/* The size of the record that a descriptor starts, itself included; 0 if it is no descriptor. */
static size_t described_size(const char *descriptor)
{
    const size_t size = (size_t)(unsigned char)descriptor[0] << 8 | (unsigned char)descriptor[1];
    return size >= DFILE_DESCRIPTOR_SIZE && descriptor[2] == 0 && descriptor[3] == 0 ? size : 0;
}

/* A bad descriptor counts as the last record, so that it is blamed with its number. */
static size_t cut_described(tbox_slice_t text)
{
    size_t whole = 0;
    while (text.size - whole >= DFILE_DESCRIPTOR_SIZE) {
        const size_t size = described_size(text.data + whole);
        if (size == 0)
            return whole + DFILE_DESCRIPTOR_SIZE;
        if (size > text.size - whole)
            break;
        whole += size;
    }
    return whole;
}

static ssize_t cut(dfile_index_t *index)
{
    const dfile_format_t *format = index->format;
    tbox_slice_t text = dfile_index_bytes(index);
    if (format->fixed->length > 0)
        return (ssize_t)(text.size - text.size % format->fixed->length);
    if (format->fixed->has_descriptors)
        return (ssize_t)cut_described(text);
    while (text.size > 0 && dfile_fixed_line_end_size(format, text) == 0)
        text.size--;
    return (ssize_t)text.size;
}

static tbox_slice_t without_last_spaces(tbox_slice_t text, char space)
{
    while (text.size >= 8 &&
           tbox_load_word(text.data + text.size - 8) == tbox_repeat_byte((unsigned char)space))
        text.size -= 8;
    while (text.size > 0 && text.data[text.size - 1] == space)
        text.size--;
    return text;
}

static dfile_flaw_t check_size(const dfile_format_t *format, tbox_slice_t record)
{
    const dfile_fixed_t *fixed = format->fixed;
    if (record.size <= fixed->extent)
        return record.size < fixed->shortest ? DFILE_SHORT_LINE : DFILE_SOUND;
    const tbox_slice_t rest = tbox_slice_from(record, fixed->extent);
    if (format->tolerant && memchr(rest.data, '\r', rest.size - 1) != NULL)
        return DFILE_LONE_CR;
    if (fixed->from_layout &&
        without_last_spaces(rest, dfile_charset_space(fixed->charset)).size > 0)
        return DFILE_LONG_LINE;
    return DFILE_SOUND;
}

/* Takes the next record off the text, which holds whole ones. */
static dfile_span_t take_record(const dfile_index_t *index, tbox_slice_t *text)
{
    const dfile_format_t *format = index->format;
    dfile_span_t span = {.raw = {text->data, format->fixed->length}};
    if (span.raw.size > 0) {
        const size_t due = dfile_fixed_due_line_end(index);
        *text = tbox_slice_from(*text, span.raw.size);
        if (due > 0 && dfile_fixed_line_end_size(format, span.raw) < due)
            span.flaw = DFILE_OUT_OF_STEP;
        else
            span.raw.size = tbox_max(span.raw.size - due, format->fixed->extent);
        return span;
    }
    if (format->fixed->has_descriptors) {
        const size_t size = described_size(text->data);
        span.raw.size = tbox_max(size, DFILE_DESCRIPTOR_SIZE);
        *text = tbox_slice_from(*text, span.raw.size);
        if (size == 0)
            return (dfile_span_t){span.raw, .flaw = DFILE_OUT_OF_STEP};
        span.raw = tbox_slice_from(span.raw, DFILE_DESCRIPTOR_SIZE);
    } else {
        span.raw.size = dfile_fixed_line_size(format, *text);
        *text = tbox_slice_from(*text, span.raw.size);
        const bool is_shifted =
            format->dialect.line_length > 0 &&
            dfile_fixed_is_shifted(format->fixed, span.raw, format->dialect.line_length);
        span.raw.size -= format->tolerant ? dfile_fixed_line_end_size(format, span.raw) : 1;
        if (is_shifted)
            return (dfile_span_t){span.raw, .flaw = DFILE_SHIFTED_LINE};
    }
    span.flaw = check_size(format, span.raw);
    return span;
}

/* Turns columns into text. */
typedef struct {
    const dfile_fixed_t *fixed;
    char space;
    dfile_transcoder_t transcoder;
    tbox_buffer_t padded; /* a short record, with spaces after it */
    size_t fault;         /* after a failure, the offset of the wrong byte in its column */
} decoder_t;

static decoder_t new_decoder(const dfile_fixed_t *fixed)
{
    return (decoder_t){
        fixed, dfile_charset_space(fixed->charset), {.charset = fixed->charset}, .fault = 0};
}

static void free_decoder(decoder_t *self)
{
    dfile_transcoder_close(&self->transcoder);
    tbox_buffer_free(&self->padded);
}

/* The bytes of all the columns. */
static const char *complete_record(decoder_t *self, tbox_slice_t record)
{
    if (record.size >= self->fixed->extent)
        return record.data;
    if (tbox_buffer_reserve(&self->padded, self->fixed->extent) < 0)
        return NULL;
    memset(self->padded.data + record.size, self->space, self->fixed->extent - record.size);
    return memcpy(self->padded.data, record.data, record.size);
}

static size_t room_for(const dfile_fixed_t *fixed, const dfile_column_t *column)
{
    if (column->usage != DFILE_CHARACTERS)
        return DFILE_COBOL_NUMBER_ROOM;
    return fixed->charset != NULL ? DFILE_MOST_UTF8_GROWTH * (column->width + 1) : column->width;
}

/* Returns the end of the value, or NULL. Only a failure of text leaves a reason. */
static inline char *decode(decoder_t *self, const dfile_column_t *column, const char *record,
                           char *to)
{
    tbox_slice_t value = {record + column->start, column->width};
    if (column->usage != DFILE_CHARACTERS)
        return dfile_cobol_number_read(self->fixed, column, value.data, to, &self->fault);
    if (column->trim_right)
        value = without_last_spaces(value, self->space);
    while (column->trim_left && value.size > 0 && value.data[0] == self->space)
        value = tbox_slice_from(value, 1);
    if (self->transcoder.charset == NULL) {
        tbox_padded_copy(to, value.data, value.size);
        return to + value.size;
    }
    self->fault = 0;
    const ssize_t size = dfile_transcoder_decode(&self->transcoder, value, to);
    return size >= 0 ? to + size : NULL;
}

/* `most` is the room that a record's values can need. A bad value makes the span flawed. */
static int add_record(dfile_index_t *index, decoder_t *decoder, dfile_span_t *span, size_t most)
{
    tbox_buffer_t *text = &index->squeezed;
    const size_t field_count = index->field_count, first = index->record_count * field_count + 1;
    const char *record = complete_record(decoder, span->raw);
    if (record == NULL || dfile_check_text_size(text->size + most) < 0 ||
        tbox_buffer_reserve(text, most) < 0 ||
        TBOX_RESERVE(index->starts, index->starts_capacity,
                     first + field_count + DFILE_SPARE_STARTS) < 0)
        return -1;
    const dfile_column_t *columns = decoder->fixed->columns;
    uint32_t *starts = index->starts + first;
    char *const base = text->data, *to = base + text->size;
    index->starts[0] = 0;
    for (size_t field = 0; field < field_count; field++) {
        if ((to = decode(decoder, &columns[field], record, to)) == NULL) {
            span->flaw = DFILE_BAD_COLUMN;
            return 0;
        }
        starts[field] = (uint32_t)(++to - base);
    }
    text->size = (size_t)(to - base);
    index->record_count++;
    return 0;
}

/* Spaces enough to fill the fields are a record. */
static bool is_empty_line(const dfile_index_t *index, tbox_slice_t record)
{
    const dfile_fixed_t *fixed = index->format->fixed;
    return record.size < fixed->extent && index->format->tolerant &&
           (index->field_count > 1 || (fixed->from_layout && record.size < fixed->shortest)) &&
           tbox_slice_trim(record).size == 0;
}

/* Whether the bytes from start to end are more than spaces, or zeros, in any sound record. */
static bool has_data_between(const dfile_index_t *index, size_t start, size_t end)
{
    const char space = dfile_charset_space(index->format->fixed->charset);
    for (size_t i = 0; i < index->sound.count && start < end; i++) {
        const tbox_slice_t record = index->sound.items[i].raw;
        const tbox_slice_t bytes = tbox_slice_from(
            (tbox_slice_t){record.data, tbox_min(end, record.size)}, tbox_min(start, record.size));
        if (without_last_spaces(bytes, space).size > 0 && without_last_spaces(bytes, '\0').size > 0)
            return true;
    }
    return false;
}

/* A layout's columns are in the order of their bytes. */
static bool has_data_in_fillers(const dfile_index_t *index)
{
    const dfile_fixed_t *fixed = index->format->fixed;
    size_t end = 0;
    for (size_t field = 0; field < index->field_count; field++) {
        const dfile_column_t *column = &fixed->columns[field];
        if (has_data_between(index, end, column->start))
            return true;
        end = tbox_max(end, column->start + column->width);
    }
    return has_data_between(index, end, fixed->extent);
}

static int parse(dfile_index_t *index)
{
    const dfile_fixed_t *fixed = index->format->fixed;
    size_t most = index->field_count;
    for (size_t field = 0; field < index->field_count; field++)
        most += room_for(fixed, &fixed->columns[field]);
    index->record_count = index->line_count = index->squeezed.size = 0;
    index->sound.count = index->flawed.count = 0;

    decoder_t decoder = new_decoder(fixed);
    int status = 0;
    for (tbox_slice_t text = dfile_index_bytes(index); text.size > 0 && status == 0;) {
        dfile_span_t span = take_record(index, &text);
        span.line = (uint32_t)index->line_count++;
        span.number = (uint32_t)(index->sound.count + index->flawed.count);
        if (is_empty_line(index, span.raw))
            continue;
        if (span.flaw == DFILE_SOUND)
            status = add_record(index, &decoder, &span, most);
        if (status == 0)
            status = dfile_spans_add(span.flaw ? &index->flawed : &index->sound, span);
    }
    free_decoder(&decoder);
    index->text = index->squeezed.data;
    index->described = true;
    index->found.undescribed = fixed->from_layout && has_data_in_fillers(index);
    return status;
}

static int parse_first(dfile_index_t *index)
{
    for (tbox_slice_t text = dfile_index_bytes(index); text.size > 0;) {
        const char *start = text.data;
        if (is_empty_line(index, take_record(index, &text).raw))
            continue;
        index->begin = (size_t)(start - index->base);
        index->end = (size_t)(text.data - index->base);
        return parse(index) < 0 ? -1 : 1;
    }
    return 0;
}

const dfile_parser_t dfile_fixed_parser = {.cut = cut, .parse = parse, .parse_first = parse_first};

static int add_value(decoder_t *self, tbox_slice_t raw, size_t field, tbox_buffer_t *text)
{
    const dfile_column_t *column = &self->fixed->columns[field];
    const char *record = complete_record(self, raw);
    if (record == NULL || tbox_buffer_reserve(text, room_for(self->fixed, column)) < 0)
        return -1;
    const char *end = decode(self, column, record, text->data + text->size);
    if (end == NULL && column->usage != DFILE_CHARACTERS)
        dfile_cobol_number_explain(self->fixed, column, record + column->start);
    if (end == NULL)
        return tbox_fail_within("byte %zu", column->start + self->fault + 1);
    text->size = (size_t)(end - text->data);
    return 0;
}

int dfile_fixed_value(const dfile_fixed_t *fixed, tbox_slice_t record, size_t field,
                      tbox_buffer_t *text)
{
    decoder_t decoder = new_decoder(fixed);
    int status = add_value(&decoder, record, field, text);
    free_decoder(&decoder);
    return status;
}
