/* Parsing a block of a delimited file record by record, as its dialect has it. */
#include "dialect.h"

dfile_widths_t dfile_widths_of(const dfile_index_t *index)
{
    const dfile_dialect_t *dialect = &index->format->dialect;
    const bool any_spare = dialect->saved && !tbox_is_strict();
    const size_t usual = index->field_count + (dialect->closed && !any_spare);
    return (dfile_widths_t){dialect->ragged ? 1 : usual, any_spare ? SIZE_MAX : usual};
}

static dfile_flaw_t judge(const dfile_index_t *index, const dfile_tokens_t *tokens)
{
    const dfile_widths_t widths = dfile_widths_of(index);
    const size_t count = tokens->span.field_count;
    if (tokens->span.flaw != DFILE_SOUND)
        return tokens->span.flaw;
    if (tokens->has_bad_cell)
        return DFILE_BAD_CELL;
    if (count >= widths.fewest && count <= widths.most && tokens->width <= index->field_count)
        return DFILE_SOUND;
    return widths.most == index->field_count + 1 ? DFILE_NOT_CLOSED : DFILE_WRONG_FIELD_COUNT;
}

bool dfile_dialect_take(dfile_index_t *index, dfile_tokenizer_t *tokenizer,
                        const dfile_values_t *values, dfile_span_t *span)
{
    dfile_tokens_t tokens;
    dfile_next_record(tokenizer, values, &tokens);
    *span = tokens.span;
    if (dfile_is_passed_over(index->format, &tokens, index->field_count))
        return false;
    if ((span->flaw = judge(index, &tokens)) != DFILE_SOUND)
        return false;
    for (size_t field = span->field_count; field < values->most; field++) {
        values->text[values->starts[field]] = '\0';
        values->starts[field + 1] = values->starts[field] + 1;
    }
    return true;
}

/* Room for the next record, which may be all the rest and have every field missing. */
static int make_room(dfile_index_t *index, size_t rest, dfile_values_t *values)
{
    const size_t first = index->sound.count * index->field_count;
    if (dfile_check_text_size(index->squeezed.size) < 0 ||
        tbox_buffer_reserve(&index->squeezed, rest + index->field_count) < 0 ||
        TBOX_RESERVE(index->starts, index->starts_capacity,
                     first + index->field_count + 1 + DFILE_SPARE_STARTS) < 0)
        return -1;
    index->text = index->squeezed.data;
    index->starts[first] = (uint32_t)index->squeezed.size;
    *values = (dfile_values_t){index->text, index->starts + first, index->field_count};
    return 0;
}

int dfile_dialect_parse(dfile_index_t *index)
{
    dfile_tokenizer_t tokenizer;
    dfile_tokenizer_start(&tokenizer, index->format, dfile_index_bytes(index), true);
    index->sound.count = index->flawed.count = index->squeezed.size = 0;
    while (tokenizer.at < tokenizer.end) {
        dfile_values_t values;
        dfile_span_t span;
        if (make_room(index, (size_t)(tokenizer.end - tokenizer.at), &values) < 0)
            return -1;
        if (dfile_dialect_take(index, &tokenizer, &values, &span))
            index->squeezed.size = values.starts[values.most];
        else if (span.flaw == DFILE_SOUND)
            continue;
        span.number = (uint32_t)(index->sound.count + index->flawed.count);
        if (dfile_spans_add(span.flaw ? &index->flawed : &index->sound, span) < 0)
            return -1;
    }
    index->squeezed.size = 0;
    index->record_count = index->sound.count;
    index->line_count = tokenizer.line;
    index->described = true;
    index->verbatim = false;
    return 0;
}

int dfile_dialect_parse_first(dfile_index_t *index)
{
    const dfile_format_t *format = index->format;
    dfile_format_t names = *format;
    names.dialect.null_count = 0; /* a column may well be called NA */

    dfile_tokenizer_t tokenizer;
    dfile_tokens_t tokens;
    dfile_tokenizer_start(&tokenizer, &names, dfile_index_bytes(index), true);
    do {
        if (!dfile_next_record(&tokenizer, NULL, &tokens))
            return 0;
    } while (dfile_is_passed_over(format, &tokens, 0));
    if (tokens.span.field_count > DFILE_MOST_FIELDS)
        return tbox_fail("the header has more fields than the limit of %d", DFILE_MOST_FIELDS);

    index->begin = (size_t)(tokens.span.raw.data - index->base);
    index->end = index->begin + tokens.span.raw.size + 1;
    index->field_count = tokens.span.field_count;
    index->format = &names;
    int status = dfile_dialect_parse(index);
    index->format = format;
    return status < 0 ? -1 : 1;
}
