/* What the parsers share. */
#include "format.h"

int dfile_spans_add(dfile_spans_t *spans, dfile_span_t span)
{
    if (TBOX_RESERVE(spans->items, spans->capacity, spans->count + 1) < 0)
        return -1;
    spans->items[spans->count++] = span;
    return 0;
}

static const char *field_count_remedy(const dfile_index_t *index, const dfile_span_t *span)
{
    tbox_slice_t raw = span->raw;
    if (tbox_slice_starts(raw, "\x1f\x8b"))
        return "; this looks like gzip data, whose file name must end in .gz";
    if (index->format->tolerant && raw.size > 1 && memchr(raw.data, '\r', raw.size - 1) != NULL)
        return "; if lines end in CR alone, the record separator is 13";
    if (span->field_count == 1)
        return "; check the field separator";
    if (index->field_count == 1)
        return "; if title lines come before a header, give the option skip=N";
    return "";
}

static const char *other_cause_of_cut(const dfile_format_t *format)
{
    if (format->syntax == DFILE_PACKED)
        return ", or is not in the packed format with this layout";
    return dfile_record_length(format) > 0 ? ", or the record length is wrong" : "";
}

void dfile_explain_flaw(const dfile_index_t *index, const dfile_span_t *span)
{
    bool csv = index->format->syntax == DFILE_CSV;
    switch (span->flaw) {
    case DFILE_WRONG_FIELD_COUNT:
        tbox_set_error("too %s fields: expected %zu, found %u in %s%s",
                       span->field_count < index->field_count ? "few" : "many", index->field_count,
                       span->field_count, tbox_show(span->raw).text,
                       field_count_remedy(index, span));
        break;
    case DFILE_TEXT_AFTER_QUOTE:
        tbox_set_error("text follows a closing quote in %s; double the quotes inside a value, or "
                       "name another separator with sep=",
                       tbox_show(span->raw).text);
        break;
    case DFILE_UNCLOSED:
        tbox_set_error("%s in %s", csv ? "unclosed quote" : "the file ends with an escape",
                       tbox_show(span->raw).text);
        break;
    case DFILE_CUT_OFF:
        tbox_set_error("the last record is cut off: the file is truncated%s",
                       other_cause_of_cut(index->format));
        break;
    case DFILE_SHORT_LINE:
        tbox_set_error("short record: the fields need %zu bytes, but %s has %zu; if trailing "
                       "spaces were stripped, give --pad",
                       index->format->fixed->extent, tbox_show(span->raw).text, span->raw.size);
        break;
    case DFILE_LONE_CR:
        tbox_set_error("a CR with no newline follows the fields in %s; if lines end in CR alone, "
                       "give the record length",
                       tbox_show(span->raw).text);
        break;
    case DFILE_OUT_OF_STEP:
        tbox_set_error("%s does not end in a newline as the first record does, so a line is not "
                       "%zu bytes long; to read by lines, give no record length",
                       tbox_show(span->raw).text, span->raw.size);
        break;
    default:
        tbox_set_error(
            "the record is longer than the limit of %d MiB; check the record separator%s",
            DFILE_LONGEST_RECORD >> 20, csv ? ", and for an unclosed quote" : "");
    }
}

void dfile_index_free(dfile_index_t *index)
{
    free(index->starts);
    free(index->flawed.items);
    free(index->sound.items);
    free(index->guesses);
    tbox_buffer_free(&index->squeezed);
    tbox_buffer_free(&index->bitmaps);
    *index = (dfile_index_t){0};
}
