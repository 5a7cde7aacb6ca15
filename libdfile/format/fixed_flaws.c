/* Why a record of the fixed format is flawed, and what to do about it. */
#include "descriptor.h"
#include "fixed_decode.h"
#include "tbox/utf8.h"

/* A block, read as a record, starts with the descriptor of its first. */
static const char *hint_of_descriptors(const dfile_fixed_t *fixed, tbox_slice_t record)
{
    if (!fixed->has_descriptors || fixed->framing.has_blocks)
        return "";
    const size_t inner = dfile_described_size(&fixed->framing, record.data);
    if (record.size >= DFILE_DESCRIPTOR_SIZE && inner > 0 && inner <= record.size)
        return "; if it is a block of records, give the option record=bdw";
    return "; if the descriptors are not a mainframe's, give the option rdw=little or rdw=data";
}

/* Text that was laid out by characters is the usual cause of a line that is a little too long. */
static const char *hint_of_characters(const dfile_fixed_t *fixed, tbox_slice_t record)
{
    if (fixed->charset != NULL && fixed->charset->is_ebcdic)
        return "";
    for (size_t at = 0; at < record.size; at++)
        if (tbox_utf8_size(tbox_slice_from(record, at)) > 1)
            return "; it has characters of several bytes, and lengths count bytes, so convert the "
                   "file to an encoding with one byte to a character, as with iconv -t LATIN1";
    return "";
}

static void explain_out_of_step(const dfile_fixed_t *fixed, tbox_slice_t raw)
{
    const unsigned char *bytes = (const unsigned char *)raw.data;
    const char *hint = hint_of_characters(fixed, raw);
    if (fixed->has_descriptors)
        tbox_set_error("X'%02X%02X%02X%02X' is not a record descriptor; check that the file was "
                       "copied with them, and is not spanned; if a program added them, it may need "
                       "the option rdw=little or rdw=data",
                       bytes[0], bytes[1], bytes[2], bytes[3]);
    else if (fixed->line_end[0] != '\0')
        tbox_set_error("the line does not end after the layout's %zu bytes; if lines end in CRLF, "
                       "give the option crlf",
                       fixed->extent);
    else
        tbox_set_error("%s does not end in a newline as the first record does, so a line is not "
                       "%zu bytes long%s",
                       tbox_show(raw).text, raw.size,
                       hint[0] != '\0'      ? hint
                       : fixed->from_layout ? "; to read by lines, give the option record=line"
                                            : "; to read by lines, give no record length");
}

const char *dfile_fixed_explain(const dfile_index_t *index, const dfile_span_t *span)
{
    const dfile_fixed_t *fixed = index->format->fixed;
    const tbox_slice_t raw = span->raw;
    switch (span->flaw) {
    case DFILE_SHORT_LINE:
        tbox_set_error("short record: the fields need %zu bytes, but %s has %zu; if trailing "
                       "spaces were stripped, give %s%s",
                       fixed->extent, tbox_show(raw).text, raw.size,
                       fixed->from_layout ? "the option ragged" : "--pad",
                       hint_of_descriptors(fixed, raw));
        return NULL;
    case DFILE_LONG_LINE:
        tbox_set_error(
            "long record: the layout has %zu bytes, but %s has %zu%s", fixed->extent,
            tbox_show(raw).text, raw.size,
            (fixed->has_descriptors ? hint_of_descriptors : hint_of_characters)(fixed, raw));
        return NULL;
    case DFILE_MISCOUNTED:
        tbox_set_error(
            "the record has %zu bytes, which is not what the counts of its tables give%s", raw.size,
            hint_of_descriptors(fixed, raw));
        return NULL;
    case DFILE_SHIFTED_LINE:
        tbox_set_error("%s is as long as the first lines in characters, but not in bytes%s",
                       tbox_show(raw).text, hint_of_characters(fixed, raw));
        return NULL;
    case DFILE_LONE_CR:
        tbox_set_error("a CR with no newline follows the fields in %s; if lines end in CR alone, "
                       "give %s",
                       tbox_show(raw).text,
                       fixed->from_layout ? "13 as the terminator" : "the record length");
        return NULL;
    case DFILE_OUT_OF_STEP:
        explain_out_of_step(fixed, raw);
        return NULL;
    default:
        return dfile_fixed_explain_column(index, raw);
    }
}
