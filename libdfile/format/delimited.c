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
 *    not so, the records are walked one by one, and the block is copied without its empty lines
 *    and flawed records.
 *
 * A file in a dialect goes to dialect.c instead. */
#include "delimited.h"

#include <assert.h>

#include "lexer.h"

enum { LARGE_BLOCK = 1 << 20 };

static ssize_t cut(dfile_index_t *index)
{
    return (ssize_t)dfile_delimited_cut(index->format, dfile_index_bytes(index));
}

/* Whether every record has the right number of values. Also notes if one has only empty values. */
static bool records_are_regular(dfile_index_t *index, size_t value_count)
{
    const size_t field_count = index->field_count;
    if (value_count != index->record_count * field_count)
        return false;
    char separator = index->format->record_separator;
    bool regular = true, empty = false;
    for (size_t value = field_count, start = 0; value <= value_count; value += field_count) {
        size_t end = index->starts[value];
        regular &= index->text[end - 1] == separator;
        empty |= end - start == field_count;
        start = end;
    }
    index->found.empty_record = empty;
    return regular;
}

static bool parse_in_place(dfile_index_t *index)
{
    size_t counts[2];
    if (index->format->syntax == DFILE_UNLOAD ||
        !tbox_scanner()->split(dfile_index_bytes(index), dfile_special_bytes(index->format),
                               index->starts + 1, counts))
        return false;
    index->text = index->base + index->begin;
    index->record_count = index->line_count = counts[1];
    return records_are_regular(index, counts[0]);
}

/* The bits of a word that stand for the bytes from `begin` to `last`. */
static uint64_t range_in(size_t word, size_t begin, size_t last)
{
    uint64_t from = word == begin / 64 ? UINT64_MAX << begin % 64 : UINT64_MAX;
    return word == last / 64 ? from & UINT64_MAX >> (63 - last % 64) : from;
}

static uint32_t count_in(const uint64_t *bitmap, size_t begin, size_t last)
{
    int count = 0;
    for (size_t word = begin / 64; word <= last / 64; word++)
        count += __builtin_popcountll(bitmap[word] & range_in(word, begin, last));
    return (uint32_t)count;
}

static void leave_out(const dfile_lexed_t *lexed, size_t begin, size_t last)
{
    for (size_t word = begin / 64; word <= last / 64; word++) {
        lexed->drop[word] |= range_in(word, begin, last);
        lexed->ends[word] &= ~range_in(word, begin, last);
        lexed->empty_strings[word] &= ~range_in(word, begin, last);
    }
}

static dfile_span_t examine(const dfile_index_t *index, const dfile_lexed_t *lexed, size_t begin,
                            size_t last)
{
    dfile_span_t span = {.raw = {lexed->text.data + begin, last - begin},
                         .field_count = count_in(lexed->ends, begin, last)};
    if (lexed->unclosed && last == lexed->text.size - 1)
        span.flaw = DFILE_UNCLOSED;
    else if (count_in(lexed->wrong, begin, last) > 0)
        span.flaw = DFILE_TEXT_AFTER_QUOTE;
    else if (span.field_count != index->field_count)
        span.flaw = DFILE_WRONG_FIELD_COUNT;
    return span;
}

static bool is_blank_line(dfile_span_t span)
{
    if (span.field_count > 1)
        return false;
    span.raw.size -= span.raw.size > 0 && span.raw.data[span.raw.size - 1] == '\r';
    return tbox_slice_trim(span.raw).size == 0;
}

/* Lists every record as sound or flawed, and leaves all but the sound ones out of the bitmaps. */
static int walk_records(dfile_index_t *index, const dfile_lexed_t *lexed)
{
    bool skip_empty = index->format->tolerant && index->field_count != 1;
    uint32_t number = 0, line = 0;
    size_t begin = 0;
    index->sound.count = index->flawed.count = 0;
    for (size_t word = 0; word < lexed->words; word++) {
        for (uint64_t ends = lexed->ends[word] & lexed->record_separators[word]; ends != 0;
             ends &= ends - 1) {
            size_t last = 64 * word + (size_t)__builtin_ctzll(ends);
            dfile_span_t span = examine(index, lexed, begin, last);
            bool skipped = skip_empty && is_blank_line(span);
            span.number = number;
            span.line = line;
            number += !skipped;
            line += count_in(lexed->record_separators, begin, last);
            if (!skipped && dfile_spans_add(span.flaw ? &index->flawed : &index->sound, span) < 0)
                return -1;
            if (skipped || span.flaw != DFILE_SOUND)
                leave_out(lexed, begin, last);
            begin = last + 1;
        }
    }
    assert(index->sound.count + index->flawed.count == number);
    index->described = true;
    return 0;
}

static size_t squeeze(dfile_index_t *index, const dfile_lexed_t *lexed)
{
    index->text = index->squeezed.data;
    return tbox_scanner()->squeeze(lexed->text, lexed->drop, lexed->ends, index->text,
                                   index->starts + 1);
}

/* Puts DFILE_EMPTY_STRING after each such value, which is found by counting the ends before it. */
static void mark_empty_strings(dfile_index_t *index, const dfile_lexed_t *lexed)
{
    size_t value = 0;
    for (size_t word = 0; word < lexed->words; word++) {
        for (uint64_t rest = lexed->empty_strings[word]; rest != 0; rest &= rest - 1) {
            uint64_t earlier = lexed->ends[word] & ((rest & -rest) - 1);
            index->text[index->starts[value + (size_t)__builtin_popcountll(earlier)]] =
                DFILE_EMPTY_STRING;
        }
        value += (size_t)__builtin_popcountll(lexed->ends[word]);
    }
}

static int parse_by_copying(dfile_index_t *index)
{
    dfile_lexed_t lexed;
    tbox_slice_t bytes = dfile_index_bytes(index);
    if (dfile_lex(index->format, bytes, &index->bitmaps, &lexed) < 0 ||
        tbox_buffer_reserve(&index->squeezed, bytes.size + TBOX_PADDING) < 0)
        return -1;

    /* Each line is a record, less one for each line end inside a value. Those are few. */
    char separator = index->format->record_separator;
    index->line_count =
        tbox_scanner()->count(bytes, (tbox_wanted_t){{separator, separator, separator, separator}});
    index->record_count = index->line_count;
    uint64_t wrong = lexed.unclosed;
    for (size_t word = 0; word < lexed.words; word++) {
        wrong |= lexed.wrong[word];
        for (uint64_t inner = lexed.record_separators[word] & ~lexed.ends[word]; inner != 0;
             inner &= inner - 1)
            index->record_count--;
    }
    if (wrong != 0 || !records_are_regular(index, squeeze(index, &lexed))) {
        if (walk_records(index, &lexed) < 0)
            return -1;
        index->record_count = index->sound.count;
        records_are_regular(index, squeeze(index, &lexed));
    }
    index->found.indented_quote = lexed.has_indented_quote;
    index->found.empty_string = lexed.has_empty_string;
    if (lexed.has_empty_string)
        mark_empty_strings(index, &lexed);
    return 0;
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
    if (dfile_dialect_changes_reading(&index->format->dialect) ||
        has_far_too_many_separators(index))
        return dfile_dialect_parse(index);
    size_t most_starts = index->end - index->begin + 1 + TBOX_SCAN_SPARE_OFFSETS;
    if (TBOX_RESERVE(index->starts, index->starts_capacity, most_starts) < 0)
        return -1;
    index->starts[0] = 0;
    index->flawed.count = 0;
    index->described = false;
    index->verbatim = parse_in_place(index);
    return index->verbatim ? 0 : parse_by_copying(index);
}

static int describe(dfile_index_t *index)
{
    dfile_lexed_t lexed;
    if (dfile_lex(index->format, dfile_index_bytes(index), &index->bitmaps, &lexed) < 0)
        return -1;
    return walk_records(index, &lexed);
}

const dfile_parser_t dfile_delimited_parser = {NULL, cut, parse, describe,
                                               .parse_first = dfile_dialect_parse_first};
