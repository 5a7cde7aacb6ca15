/* Finding where delimited records end. This is the serial step, so it works back from the end. */
#include "delimited.h"
#include "tokenizer.h"

enum { FIRST_STEP_BACK = 1024 };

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
    }
    return 0;
}

/* Whether a place is inside quotes can be told by walking back from it. A run of an even number of
 * quotes changes nothing. An odd run after a separator opens quotes or closes them. An odd run
 * after anything else closes them or is data, so what follows it is surely outside: the walk
 * usually ends at the nearest closing quote. Until it ends, the last separator is remembered for
 * both possibilities. */
static size_t cut_csv(const dfile_format_t *format, tbox_slice_t text)
{
    size_t last_end[2] = {0, 0};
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
        if (end == 0 || text.data[end - 1] == format->field_separator ||
            text.data[end - 1] == format->record_separator)
            toggled = !toggled;
        else if (last_end[toggled] != 0)
            return last_end[toggled];
        else
            last_end[!toggled] = 0;
    }
}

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

static bool holds(tbox_slice_t text, char byte)
{
    return memchr(text.data, byte, text.size) != NULL;
}

/* Whether the dialect changes what the quotes or escapes in this text mean. */
static bool must_cut_forwards(const dfile_format_t *format, tbox_slice_t text)
{
    const dfile_dialect_t *dialect = &format->dialect;
    if (dialect->cr_ends_lines || (dialect->escape != '\0' && holds(text, dialect->escape)))
        return true;
    return format->syntax != DFILE_PLAIN &&
           (dialect->trim || dialect->separator.size > 0 || dialect->comment.size > 0) &&
           holds(text, format->escape);
}

size_t dfile_delimited_cut(const dfile_format_t *format, tbox_slice_t text)
{
    if (must_cut_forwards(format, text))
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
