/* Finding which bytes of delimited text end a value, and which are not data.
 *
 * Vector code marks the special bytes in bitmaps, a bit for each byte. The rules of a format are
 * then a few operations on whole words, 64 bytes at a time. In CSV, a byte is inside quotes if an
 * odd number of quotes has come so far (the method is that of simdjson):
 *
 *     text         7 , " a , " " b " , x
 *     separators   . 1 . . 1 . . . . 1 .
 *     quotes       . . 1 . . 1 1 . 1 . .
 *     inside       . . 1 1 1 . 1 1 . . .
 *     ends         . 1 . . . . . . . 1 .     separators that are not inside
 *     drop         . . 1 . . 1 . . 1 . .     quotes, but for the second of a doubled one
 *
 * A dialect's rules come before those (comments, long separators) and after (padding, nulls). What
 * would take more than a few operations is only marked as odd, and left to the tokenizer.
 *
 * Each bitmap has a spare word at both ends, so that a rule may look at a word's neighbours. */
#include "lexer_dialect.h"

#include <assert.h>

static void lex_plain(dfile_lexed_t *lexed)
{
    const uint64_t *const fields = lexed->field_separators, *const records =
                                                                lexed->record_separators;
    uint64_t *const ends = lexed->ends;
    for (size_t word = 0, words = lexed->words; word < words; word++)
        ends[word] = fields[word] | records[word];
    memcpy(lexed->drop, lexed->prefixes, lexed->words * sizeof *lexed->drop);
}

/* `escapes` must by now have only those that escape something. An escape before CRLF applies to the
 * newline, so that a file reads the same after its line ends were converted. */
static void apply_escapes(dfile_lexed_t *lexed)
{
    lex_plain(lexed);
    uint64_t carry = 0;
    for (size_t word = 0; word < lexed->words; word++) {
        uint64_t escaped = dfile_after(lexed->escapes, word);
        uint64_t returns = escaped & lexed->prefixes[word];
        lexed->ends[word] &= ~(escaped | returns << 1 | carry);
        lexed->drop[word] |= lexed->escapes[word];
        carry = returns >> 63;
    }
}

static void lex_escaped(dfile_lexed_t *lexed)
{
    for (size_t word = 0; word < lexed->words; word++)
        lexed->escapes[word] &= dfile_before(lexed->field_separators, word) |
                                dfile_before(lexed->record_separators, word) |
                                dfile_before(lexed->prefixes, word);
    apply_escapes(lexed);
}

/* Whether the escape at `at` and a space make up a whole value. */
static bool is_empty_string(const dfile_lexed_t *lexed, size_t at)
{
    return lexed->text.data[at + 1] == ' ' && (at == 0 || dfile_bit(lexed->ends, at - 1)) &&
           (dfile_bit(lexed->ends, at + 2) || dfile_bit(lexed->prefixes, at + 2));
}

static void lex_unload(dfile_lexed_t *lexed)
{
    lexed->may_drop = true;
    memset(lexed->empty_strings, 0, lexed->words * sizeof *lexed->empty_strings);

    /* An escape applies to any byte after it, so of two in a row the second is data. */
    for (size_t word = 0; word < lexed->words; word++) {
        uint64_t escapes = lexed->escapes[word] & ~((lexed->escapes + word)[-1] >> 63);
        for (uint64_t pairs; (pairs = escapes & escapes << 1) != 0;)
            escapes ^= pairs & -pairs;
        lexed->escapes[word] = escapes;
    }
    apply_escapes(lexed);

    for (size_t word = 0; word < lexed->words; word++) {
        for (uint64_t rest = lexed->escapes[word]; rest != 0; rest &= rest - 1) {
            size_t at = 64 * word + (size_t)__builtin_ctzll(rest);
            if (!is_empty_string(lexed, at))
                continue;
            dfile_set_bit(lexed->drop, at + 1);
            dfile_set_bit(lexed->empty_strings, at);
            lexed->has_empty_string = true;
        }
        /* A separator at the end of the line closes the last field, and opens no other. */
        uint64_t last =
            lexed->ends[word] & lexed->field_separators[word] &
            (dfile_before(lexed->record_separators, word) | dfile_before(lexed->prefixes, word));
        lexed->ends[word] ^= last;
        lexed->drop[word] |= last;
    }
}

/* Bit i of the result is the parity of bits 0 to i. */
static inline uint64_t running_parity(uint64_t bits)
{
    bits ^= bits << 1;
    bits ^= bits << 2;
    bits ^= bits << 4;
    bits ^= bits << 8;
    bits ^= bits << 16;
    return bits ^ bits << 32;
}

/* Quotes open and close in turn; a doubled one closes and opens again, and its second half is
 * kept. The exception is a quote within an unquoted field, as in 5" disk, which is data. It shows
 * as an opening quote that starts no field; it is then struck out, and the word is done again.
 *
 * Most files have no spaces around their quotes, so those are allowed for only if `padded`. Returns
 * false, having changed nothing that it reads, if they should have been. */
static inline __attribute__((always_inline)) bool lex_quotes(dfile_lexed_t *lexed, bool padded,
                                                             bool may_be_padded)
{
    uint64_t was_inside = 0, was_separator = 1, was_closing = 0, was_leading = 0;
    for (size_t word = 0, words = lexed->words; word < words; word++) {
        const uint64_t separators = lexed->field_separators[word] | lexed->record_separators[word];
        const uint64_t spaces = padded ? lexed->spaces[word] : 0;
        uint64_t field_starts = separators << 1 | was_separator;
        if (padded)
            field_starts = dfile_pass_runs(spaces, field_starts, &was_leading);
        uint64_t quotes = lexed->escapes[word], inside, after_closing, strays = 0;
        do {
            quotes ^= strays & -strays;
            inside = running_parity(quotes) ^ was_inside;
            after_closing = (quotes & ~inside) << 1 | was_closing;
            strays = quotes & inside & ~(field_starts | after_closing);
        } while (strays != 0);

        const uint64_t prefixes = lexed->prefixes[word] & ~inside;
        const uint64_t wrong = after_closing & ~(quotes | separators | prefixes | spaces);
        if (!padded && may_be_padded && (wrong != 0 || quotes != lexed->escapes[word]))
            return false;
        lexed->ends[word] = separators & ~inside;
        lexed->drop[word] = (quotes & ~after_closing) | prefixes;
        dfile_mark_odd(lexed, word, wrong);
        if (padded) {
            lexed->escapes[word] = quotes;
            lexed->spaces[word] = spaces & ~inside;
        }
        was_inside = -(inside >> 63);
        was_separator = separators >> 63;
        was_closing = (quotes & ~inside) >> 63;
    }
    return true;
}

static void lex_csv(dfile_lexed_t *lexed)
{
    if (!lexed->has_escapes) {
        lex_plain(lexed);
        return;
    }
    /* In a sheet, two quotes may be an empty string, which the tokenizer tells from a null. */
    for (size_t word = 0; lexed->format->dialect.is_sheet && word < lexed->words; word++)
        dfile_mark_odd(lexed, word, lexed->escapes[word] & dfile_after(lexed->escapes, word));
    if (!lexed->has_spaces && lex_quotes(lexed, false, dfile_quotes_may_be_padded(lexed->format)))
        return;
    dfile_mark_spaces(lexed);
    lex_quotes(lexed, true, true);
}

static int lay_out_bitmaps(dfile_lexed_t *lexed, tbox_buffer_t *room)
{
    uint64_t **const bitmaps[] = {
        &lexed->field_separators,
        &lexed->record_separators,
        &lexed->escapes,
        &lexed->prefixes,
        &lexed->ends,
        &lexed->drop,
        &lexed->odd,
        &lexed->empty_strings,
        &lexed->spaces,
        &lexed->comments,
        &lexed->found,
    };
    size_t stride = lexed->words + 2;
    if (tbox_buffer_reserve(room, TBOX_COUNT(bitmaps) * stride * sizeof(uint64_t)) < 0)
        return -1;
    for (size_t i = 0; i < TBOX_COUNT(bitmaps); i++) {
        uint64_t *words = (uint64_t *)(void *)room->data + i * stride;
        words[0] = words[stride - 1] = 0;
        *bitmaps[i] = words + 1;
    }
    return 0;
}

static void mark_special_bytes(dfile_lexed_t *lexed)
{
    uint64_t *const returns = lexed->prefixes, *const newlines = lexed->record_separators;
    const tbox_marked_t marked = tbox_scanner()->mark(
        lexed->text, dfile_special_bytes(lexed->format),
        (uint64_t *[]){lexed->field_separators, newlines, lexed->escapes, returns});
    lexed->line_count = marked.seconds;
    lexed->has_escapes = marked.any_third && lexed->format->syntax != DFILE_PLAIN;
    lexed->may_drop = lexed->has_escapes || marked.any_fourth;
    const uint64_t tolerated = lexed->format->tolerant ? UINT64_MAX : 0;
    for (size_t word = 0, words = marked.any_fourth ? lexed->words : 0; word < words; word++)
        returns[word] &= dfile_before(newlines, word) & tolerated;
}

bool dfile_can_lex(const dfile_format_t *format, tbox_slice_t text)
{
    const dfile_dialect_t *dialect = &format->dialect;
    for (size_t i = 0; i < dialect->null_count; i++)
        if (strchr(dialect->nulls[i].text, '\r') != NULL)
            return false;
    if (dialect->cr_ends_lines)
        return false;
    if (format->syntax == DFILE_CSV)
        return dialect->escape == '\0' || memchr(text.data, dialect->escape, text.size) == NULL;
    return format->syntax == DFILE_PLAIN || dialect->separator.size == 0;
}

int dfile_lex(const dfile_format_t *format, tbox_slice_t text, tbox_buffer_t *room,
              dfile_lexed_t *lexed)
{
    static void (*const rules[])(dfile_lexed_t *) = {
        [DFILE_PLAIN] = lex_plain,
        [DFILE_ESCAPED] = lex_escaped,
        [DFILE_CSV] = lex_csv,
        [DFILE_UNLOAD] = lex_unload,
    };
    assert(text.size > 0 && format->syntax < TBOX_COUNT(rules) && rules[format->syntax] != NULL);
    *lexed = (dfile_lexed_t){format, text, .words = tbox_bitmap_words(text.size)};
    if (lay_out_bitmaps(lexed, room) < 0)
        return -1;
    mark_special_bytes(lexed);
    memset(lexed->odd, 0, lexed->words * sizeof *lexed->odd);
    dfile_prepare_dialect(lexed);
    rules[format->syntax](lexed);
    if (!dfile_apply_dialect(lexed))
        return 0;

    if (!dfile_bit(lexed->ends, text.size - 1)) { /* the last record is unclosed */
        dfile_set_bit(lexed->ends, text.size - 1);
        dfile_mark_odd(lexed, lexed->words - 1, UINT64_C(1) << (text.size - 1) % 64);
    }
    return 1;
}
