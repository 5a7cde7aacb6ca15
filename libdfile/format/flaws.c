/* Why a record is flawed, and which option would mend it. */
#include "../workbook/sheet.h"
#include "fixed_format.h"
#include "tokenizer.h"

/* Whether the record would be sound in this format. Its record separator follows it. */
static bool would_read(const dfile_format_t *format, const dfile_span_t *span, size_t field_count)
{
    dfile_tokenizer_t tokenizer;
    dfile_tokens_t tokens;
    dfile_tokenizer_start(&tokenizer, format, (tbox_slice_t){span->raw.data, span->raw.size + 1},
                          true);
    return dfile_next_record(&tokenizer, NULL, &tokens) && tokens.span.flaw == DFILE_SOUND &&
           tokens.span.field_count == field_count;
}

/* Adds the remedy, if some option would make the record's quotes right. */
static bool advise_on_quotes(const dfile_index_t *index, const dfile_span_t *span)
{
    const dfile_format_t *format = index->format;
    if (!dfile_is_delimited(format) || memchr(span->raw.data, '"', span->raw.size) == NULL)
        return false;
    dfile_format_t trimmed = *format, escaped = *format, quoted = *format;
    trimmed.dialect.trim = true;
    escaped.dialect.escape = '\\';
    quoted.syntax = DFILE_CSV;
    quoted.escape = '"';
    const char *remedy = NULL;
    if (format->syntax == DFILE_CSV && would_read(&trimmed, span, index->field_count))
        remedy = "if spaces outside quotes are not data, give the option trim";
    else if (format->syntax == DFILE_CSV && memmem(span->raw.data, span->raw.size, "\\\"", 2) &&
             (would_read(&escaped, span, index->field_count) ||
              span->flaw != DFILE_WRONG_FIELD_COUNT))
        remedy = "if \\\" is a quote within a value, give the option escape=\\";
    else if (format->syntax == DFILE_PLAIN && would_read(&quoted, span, index->field_count))
        remedy = "if the quotes are not data, give the option csv";
    if (remedy != NULL)
        tbox_set_error("%s; %s", tbox_error(), remedy);
    return remedy != NULL;
}

static bool advise_on_separator(const dfile_index_t *index, const dfile_span_t *span)
{
    dfile_format_t format = *index->format;
    format.dialect.separator.size = 0;
    for (const char *other = DFILE_USUAL_SEPARATORS; *other != '\0'; other++) {
        format.field_separator = *other;
        if (index->field_count > 1 && would_read(&format, span, index->field_count)) {
            tbox_set_error("%s; check the field separator: this record has that of sep=%c",
                           tbox_error(), dfile_spell_separator(*other));
            return true;
        }
    }
    return false;
}

static const char *field_count_remedy(const dfile_index_t *index, const dfile_span_t *span)
{
    const tbox_slice_t raw = span->raw;
    if (tbox_slice_starts(raw, "\x1f\x8b"))
        return "this looks like gzip data, whose file name must end in .gz";
    if (index->format->tolerant && span->field_count > index->field_count && raw.size > 1 &&
        memchr(raw.data, '\r', raw.size - 1) != NULL)
        return "if lines end in CR alone, the record separator is 13";
    if (!dfile_is_delimited(index->format))
        return NULL;
    if (span->field_count > index->field_count &&
        span->field_count <= index->field_count + index->format->dialect.unused_columns)
        return "if the header's last columns are fields, though they have no names, give the "
               "option header";
    if (tbox_slice_starts(raw, "#"))
        return "if such a line is a comment, give the option comment=#";
    if (tbox_slice_starts(raw, "//"))
        return "if such a line is a comment, give the option comment=//";
    if (dfile_is_separators_alone(index->format, raw))
        return "if such a line is no record, give the option skip-empty";
    return span->field_count < index->field_count
               ? "if a record may lack its last fields, give the option ragged"
               : NULL;
}

static void explain_field_count(const dfile_index_t *index, const dfile_span_t *span)
{
    tbox_set_error("too %s fields: expected %zu, found %u in %s",
                   span->field_count < index->field_count ? "few" : "many", index->field_count,
                   span->field_count, tbox_show(span->raw).text);
    if (dfile_is_delimited(index->format) &&
        (advise_on_quotes(index, span) || advise_on_separator(index, span)))
        return;
    const char *remedy = field_count_remedy(index, span);
    if (remedy != NULL)
        tbox_set_error("%s; %s", tbox_error(), remedy);
}

static const char *other_cause_of_cut(const dfile_format_t *format)
{
    if (format->syntax == DFILE_PACKED)
        return ", or is not in the packed format with this layout";
    if (format->syntax == DFILE_FIXED && format->fixed->has_descriptors)
        return ", or its descriptors need the option rdw=little or rdw=data";
    if (dfile_record_length(format) > 0 && format->fixed->from_layout)
        return ", or needs the option record=line, record=rdw or record=LENGTH";
    return dfile_record_length(format) > 0 ? ", or the record length is wrong" : "";
}

void dfile_explain_flaw(const dfile_index_t *index, const dfile_span_t *span)
{
    bool csv = index->format->syntax == DFILE_CSV;
    switch (span->flaw) {
    case DFILE_WRONG_FIELD_COUNT:
        explain_field_count(index, span);
        break;
    case DFILE_NOT_CLOSED:
        tbox_set_error("the first record has a separator after its %zu field%s, so every record "
                       "must, and %s does not",
                       index->field_count, tbox_plural(index->field_count),
                       tbox_show(span->raw).text);
        break;
    case DFILE_TEXT_AFTER_QUOTE:
        tbox_set_error("text follows a closing quote in %s", tbox_show(span->raw).text);
        if (!advise_on_quotes(index, span))
            tbox_set_error("%s; double the quotes inside a value, or name another separator with "
                           "sep=",
                           tbox_error());
        break;
    case DFILE_SPACE_BY_QUOTE:
        tbox_set_error("a space stands outside a value's quotes in %s; if such spaces are not "
                       "data, give the option trim",
                       tbox_show(span->raw).text);
        break;
    case DFILE_UNCLEAR_FOOTER:
        tbox_set_error("the footer has lines of separators alone; give the option keep-empty "
                       "if footer= counts them, or skip-empty if it does not");
        break;
    case DFILE_UNCLOSED:
        tbox_set_error("%s in %s", csv ? "unclosed quote" : "the file ends with an escape",
                       tbox_show(span->raw).text);
        advise_on_quotes(index, span);
        break;
    case DFILE_BAD_CELL:
        dfile_sheet_explain(span->raw);
        break;
    case DFILE_MALFORMED:
        dfile_parser_of(index->format)->explain(index, span);
        break;
    case DFILE_ACROSS_EDGE:
        tbox_set_error("part= cannot tell where a record starts, as a quoted value is unclosed or "
                       "has very many lines, so no share is to be trusted; convert the file to the "
                       "escaped format, or make it several compressed files");
        break;
    case DFILE_CUT_OFF:
        tbox_set_error("the last record is cut off: the file is truncated%s",
                       other_cause_of_cut(index->format));
        break;
    case DFILE_SHORT_LINE:
    case DFILE_LONE_CR:
    case DFILE_OUT_OF_STEP:
    case DFILE_LONG_LINE:
    case DFILE_SHIFTED_LINE:
    case DFILE_MISCOUNTED:
    case DFILE_BAD_COLUMN:
        dfile_fixed_explain(index, span);
        break;
    default:
        tbox_set_error(
            "the record is longer than the limit of %d MiB; check the record separator%s",
            DFILE_LONGEST_RECORD >> 20, csv ? ", and for an unclosed quote" : "");
    }
}
