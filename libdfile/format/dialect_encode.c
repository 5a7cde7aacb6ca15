/* Encoding delimited records value by value, so that the same dialect reads them back. */
#include "delimited.h"
#include "encode.h"
#include "tbox/value.h"

typedef struct {
    dfile_encoding_t *encoding;
    const dfile_format_t *format;
    const dfile_dialect_t *dialect;
    tbox_slice_t separator;
    uint64_t special[4]; /* for dfile_holds_any */
    size_t field;
} writing_t;

static char *put(char *to, tbox_slice_t text)
{
    memcpy(to, text.data, text.size);
    return to + text.size;
}

static bool starts_comment(const dfile_dialect_t *dialect, tbox_slice_t text)
{
    return dialect->comment.size > 0 && tbox_slice_starts(text, dialect->comment.text);
}

static bool is_formula(const writing_t *self, tbox_slice_t value)
{
    tbox_numeral_t unused;
    return self->dialect->excel && value.size > 1 && memchr("=+-@\t\r", value.data[0], 6) != NULL &&
           tbox_read_numeral(value, &unused) == TBOX_NOT_A_NUMBER;
}

static bool needs_quotes(const writing_t *self, tbox_slice_t value)
{
    const dfile_dialect_t *dialect = self->dialect;
    if ((dialect->trim && tbox_slice_trim(value).size < value.size) ||
        (self->field == 0 && starts_comment(dialect, value)) || dfile_is_null(dialect, value) ||
        (dialect->escape != '\0' && memchr(value.data, dialect->escape, value.size) != NULL))
        return true;
    if (!dfile_holds_any(value, self->special))
        return false;
    const bool is_last = self->field + 1 == self->encoding->batch.field_count;
    for (size_t i = 0; i < value.size; i++) {
        const char c = value.data[i];
        if (c == '"' || c == '\r' || c == self->format->record_separator ||
            dfile_separator_size(self->format, tbox_slice_from(value, i), is_last) > 0)
            return true;
    }
    return false;
}

static char *put_csv(const writing_t *self, char *to, tbox_slice_t value)
{
    const char escape = (char)(self->dialect->escape != '\0' ? self->dialect->escape : '"');
    const bool quoted = needs_quotes(self, value);
    if (quoted)
        *to++ = '"';
    if (is_formula(self, value))
        *to++ = '\'';
    if (!quoted)
        return put(to, value);
    for (size_t i = 0; i < value.size; i++) {
        if (value.data[i] == '"' || value.data[i] == escape)
            *to++ = escape;
        *to++ = value.data[i];
    }
    *to++ = '"';
    return to;
}

/* Returns NULL for a value that the format cannot hold. */
static char *put_value(const writing_t *self, char *to, size_t position, tbox_slice_t value)
{
    if (self->format->syntax == DFILE_CSV)
        return put_csv(self, to, value);
    if (is_formula(self, value))
        *to++ = '\'';
    return dfile_holds_any(value, self->special) || dfile_is_null(self->dialect, value)
               ? dfile_put_awkward(self->encoding, to, position, self->field)
               : put(to, value);
}

static char *put_empty(const writing_t *self, char *to, tbox_slice_t value)
{
    if (self->format->syntax == DFILE_UNLOAD &&
        dfile_indicator(&self->encoding->layout->types[self->field], value) == DFILE_STRING)
        return put(to, (tbox_slice_t){(const char[]){self->format->escape, ' '}, 2});
    return put(to, dfile_marker_slice(&self->dialect->nulls[0]));
}

static char *put_record(writing_t *self, char *to, size_t position)
{
    const dfile_batch_t *batch = &self->encoding->batch;
    const dfile_record_t record = dfile_batch_record(batch, position);
    char *const start = to;
    for (self->field = 0; self->field < batch->field_count; self->field++) {
        const tbox_slice_t value = dfile_record_value(record, self->field);
        if (self->field > 0)
            to = put(to, self->separator);
        to = value.size > 0 ? put_value(self, to, position, value) : put_empty(self, to, value);
        if (to == NULL)
            return NULL;
    }
    if (self->format->syntax == DFILE_UNLOAD)
        to = put(to, self->separator);
    if (starts_comment(self->dialect, (tbox_slice_t){start, (size_t)(to - start)})) {
        tbox_set_error("the record starts with %s, so %s would read it as a comment; give that "
                       "dfile the option csv, or another comment=",
                       self->dialect->comment.text, self->encoding->layout->owner);
        dfile_prefix_place(batch, position, NULL);
        return NULL;
    }
    return dfile_put_record_end(self->format, start, to);
}

ssize_t dfile_dialect_encode(dfile_encoding_t *encoding)
{
    const dfile_format_t *format = &encoding->format;
    const dfile_batch_t *batch = &encoding->batch;
    writing_t self = {encoding, format, &format->dialect, .separator = dfile_separator_of(format)};
    const tbox_wanted_t special = dfile_special_bytes(format);
    for (size_t i = 0; i < 4; i++)
        self.special[i] = tbox_repeat_byte((unsigned char)special.bytes[i]);

    /* At worst every byte is doubled, and each value has quotes and an apostrophe, or is null. */
    const size_t each_value = self.separator.size + format->dialect.nulls[0].size + 1;
    const size_t most =
        2 * dfile_batch_extent(batch) + batch->count * (batch->field_count * each_value + 3);
    if (dfile_check_text_size(most / 3) < 0 || dfile_encoding_reserve(encoding, most) < 0)
        return -1;
    char *to = encoding->base;
    for (size_t position = 0; position < batch->count; position++) {
        encoding->offsets[position] = (uint32_t)(to - encoding->base);
        if ((to = put_record(&self, to, position)) == NULL)
            return -1;
    }
    return to - encoding->base;
}
