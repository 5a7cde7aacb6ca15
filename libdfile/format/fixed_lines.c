/* Lines in a fixed-length file.
 *
 * Counting bytes cannot go wrong visibly: with a wrong length, or after one short line, every field
 * is simply taken from the wrong place. So a file's first bytes are inspected to learn whether it
 * is made of lines after all; if it is, each record must end as the first does. */
#include "fixed_format.h"
#include "tbox/utf8.h"

enum { RECORDS_TO_SHOW_LINES = 3 };

/* Text that is not UTF-8 has a character to a byte. */
static size_t count_characters(tbox_slice_t text)
{
    if (tbox_utf8_valid_size(text) < text.size)
        return text.size;
    size_t count = 0;
    for (size_t at = 0; at < text.size; at++)
        count += (text.data[at] & 0xc0) != 0x80;
    return count;
}

/* What a file's first lines have in common. Lengths include the line end. */
typedef struct {
    size_t count, longest, rest;
    size_t bytes, characters; /* the length that all share, or 0 */
    size_t fitting;           /* how many have the stated length */
    struct {
        size_t number, bytes, characters;
    } misfit; /* the first that has not, or else zeros */
} lines_t;

static lines_t survey_lines(const dfile_format_t *format, tbox_slice_t text)
{
    lines_t lines = {0};
    for (size_t size; (size = dfile_fixed_line_size(format, text)) > 0;
         text = tbox_slice_from(text, size)) {
        const size_t characters = count_characters((tbox_slice_t){text.data, size});
        const bool is_first = lines.count++ == 0;
        lines.longest = tbox_max(lines.longest, size);
        lines.bytes = is_first || lines.bytes == size ? size : 0;
        lines.characters = is_first || lines.characters == characters ? characters : 0;
        lines.fitting += size == format->fixed->length;
        if (size != format->fixed->length &&
            (lines.misfit.number == 0 || (size > characters && lines.characters > 0 &&
                                          lines.misfit.bytes == lines.misfit.characters))) {
            lines.misfit.number = lines.count;
            lines.misfit.bytes = size;
            lines.misfit.characters = characters;
        }
    }
    lines.rest = text.size;
    return lines;
}

static int refuse_characters(size_t line, size_t bytes, size_t characters)
{
    return tbox_fail("line %zu has %zu bytes but %zu characters, line end included; lengths count "
                     "bytes, so convert the file to an encoding with one byte to a character, as "
                     "with iconv -t LATIN1",
                     line, bytes, characters);
}

static int refuse_misfit(const dfile_fixed_t *fixed, const lines_t *lines)
{
    if (lines->misfit.bytes > lines->misfit.characters)
        return refuse_characters(lines->misfit.number, lines->misfit.bytes,
                                 lines->misfit.characters);
    const char *remedy = fixed->from_layout ? "give the option record=line"
                                            : "correct the record length, or give none";
    if (lines->bytes > 0)
        return tbox_fail(
            "the file has lines of %zu bytes, line end included, not records of %zu; %s",
            lines->bytes, fixed->length, remedy);
    return tbox_fail("line %zu has %zu bytes, line end included, and a record has %zu; %s",
                     lines->misfit.number, lines->misfit.bytes, fixed->length, remedy);
}

/* `end_size` is that of a line end which closes the first record, and which no field covers. */
static bool are_misfits(const dfile_fixed_t *fixed, const lines_t *lines, size_t end_size)
{
    if (lines->misfit.number == 0 || lines->rest >= lines->longest)
        return false;
    if (lines->bytes > 0 && lines->count > 1)
        return fixed->length % lines->bytes != 0;
    if (end_size > 0)
        return false; /* each record will be checked, and the first wrong one named */
    if (lines->count == 1)
        return lines->characters == fixed->length && fixed->length > fixed->extent;
    return lines->characters > 0 || 2 * lines->fitting > lines->count ||
           (fixed->from_layout && lines->longest <= fixed->length + strlen("\r\n"));
}

bool dfile_fixed_is_shifted(const dfile_fixed_t *fixed, tbox_slice_t line, size_t characters)
{
    if (line.size <= characters || characters <= fixed->extent)
        return false;
    for (size_t at = 1; at <= fixed->extent; at++)
        if ((line.data[at] & 0xc0) == 0x80)
            return count_characters(line) == characters;
    return false;
}

/* Lines that are alike in characters and not in bytes were laid out by characters. That matters if
 * one of several bytes has pushed the end of the fields along. */
static int inspect_lines(dfile_format_t *format, tbox_slice_t text)
{
    const lines_t lines = survey_lines(format, text);
    if (lines.bytes > 0) {
        if (lines.count > 1 && lines.bytes == lines.characters)
            format->dialect.line_length = lines.characters;
        return 0;
    }
    for (size_t number = 1, size; (size = dfile_fixed_line_size(format, text)) > 0; number++) {
        if (lines.characters > 0 &&
            dfile_fixed_is_shifted(format->fixed, (tbox_slice_t){text.data, size},
                                   lines.characters))
            return refuse_characters(number, size, lines.characters);
        text = tbox_slice_from(text, size);
    }
    return 0;
}

/* A field may take in the line end. But it may hold any byte, so one record is not enough to show
 * that the file has lines; and a layout says for itself how its records end. */
static bool has_covered_line_ends(const dfile_format_t *format, tbox_slice_t head)
{
    const dfile_fixed_t *fixed = format->fixed;
    const size_t count = tbox_min(head.size / fixed->length, RECORDS_TO_SHOW_LINES);
    bool are_lines = count > 1 && !fixed->from_layout;
    for (size_t i = 1; i <= count && are_lines; i++)
        are_lines = head.data[i * fixed->length - 1] == format->record_separator;
    return are_lines;
}

ssize_t dfile_fixed_inspect(dfile_format_t *format, tbox_slice_t head)
{
    const dfile_fixed_t *fixed = format->fixed;
    if (fixed->length == 0)
        return fixed->from_layout ? 0 : inspect_lines(format, head);
    const size_t spare = fixed->length - fixed->extent;
    size_t end_size = /* a lone record may lack its line end */
        head.size < fixed->length
            ? tbox_min(fixed->length - head.size, strlen("\r\n"))
            : dfile_fixed_line_end_size(format, (tbox_slice_t){head.data, fixed->length});
    end_size = tbox_min(end_size, spare);
    const lines_t lines = survey_lines(format, head);
    if (are_misfits(fixed, &lines, end_size))
        return refuse_misfit(fixed, &lines);
    return end_size > 0 ? (ssize_t)end_size : has_covered_line_ends(format, head);
}

bool dfile_fixed_complete(dfile_index_t *index, size_t whole)
{
    const dfile_format_t *format = index->format;
    tbox_slice_t rest = tbox_slice_from(dfile_index_bytes(index), whole);
    const size_t end_size = dfile_fixed_due_line_end(index);
    if (rest.size == 1 && dfile_ends_in_ctrl_z(format, rest))
        rest.size = 0;
    if (rest.size > 0 && rest.size + end_size == format->fixed->length &&
        (!format->tolerant || dfile_fixed_line_end_size(format, rest) == 0)) {
        if (end_size > 1)
            index->base[index->end++] = '\r';
        index->base[index->end++] = format->record_separator;
        return true;
    }
    /* Where records have no line ends, spaces before one are the end of a record that has shifted.
     */
    const bool is_shifted = end_size == 0 && rest.size > 0 && rest.data[0] == ' ';
    for (size_t size; !is_shifted && (size = dfile_fixed_line_end_size(format, rest)) > 0;)
        rest = tbox_slice_trim((tbox_slice_t){rest.data, rest.size - size});
    index->end = index->begin + whole;
    return format->tolerant && rest.size == 0;
}
