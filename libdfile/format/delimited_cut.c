/* Finding where delimited records end. This is the serial step, so it works back from the end. */
#include "../catalog/options.h"
#include "../read/total_record.h"
#include "delimited.h"
#include "lexer.h"
#include "tokenizer.h"

enum { FIRST_STEP_BACK = 1024 };

static size_t cut_forwards(const dfile_format_t *format, tbox_slice_t text)
{
    dfile_tokenizer_t tokenizer;
    dfile_tokenizer_start(&tokenizer, format, text, false);
    size_t whole = 0;
    for (dfile_tokens_t tokens; dfile_next_record(&tokenizer, NULL, &tokens);)
        if (tokens.span.flaw != DFILE_UNCLOSED)
            whole = (size_t)(tokenizer.at - text.data);
    return whole;
}

/* The size up to the last record separator that no escape hides. */
static size_t cut_escaped(const dfile_format_t *format, tbox_slice_t text)
{
    for (const char *end; (end = memrchr(text.data, format->record_separator, text.size));) {
        text.size = (size_t)(end - text.data);
        size_t at = text.size - (format->tolerant && text.size > 0 && end[-1] == '\r');
        size_t escapes = 0;
        while (escapes < at && text.data[at - escapes - 1] == format->escape)
            escapes++;
        if (format->syntax == DFILE_PLAIN || escapes == 0 ||
            (format->syntax == DFILE_UNLOAD && escapes % 2 == 0))
            return text.size + 1;
        if (format->dialect.comment.size > 0) /* the escape may be a comment's last byte */
            return cut_forwards(format, (tbox_slice_t){text.data, text.size + 1});
    }
    return 0;
}

/* Separators of several bytes are taken from the left, so a||| ends in a byte of data. */
static bool ends_in_long_separator(tbox_slice_t text, tbox_slice_t separator)
{
    size_t at = text.size;
    while (at > 0 && memchr(separator.data, text.data[at - 1], separator.size) != NULL)
        at--;
    bool separated = false;
    for (; at < text.size; at += separated ? separator.size : 1)
        separated = text.size - at >= separator.size &&
                    memcmp(text.data + at, separator.data, separator.size) == 0;
    return separated;
}

/* Whether a quote after this text would be the first of a value, were it outside quotes. */
static bool ends_before_value(const dfile_format_t *format, tbox_slice_t text)
{
    while (text.size > 0 && dfile_quotes_may_be_padded(format) &&
           dfile_is_padding(format, text.data[text.size - 1]))
        text.size--;
    if (text.size == 0 || text.data[text.size - 1] == format->record_separator)
        return true;
    return format->dialect.separator.size > 0
               ? ends_in_long_separator(text, dfile_separator_of(format))
               : text.data[text.size - 1] == format->field_separator;
}

/* Whether the line that `at` is in starts as a comment does. *line is the start of the line of the
 * call before, which was for a later place; or SIZE_MAX. */
static bool may_be_in_comment(const dfile_format_t *format, tbox_slice_t text, size_t at,
                              size_t *line)
{
    if (format->dialect.comment.size == 0 || at >= *line)
        return false;
    const char *end = memrchr(text.data, format->record_separator, at);
    *line = end != NULL ? (size_t)(end - text.data) + 1 : 0;
    return tbox_slice_starts(tbox_slice_from(text, *line), format->dialect.comment.text);
}

/* Whether a place is inside quotes can be told by walking back from it. A run of an even number of
 * quotes changes nothing. An odd run after a separator opens quotes or closes them. An odd run
 * after anything else closes them or is data, so what follows it is surely outside: the walk
 * usually ends at the nearest closing quote. Until it ends, the last separator is remembered for
 * both possibilities. */
static size_t cut_csv(const dfile_format_t *format, tbox_slice_t text)
{
    size_t last_end[2] = {0, 0}, line = SIZE_MAX;
    bool toggled = false;
    for (size_t end = text.size;;) {
        const char *quote = memrchr(text.data, '"', end);
        size_t unquoted = quote != NULL ? (size_t)(quote - text.data) + 1 : 0;
        const char *found = memrchr(text.data + unquoted, format->record_separator, end - unquoted);
        if (found != NULL && last_end[toggled] == 0)
            last_end[toggled] = (size_t)(found - text.data) + 1;
        if (quote == NULL)
            return last_end[toggled];

        for (end = unquoted; end > 0 && text.data[end - 1] == '"';)
            end--;
        if ((unquoted - end) % 2 == 0)
            continue;
        const bool toggles = ends_before_value(format, (tbox_slice_t){text.data, end});
        if (toggles && may_be_in_comment(format, text, end, &line))
            return cut_forwards(format, text);
        if (toggles)
            toggled = !toggled;
        else if (last_end[toggled] != 0)
            return last_end[toggled];
        else
            last_end[!toggled] = 0;
    }
}

size_t dfile_delimited_cut(const dfile_format_t *format, tbox_slice_t text)
{
    if (!dfile_can_lex(format, text))
        return cut_forwards(format, text);
    return format->syntax == DFILE_CSV ? cut_csv(format, text) : cut_escaped(format, text);
}

/* Passes up to `most` records, and returns their number; SIZE_MAX if one is unclosed. */
static size_t pass_records(dfile_tokenizer_t *tokenizer, size_t most, size_t field_count)
{
    size_t count = 0;
    for (dfile_tokens_t tokens; count < most && dfile_next_record(tokenizer, NULL, &tokens);) {
        if (tokens.span.flaw == DFILE_UNCLOSED)
            return SIZE_MAX;
        count += !dfile_is_passed_over(tokenizer->format, &tokens, field_count);
    }
    return count;
}

size_t dfile_delimited_cut_last(const dfile_format_t *format, tbox_slice_t text, size_t count,
                                size_t field_count)
{
    for (size_t step = FIRST_STEP_BACK;; step *= 4) {
        tbox_slice_t head = {text.data, text.size - tbox_min(step, text.size)};
        head.size = dfile_delimited_cut(format, head);
        dfile_tokenizer_t tail;
        dfile_tokenizer_start(&tail, format, tbox_slice_from(text, head.size), true);
        size_t found = pass_records(&tail, SIZE_MAX, field_count);
        if (found == SIZE_MAX)
            return text.size;
        if (found < count && head.size > 0)
            continue;
        tail.at = text.data + head.size;
        pass_records(&tail, found - tbox_min(found, count), field_count);
        return (size_t)(tail.at - text.data);
    }
}

/* Whether the line is evidently no record: it has other fields than those, or a total's label. */
static bool is_footer(const dfile_format_t *format, const dfile_tokens_t *line, size_t field_count)
{
    const char bounds[] = {format->field_separator, '"', '\0'};
    tbox_slice_t rest = line->span.raw;
    while (rest.size > 0 && strchr(bounds, rest.data[0]) != NULL)
        rest = tbox_slice_from(rest, 1);
    rest.size = dfile_span_until(rest, 0, bounds);
    return line->span.field_count < field_count || line->width > field_count ||
           dfile_is_total_label(tbox_slice_trim(rest));
}

bool dfile_footer_is_unclear(const dfile_format_t *format, tbox_slice_t text, size_t field_count)
{
    const size_t count = format->dialect.footer;
    if (count == 0 || format->dialect.skip_empty || !dfile_passes_separators(format))
        return false;
    dfile_format_t counting = *format;
    counting.dialect.keep_empty = true;
    const size_t first = dfile_delimited_cut_last(format, text, count, field_count);
    const size_t other = dfile_delimited_cut_last(&counting, text, count, field_count);
    dfile_tokenizer_t between;
    dfile_tokenizer_start(&between, format, (tbox_slice_t){text.data + first, other - first}, true);
    for (dfile_tokens_t line; dfile_next_record(&between, NULL, &line);)
        if (!dfile_is_passed_over(format, &line, field_count))
            return count > 1 || !is_footer(format, &line, field_count);
    return false;
}
