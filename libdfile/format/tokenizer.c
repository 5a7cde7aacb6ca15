/* A value is an optional quoted part, and then bare text up to a separator or the line's end. Bytes
 * that can mean nothing are copied in runs; each of the others is looked at alone. */
#include "tokenizer.h"

typedef enum { AT_SEPARATOR, AT_LINE_END, AT_TEXT_END } ending_t;

typedef struct {
    char *to; /* NULL if it is only measured */
    size_t size;
    size_t firm;     /* its size after the last quote or escape; trimming stops there */
    const char *end; /* in the text */
} value_t;

bool dfile_passes_separators(const dfile_format_t *format)
{
    return format->dialect.saved && !format->dialect.keep_empty && !tbox_is_strict() &&
           (format->syntax == DFILE_CSV || format->syntax == DFILE_PLAIN);
}

void dfile_tokenizer_start(dfile_tokenizer_t *self, const dfile_format_t *format, tbox_slice_t text,
                           bool complete)
{
    *self = (dfile_tokenizer_t){format,
                                &format->dialect,
                                dfile_separator_of(format),
                                .escape = -1,
                                .passes_separators = dfile_passes_separators(format),
                                .refuses_padding = tbox_is_strict() && !format->dialect.trim,
                                .at = text.data,
                                .end = text.data + text.size,
                                .complete = complete};
    if (format->syntax == DFILE_ESCAPED || format->syntax == DFILE_UNLOAD)
        self->escape = (unsigned char)format->escape;
    else if (self->dialect->escape != '\0')
        self->escape = (unsigned char)self->dialect->escape;

    const tbox_wanted_t special = dfile_special_bytes(format);
    for (size_t i = 0; i < sizeof special.bytes; i++)
        self->stops[(unsigned char)special.bytes[i]] = true;
    if (self->escape >= 0)
        self->stops[self->escape] = true;
}

static bool has_at(const dfile_tokenizer_t *self, const char *at, tbox_slice_t text)
{
    return (size_t)(self->end - at) >= text.size && *at == text.data[0] &&
           (text.size == 1 || memcmp(at, text.data, text.size) == 0);
}

/* Where CR alone ends lines, so does CR CR LF, which is CRLF converted once too often. */
static size_t lone_cr_size(const dfile_tokenizer_t *self, const char *at)
{
    size_t returns = at + 1 < self->end && at[1] == '\r' ? 2 : 1;
    if (at + returns == self->end)
        return self->complete;
    return at[returns] == '\n' ? returns + 1 : 1;
}

/* The size of the line end that starts here, or 0. */
static inline size_t line_end_size(const dfile_tokenizer_t *self, const char *at)
{
    if (at == self->end)
        return 0;
    if (*at == self->format->record_separator)
        return 1;
    if (*at != '\r' || !self->format->tolerant)
        return 0;
    if (self->dialect->cr_ends_lines)
        return lone_cr_size(self, at);
    return at + 1 < self->end && at[1] == '\n' ? 2 : 0;
}

static void keep_byte(value_t *value, char byte)
{
    if (value->to != NULL)
        value->to[value->size] = byte;
    value->size++;
}

/* False if the text ends first. */
static inline bool take_run(dfile_tokenizer_t *self, value_t *value)
{
    const char *at = self->at, *const end = self->end;
    if (value->to == NULL)
        while (at < end && !self->stops[(unsigned char)*at])
            at++;
    else
        for (char *to = value->to + value->size; at < end && !self->stops[(unsigned char)*at];)
            *to++ = *at++;
    value->size += (size_t)(at - self->at);
    self->at = at;
    return at < end;
}

static bool can_be_escaped(const dfile_tokenizer_t *self, const char *at)
{
    if (self->format->syntax == DFILE_UNLOAD)
        return true;
    if (self->format->syntax == DFILE_CSV)
        return self->stops[(unsigned char)*at] || *at == '0';
    return *at == self->format->field_separator || line_end_size(self, at) > 0;
}

/* Takes one byte as data: the next, or the one that it escapes. */
static void take_byte(dfile_tokenizer_t *self, value_t *value)
{
    const bool csv = self->format->syntax == DFILE_CSV;
    char byte = *self->at++;
    if ((unsigned char)byte == self->escape && self->at < self->end &&
        can_be_escaped(self, self->at)) {
        /* An escape before CRLF reaches the newline, as in lexer.c. */
        self->at += !csv && line_end_size(self, self->at) == 2;
        byte = *self->at++;
        if (csv && byte == '0')
            byte = '\0';
        value->firm = value->size + 1;
    }
    self->line += byte == self->format->record_separator;
    keep_byte(value, byte);
}

/* From just after the opening quote. False if the text ends first. */
static bool take_quoted(dfile_tokenizer_t *self, value_t *value)
{
    while (take_run(self, value)) {
        if (*self->at != '"') {
            take_byte(self, value);
        } else if (++self->at < self->end && *self->at == '"') {
            keep_byte(value, *self->at++);
        } else {
            value->firm = value->size;
            return true;
        }
    }
    return false;
}

static inline ending_t take_bare(dfile_tokenizer_t *self, value_t *value)
{
    for (; take_run(self, value); take_byte(self, value)) {
        value->end = self->at;
        bool separated = has_at(self, self->at, self->separator);
        if (separated)
            self->at += self->separator.size;
        if (separated && self->format->syntax != DFILE_UNLOAD)
            return AT_SEPARATOR;
        size_t size = line_end_size(self, self->at);
        self->at += size;
        if (size > 0 || separated)
            return size > 0 ? AT_LINE_END : AT_SEPARATOR;
    }
    value->end = self->at;
    return AT_TEXT_END;
}

static const char *after_spaces(const dfile_tokenizer_t *self, const char *at)
{
    while (at < self->end && dfile_is_padding(self->format, *at))
        at++;
    return at;
}

static bool is_escape_and(const dfile_tokenizer_t *self, tbox_slice_t raw, char byte)
{
    return raw.size == 2 && (unsigned char)raw.data[0] == self->escape && raw.data[1] == byte;
}

/* It goes by the value as it stands in the text, so quotes and escapes keep a value from this. */
static bool is_null(const dfile_tokenizer_t *self, tbox_slice_t raw)
{
    return dfile_is_null(self->dialect, raw) ||
           (self->format->syntax == DFILE_CSV && is_escape_and(self, raw, 'N'));
}

static ending_t take_value(dfile_tokenizer_t *self, value_t *value, dfile_tokens_t *tokens)
{
    const char *const first = self->at, *const visible = after_spaces(self, first);
    const bool quoted = self->format->syntax == DFILE_CSV && visible < self->end &&
                        *visible == '"' &&
                        (visible == first || dfile_quotes_may_be_padded(self->format));
    const bool trims = quoted ? dfile_quotes_may_be_padded(self->format) : self->dialect->trim;
    const char *const start = trims ? visible : first;
    self->at = start + quoted;
    tokens->bare &= !quoted;
    if (quoted && !take_quoted(self, value))
        return AT_TEXT_END;
    const size_t quoted_size = value->size;
    const ending_t ending = take_bare(self, value);
    const bool padded = quoted && (visible > first || value->size > quoted_size);
    while (trims && value->size > value->firm && dfile_is_padding(self->format, value->end[-1]))
        value->size--, value->end--;

    const tbox_slice_t raw = {start, (size_t)(value->end - start)};
    const bool spaced = self->format->syntax == DFILE_UNLOAD && is_escape_and(self, raw, ' ');
    const bool empty_string = spaced ? !dfile_is_null(self->dialect, (tbox_slice_t){raw.data, 1})
                                     : self->dialect->is_sheet && quoted && value->size == 0;
    if (quoted && value->size > quoted_size)
        tokens->span.flaw = DFILE_TEXT_AFTER_QUOTE;
    else if (padded && self->refuses_padding && tokens->span.flaw == DFILE_SOUND)
        tokens->span.flaw = DFILE_SPACE_BY_QUOTE;
    if (spaced || is_null(self, raw))
        value->size = 0;
    if (value->to != NULL)
        value->to[value->size] = (char)(empty_string ? DFILE_STRING : DFILE_NULL_IF_EMPTY);
    tokens->quoted |= quoted;
    tokens->bare &= raw.size == 0;
    tokens->filled += value->size > 0;
    if (value->size > 0)
        tokens->width = tokens->span.field_count + 1;
    tokens->closed = value->size == 0 && tokens->span.field_count > 0;
    return ending;
}

/* Empties a record that has only DFILE_EMPTY_RECORD_MARK. */
static void drop_bare_mark(const dfile_values_t *values, const dfile_tokens_t *tokens)
{
    if (values == NULL || tokens->width != 1 || tokens->span.field_count == 1 ||
        !tbox_slice_equal(dfile_record_value((dfile_record_t){values->text, values->starts}, 0),
                          tbox_slice_of(DFILE_EMPTY_RECORD_MARK)))
        return;
    for (size_t field = 0; field < tbox_min(values->most, tokens->span.field_count); field++) {
        values->text[values->starts[field]] = '\0';
        values->starts[field + 1] = values->starts[field] + 1;
    }
}

static ending_t take_comment(dfile_tokenizer_t *self)
{
    size_t size = 0;
    while (self->at < self->end && (size = line_end_size(self, self->at)) == 0)
        self->at++;
    self->at += size;
    return size > 0 ? AT_LINE_END : AT_TEXT_END;
}

static ending_t take_values(dfile_tokenizer_t *self, const dfile_values_t *values,
                            dfile_tokens_t *tokens)
{
    const size_t most = values != NULL ? values->most : 0;
    ending_t ending;
    do {
        const size_t field = tokens->span.field_count;
        value_t value = {.to = field < most ? values->text + values->starts[field] : NULL};
        ending = take_value(self, &value, tokens);
        if (field < most)
            values->starts[field + 1] = values->starts[field] + (uint32_t)value.size + 1;
        tokens->span.field_count++;
        tokens->has_bad_cell = self->dialect->is_sheet && ending == AT_SEPARATOR &&
                               self->at < self->end && *self->at == DFILE_BAD_CELL_REMARK;
        if (tokens->has_bad_cell)
            ending = take_comment(self);
    } while (ending == AT_SEPARATOR);
    if (dfile_has_bare_mark(self->format))
        drop_bare_mark(values, tokens);
    if (self->dialect->is_sheet && tokens->filled == 0 && most > 0) /* its quotes may be the mark */
        values->text[values->starts[0]] = DFILE_NULL_IF_EMPTY;
    return ending;
}

bool dfile_next_record(dfile_tokenizer_t *self, const dfile_values_t *values,
                       dfile_tokens_t *tokens)
{
    const dfile_dialect_t *dialect = self->dialect;
    const char *const start = self->at;
    if (start == self->end)
        return false;
    *tokens = (dfile_tokens_t){.span.line = self->line, .bare = true};
    tokens->blank = line_end_size(self, after_spaces(self, start)) > 0;
    bool comment =
        dialect->comment.size > 0 && has_at(self, start, dfile_marker_slice(&dialect->comment));
    if ((comment ? take_comment(self) : take_values(self, values, tokens)) == AT_TEXT_END)
        tokens->span.flaw = DFILE_UNCLOSED;
    const bool is_blank_row = tokens->bare && tokens->span.field_count > 1;
    const bool is_nothing =
        (dialect->skip_empty && tokens->filled == 0) || (self->passes_separators && is_blank_row);
    tokens->unwanted =
        (comment || (is_nothing && !tokens->has_bad_cell)) && tokens->span.flaw == DFILE_SOUND;
    tokens->span.raw = (tbox_slice_t){start, (size_t)(self->at - start) - 1};
    self->line += tokens->span.flaw != DFILE_UNCLOSED;
    return true;
}
