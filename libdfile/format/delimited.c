/* Parsing a block of delimited text into values.
 *
 * A batch needs text in which each value is followed by one byte, and the start of each value.
 * There are three ways to get those, and each is tried only if the one before will not do.
 *
 * 1. A block with no quote, escape or CR is split at its separators in one pass. It is its own
 *    text.
 * 2. Any other is lexed (lexer.c), and copied without the bytes that are not data:
 *
 *        block  7,"a,""b""",x\r\n      text  7,a,"b",x\n      starts  0 2 8 10
 *
 * 3. After either, with N fields, every Nth value and no other should end a record. If that is
 *    not so, or some record is odd, the values are copied once more, record by record (reshape.c).
 *
 * The few blocks that the lexer cannot take go to dialect.c instead. */
#include "delimited.h"

#include "dialect.h"
#include "reshape.h"

enum { LARGE_BLOCK = 1 << 20 };

static ssize_t cut(dfile_index_t *index)
{
    return (ssize_t)dfile_delimited_cut(index->format, dfile_index_bytes(index));
}

/* Whether the dialect may pass over some record, or take a mark off it. */
static bool has_empty_record(const dfile_index_t *index, size_t shortest)
{
    const dfile_format_t *format = index->format;
    const size_t field_count = index->field_count;
    if (shortest == field_count && (format->dialect.skip_empty || dfile_passes_separators(format)))
        return true;
    if (shortest > field_count + strlen(DFILE_EMPTY_RECORD_MARK) || !dfile_has_bare_mark(format))
        return false;
    for (size_t record = 0; record < index->record_count; record++)
        if (index->text[index->starts[record * field_count]] == '"')
            return true;
    return false;
}

/* Whether every record has the right number of values, and can stay as it is. */
static bool records_are_regular(const dfile_index_t *index, size_t value_count)
{
    const size_t field_count = index->field_count;
    if (value_count != index->record_count * field_count ||
        dfile_widths_of(index).fewest > field_count)
        return false;
    const char separator = index->format->record_separator, *const text = index->text;
    const uint32_t *const starts = index->starts;
    bool regular = true;
    size_t shortest = SIZE_MAX;
    for (size_t value = field_count, start = 0; value <= value_count; value += field_count) {
        const size_t end = starts[value];
        regular &= text[end - 1] == separator;
        shortest = tbox_min(shortest, end - start);
        start = end;
    }
    return regular && !has_empty_record(index, shortest);
}

static bool parse_in_place(dfile_index_t *index)
{
    size_t counts[2];
    if (index->format->syntax == DFILE_UNLOAD || dfile_dialect_respells(&index->format->dialect) ||
        !tbox_scanner()->split(dfile_index_bytes(index), dfile_special_bytes(index->format),
                               index->starts + 1, counts))
        return false;
    index->text = index->base + index->begin;
    index->record_count = index->line_count = counts[1];
    return records_are_regular(index, counts[0]);
}

/* Puts DFILE_STRING after each such value, which is found by counting the ends before it. */
static void mark_empty_strings(dfile_index_t *index, const dfile_lexed_t *lexed)
{
    size_t value = 0;
    for (size_t word = 0; word < lexed->words; word++) {
        for (uint64_t rest = lexed->empty_strings[word]; rest != 0; rest &= rest - 1) {
            uint64_t earlier = lexed->ends[word] & ((rest & -rest) - 1);
            index->text[index->starts[value + (size_t)__builtin_popcountll(earlier)]] =
                (char)DFILE_STRING;
        }
        value += (size_t)__builtin_popcountll(lexed->ends[word]);
    }
}

/* Gives the index its text and starts. Returns the number of values. */
static ssize_t list_values(dfile_index_t *index, const dfile_lexed_t *lexed)
{
    size_t counts[2];
    index->text = index->base + index->begin;
    if (!lexed->may_drop && tbox_scanner()->split(lexed->text, dfile_special_bytes(index->format),
                                                  index->starts + 1, counts))
        return (ssize_t)counts[0];
    if (tbox_buffer_reserve(&index->squeezed, lexed->text.size + TBOX_PADDING) < 0)
        return -1;
    index->text = index->squeezed.data;
    const size_t count = tbox_scanner()->squeeze(lexed->text, lexed->drop, lexed->ends, index->text,
                                                 index->starts + 1);
    if (lexed->has_empty_string)
        mark_empty_strings(index, lexed);
    return (ssize_t)count;
}

/* Each line is a record, less one for each line end inside a value. Those are few. */
static size_t count_records(const dfile_lexed_t *lexed)
{
    size_t count = lexed->line_count;
    for (size_t word = 0; word < lexed->words && lexed->has_escapes; word++)
        for (uint64_t inner = lexed->record_separators[word] & ~lexed->ends[word]; inner != 0;
             inner &= inner - 1)
            count--;
    return count;
}

static int parse_by_lexing(dfile_index_t *index)
{
    dfile_lexed_t lexed;
    const int status = dfile_lex(index->format, dfile_index_bytes(index), &index->bitmaps, &lexed);
    if (status <= 0)
        return status < 0 ? -1 : dfile_dialect_parse(index);
    const ssize_t value_count = list_values(index, &lexed);
    if (value_count < 0)
        return -1;
    index->line_count = lexed.line_count;
    index->record_count = count_records(&lexed);
    index->reshaping.was_needed = lexed.has_odd || !records_are_regular(index, (size_t)value_count);
    return index->reshaping.was_needed ? dfile_reshape(index, &lexed, (size_t)value_count) : 0;
}

/* The vector code takes four bytes for each separator before it looks at any record. That is too
 * much for a line of many millions, which can only be refused. */
static bool has_far_too_many_separators(const dfile_index_t *index)
{
    tbox_slice_t bytes = dfile_index_bytes(index);
    if (bytes.size < LARGE_BLOCK)
        return false;
    char field = index->format->field_separator, record = index->format->record_separator;
    return tbox_scanner()->count(bytes, (tbox_wanted_t){{field, field, field, field}}) >
           LARGE_BLOCK +
               index->field_count *
                   tbox_scanner()->count(bytes, (tbox_wanted_t){{record, record, record, record}});
}

static int parse(dfile_index_t *index)
{
    if (!dfile_can_lex(index->format, dfile_index_bytes(index)) ||
        has_far_too_many_separators(index))
        return dfile_dialect_parse(index);
    size_t most_starts = index->end - index->begin + 1 + TBOX_SCAN_SPARE_OFFSETS;
    if (TBOX_RESERVE(index->starts, index->starts_capacity, most_starts) < 0)
        return -1;
    index->starts[0] = 0;
    index->flawed.count = index->reshaping.left_out.count = 0;
    index->described = false;
    index->verbatim = !index->reshaping.was_needed && parse_in_place(index);
    return index->verbatim ? 0 : parse_by_lexing(index);
}

static int describe(dfile_index_t *index)
{
    dfile_lexed_t lexed;
    if (dfile_lex(index->format, dfile_index_bytes(index), &index->bitmaps, &lexed) < 0)
        return -1;
    return dfile_list_records(index, &lexed);
}

const dfile_parser_t dfile_delimited_parser = {NULL, cut, parse, describe,
                                               .parse_first = dfile_dialect_parse_first};
