/* The text format of PostgreSQL's COPY.
 *
 * A record is a line. A backslash takes the meaning from the byte after it, or with a letter or
 * digits stands for another byte. A value of just \N is NULL. A line of just \. ends the data. */
#include "codecs.h"
#include "encode.h"
#include "tbox/text.h"

static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";

/* Whether an odd number of backslashes comes just before this place. */
static bool is_escaped(const char *text, const char *at)
{
    const char *first = at;
    while (first > text && first[-1] == '\\')
        first--;
    return (at - first) % 2 == 1;
}

static ssize_t cut(dfile_index_t *index)
{
    tbox_slice_t text = dfile_index_bytes(index);
    for (const char *end; (end = memrchr(text.data, '\n', text.size)) != NULL;) {
        text.size = (size_t)(end - text.data);
        if (!is_escaped(text.data, end))
            return (ssize_t)text.size + 1;
    }
    return 0;
}

/* The record that starts the text, less its newline. Counts its lines. */
static dfile_span_t find_record(tbox_slice_t text, size_t *line_count)
{
    dfile_span_t span = {.line = (uint32_t)*line_count, .field_count = 1};
    const char *end = text.data - 1, *const last = text.data + text.size - 1;
    do {
        end = memchr(end + 1, '\n', (size_t)(last - end));
        ++*line_count;
    } while (is_escaped(text.data, end) && end < last);
    span.raw = (tbox_slice_t){text.data, (size_t)(end - text.data)};
    span.flaw = is_escaped(text.data, end) ? DFILE_UNCLOSED : DFILE_SOUND;
    return span;
}

/* Reads what follows a backslash, and returns the place after it. */
static const char *unescape(const char *at, const char *end, char *byte)
{
    const bool is_hex = *at == 'x' && at + 1 < end && tbox_hex_digit(at[1]) >= 0;
    if (!is_hex && (*at < '0' || *at > '7')) {
        const char *letter = memchr(letters, *at, strlen(letters));
        *byte = *(letter != NULL ? &meanings[letter - letters] : at);
        return at + 1;
    }
    const int base = is_hex ? 16 : 8;
    const char *const last = at + 2;
    int value = 0, digit;
    for (at += is_hex; at < end && at <= last && (digit = tbox_hex_digit(*at)) >= 0 && digit < base;
         at++)
        value = value * base + digit;
    *byte = (char)value;
    return at;
}

/* Copies a record's values to the end of the index's text, and counts them. The offsets of those
 * that the index has room for are listed; but the record is not added. */
static uint32_t copy_values(dfile_index_t *index, tbox_slice_t line)
{
    const char separator = index->format->field_separator, *const end = line.data + line.size;
    const size_t field_count = index->field_count;
    uint32_t *const starts = index->starts + index->record_count * field_count;
    char *const text = index->squeezed.data, *to = text + index->squeezed.size;
    uint32_t count = 0;
    for (const char *at = line.data; at <= end; at++) {
        const bool is_null =
            end - at >= 2 && memcmp(at, "\\N", 2) == 0 && (at + 2 == end || at[2] == separator);
        at += is_null ? 2 : 0;
        for (; at < end && *at != separator; to++)
            if ((*to = *at++) == '\\')
                at = unescape(at, end, to);
        if (++count <= field_count)
            starts[count] = (uint32_t)(to + 1 - text);
        *to++ = (char)(is_null ? DFILE_NULL_IF_EMPTY : DFILE_STRING);
    }
    return count;
}

static tbox_slice_t without_cr(const dfile_format_t *format, tbox_slice_t line)
{
    line.size -= format->tolerant && tbox_ends_ignoring_case(line, "\r") &&
                 !is_escaped(line.data, line.data + line.size - 1);
    return line;
}

static bool is_spaces(tbox_slice_t line, const dfile_format_t *format)
{
    return tbox_slice_trim(line).size == 0 &&
           memchr(line.data, format->field_separator, line.size) == NULL;
}

/* With one field, or before it is known how many there are, an empty line is a record. */
static bool is_passed_over(const dfile_index_t *index, tbox_slice_t line)
{
    return index->format->tolerant && index->field_count > 1 && is_spaces(line, index->format);
}

/* The offset of the first CR that no backslash comes before, or else the line's size. */
static size_t find_bare_cr(tbox_slice_t line)
{
    const char *const end = line.data + line.size;
    for (const char *cr = line.data; (cr = memchr(cr, '\r', (size_t)(end - cr))) != NULL; cr++)
        if (!is_escaped(line.data, cr))
            return (size_t)(cr - line.data);
    return line.size;
}

static int parse(dfile_index_t *index)
{
    if (dfile_index_start_copy(index) < 0)
        return -1;
    index->found = (struct dfile_findings){0};
    for (tbox_slice_t rest = dfile_index_bytes(index); rest.size > 0;) {
        dfile_span_t span = find_record(rest, &index->line_count);
        const tbox_slice_t line = without_cr(index->format, span.raw);
        rest = tbox_slice_from(rest, span.raw.size + 1);
        if (is_passed_over(index, line))
            continue;
        if ((index->found.passes_end = index->found.end_marker))
            break;
        if ((index->found.end_marker = tbox_slice_equal(line, tbox_slice_of("\\."))))
            continue;
        if (dfile_index_reserve_record(index, line.size) < 0)
            return -1;
        span.number = (uint32_t)(index->sound.count + index->flawed.count);
        if (span.flaw == DFILE_SOUND && index->format->tolerant && find_bare_cr(line) < line.size)
            span.flaw = DFILE_MALFORMED;
        if (span.flaw == DFILE_SOUND &&
            (span.field_count = copy_values(index, line)) != index->field_count)
            span.flaw = DFILE_WRONG_FIELD_COUNT;
        if (dfile_spans_add(span.flaw == DFILE_SOUND ? &index->sound : &index->flawed, span) < 0)
            return -1;
        if (span.flaw == DFILE_SOUND)
            index->squeezed.size = index->starts[++index->record_count * index->field_count];
    }
    index->text = index->squeezed.data;
    return 0;
}

static const char *explain(const dfile_index_t *index, const dfile_span_t *span)
{
    (void)index;
    tbox_set_error(
        "byte %zu: a CR has no newline after it in %s; COPY writes one in a value as \\r",
        find_bare_cr(span->raw) + 1, tbox_show(span->raw).text);
    return NULL;
}

static int parse_first(dfile_index_t *index)
{
    index->field_count = 0; /* so every record is listed as flawed, with its own count */
    if (parse(index) < 0)
        return -1;
    if (index->flawed.count == 0)
        return index->found.passes_end ? dfile_refuse_past_end() : 0;
    dfile_index_narrow(index, index->flawed.items[0]);
    return parse(index) < 0 ? -1 : 1;
}

const dfile_parser_t dfile_pgcopy_parser = {
    .cut = cut, .parse = parse, .parse_first = parse_first, .explain = explain};

/* Returns the place after the value, or NULL if it holds a NUL. */
static char *put_escaped(char *to, tbox_slice_t value, char separator)
{
    for (size_t i = 0; i < value.size; i++) {
        char c = value.data[i];
        const bool is_control = c >= '\b' && c <= '\r';
        if (c == '\0')
            return NULL;
        if (is_control || c == '\\' || c == separator)
            *to++ = '\\';
        *to++ = (char)(is_control ? letters[strchr(meanings, c) - meanings] : c);
    }
    return to;
}

ssize_t dfile_pgcopy_encode(dfile_encoding_t *self)
{
    const size_t field_count = self->batch.field_count;
    const char separator = self->format.field_separator;
    for (size_t position = 0; position < self->batch.count; position++) {
        const dfile_record_t record = dfile_batch_record(&self->batch, position);
        const size_t size = record.starts[field_count] - record.starts[0];
        char *to = dfile_encoding_begin_record(self, position, 2 * size + field_count);
        if (to == NULL)
            return -1;
        for (size_t field = 0; field < field_count; field++) {
            const tbox_slice_t value = dfile_record_value(record, field);
            if (dfile_value_is_null(&self->layout->types[field], value)) {
                to = mempcpy(to, "\\N", 2);
            } else if ((to = put_escaped(to, value, separator)) == NULL) {
                tbox_set_error("%s holds a NUL byte, which PostgreSQL does not take in text",
                               tbox_show(value).text);
                return dfile_fail_at(&self->batch, position, self->layout->names[field]);
            }
            *to++ = separator;
        }
        to[-1] = '\n';
        dfile_encoding_end_record(self, to);
    }
    return (ssize_t)self->size;
}
