/* Parsing the delimited formats, in one of three ways, each tried only if the last would not do.
 *
 * A block with no quote, escape or CR is split at its separators in one pass, and is its own text.
 * Any other is lexed, and copied without the bytes that are not data. Both ways then check that
 * every Nth value, and no other, ends a record. If not, the records are walked one by one, and the
 * empty lines and flawed records are left out of the copy too. */
#include "lexer.h"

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

static ssize_t cut(dfile_index_t *index)
{
    const dfile_format_t *format = index->format;
    tbox_slice_t text = dfile_index_bytes(index);
    return (ssize_t)(format->syntax == DFILE_CSV ? cut_csv(format, text)
                                                 : cut_escaped(format, text));
}

static bool records_are_regular(const dfile_index_t *index, size_t value_count)
{
    if (value_count != index->record_count * index->field_count)
        return false;
    char separator = index->format->record_separator;
    bool regular = true;
    for (size_t value = index->field_count; value <= value_count; value += index->field_count)
        regular &= index->text[index->starts[value] - 1] == separator;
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
    index->described = true;
    return 0;
}

static size_t squeeze(dfile_index_t *index, const dfile_lexed_t *lexed)
{
    index->text = index->squeezed.data;
    return tbox_scanner()->squeeze(lexed->text, lexed->drop, lexed->ends, index->text,
                                   index->starts + 1);
}

static int parse_by_copying(dfile_index_t *index)
{
    dfile_lexed_t lexed;
    tbox_slice_t bytes = dfile_index_bytes(index);
    if (dfile_lex(index->format, bytes, &index->bitmaps, &lexed) < 0 ||
        tbox_buffer_reserve(&index->squeezed, bytes.size + TBOX_PADDING) < 0)
        return -1;

    /* Separators inside values are few, so it is they that are counted one by one. */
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
    if (wrong == 0 && records_are_regular(index, squeeze(index, &lexed)))
        return 0;

    if (walk_records(index, &lexed) < 0)
        return -1;
    squeeze(index, &lexed);
    index->record_count = index->sound.count;
    return 0;
}

static int parse(dfile_index_t *index)
{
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

static int parse_first(dfile_index_t *index)
{
    index->field_count = 0; /* so every record is listed as flawed, with its own count */
    if (describe(index) < 0)
        return -1;
    if (index->flawed.count == 0)
        return 0;
    dfile_span_t first = index->flawed.items[0];
    index->begin = (size_t)(first.raw.data - index->base);
    index->end = index->begin + first.raw.size + 1;
    index->field_count = first.field_count;
    return parse(index) < 0 ? -1 : 1;
}

const dfile_parser_t dfile_delimited_parser = {NULL, cut, parse, describe, parse_first};
