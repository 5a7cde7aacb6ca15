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
 * Each bitmap has a spare word at both ends, so that a rule may look at a word's neighbours. */
#include "lexer.h"

#include <assert.h>

/* The bytes that come just before, and just after, those in the bitmap. */
static inline uint64_t before(const uint64_t *bitmap, size_t word)
{
    return bitmap[word] >> 1 | bitmap[word + 1] << 63;
}

static inline uint64_t after(const uint64_t *bitmap, size_t word)
{
    return bitmap[word] << 1 | (bitmap + word)[-1] >> 63;
}

static void lex_plain(dfile_lexed_t *lexed)
{
    for (size_t word = 0; word < lexed->words; word++) {
        lexed->ends[word] = lexed->field_separators[word] | lexed->record_separators[word];
        lexed->drop[word] = lexed->line_returns[word];
    }
}

/* `escapes` must by now have only those that escape something. An escape before CRLF applies to the
 * newline, so that a file reads the same after its line ends were converted. */
static void apply_escapes(dfile_lexed_t *lexed)
{
    lex_plain(lexed);
    uint64_t carry = 0;
    for (size_t word = 0; word < lexed->words; word++) {
        uint64_t escaped = after(lexed->escapes, word);
        uint64_t returns = escaped & lexed->line_returns[word];
        lexed->ends[word] &= ~(escaped | returns << 1 | carry);
        lexed->drop[word] |= lexed->escapes[word];
        carry = returns >> 63;
    }
}

static void lex_escaped(dfile_lexed_t *lexed)
{
    for (size_t word = 0; word < lexed->words; word++)
        lexed->escapes[word] &= before(lexed->field_separators, word) |
                                before(lexed->record_separators, word) |
                                before(lexed->line_returns, word);
    apply_escapes(lexed);
}

/* Whether the escape at `at` and a space make up a whole value. */
static bool is_empty_string(const dfile_lexed_t *lexed, size_t at)
{
    return lexed->text.data[at + 1] == ' ' && (at == 0 || dfile_bit(lexed->ends, at - 1)) &&
           (dfile_bit(lexed->ends, at + 2) || dfile_bit(lexed->line_returns, at + 2));
}

static void lex_unload(dfile_lexed_t *lexed)
{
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
            (before(lexed->record_separators, word) | before(lexed->line_returns, word));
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

/* Notes whether one of these quotes, which are data, has only spaces before it in its field. */
static void look_for_indented(dfile_lexed_t *lexed, size_t word, uint64_t quotes)
{
    for (; quotes != 0; quotes &= quotes - 1) {
        size_t at = 64 * word + (size_t)__builtin_ctzll(quotes);
        while (at > 0 && !dfile_bit(lexed->ends, at - 1) &&
               (lexed->text.data[at - 1] == ' ' || lexed->text.data[at - 1] == '\t'))
            at--;
        lexed->has_indented_quote |= at == 0 || dfile_bit(lexed->ends, at - 1);
    }
}

/* Quotes open and close in turn; a doubled one closes and opens again, and its second half is
 * kept. The exception is a quote within an unquoted field, as in 5" disk, which is data. It shows
 * as an opening quote that starts no field; it is then struck out, and the word is done again. */
static void lex_csv(dfile_lexed_t *lexed)
{
    uint64_t was_inside = 0, was_separator = 1, was_closing = 0;
    for (size_t word = 0; word < lexed->words; word++) {
        uint64_t separators = lexed->field_separators[word] | lexed->record_separators[word];
        uint64_t field_starts = separators << 1 | was_separator;
        uint64_t quotes = lexed->escapes[word], inside, after_closing, strays = 0;
        do {
            quotes ^= strays & -strays;
            inside = running_parity(quotes) ^ was_inside;
            after_closing = (quotes & ~inside) << 1 | was_closing;
            strays = quotes & inside & ~(field_starts | after_closing);
        } while (strays != 0);

        uint64_t returns = lexed->line_returns[word] & ~inside;
        lexed->ends[word] = separators & ~inside;
        lexed->drop[word] = (quotes & ~after_closing) | returns;
        lexed->wrong[word] = after_closing & ~(quotes | separators | returns);
        if (quotes != lexed->escapes[word])
            look_for_indented(lexed, word, quotes ^ lexed->escapes[word]);
        was_inside = -(inside >> 63);
        was_separator = separators >> 63;
        was_closing = (quotes & ~inside) >> 63;
    }
}

static int lay_out_bitmaps(dfile_lexed_t *lexed, tbox_buffer_t *room)
{
    uint64_t **const bitmaps[] = {
        &lexed->field_separators,
        &lexed->record_separators,
        &lexed->escapes,
        &lexed->line_returns,
        &lexed->ends,
        &lexed->drop,
        &lexed->wrong,
        &lexed->empty_strings,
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
    *lexed = (dfile_lexed_t){.text = text, .words = tbox_bitmap_words(text.size)};
    if (lay_out_bitmaps(lexed, room) < 0)
        return -1;
    tbox_scanner()->mark(text, dfile_special_bytes(format),
                         (uint64_t *[]){lexed->field_separators, lexed->record_separators,
                                        lexed->escapes, lexed->line_returns});
    uint64_t tolerated = format->tolerant ? UINT64_MAX : 0;
    for (size_t word = 0; word < lexed->words; word++) {
        lexed->line_returns[word] &= before(lexed->record_separators, word) & tolerated;
        lexed->wrong[word] = lexed->empty_strings[word] = 0;
    }
    rules[format->syntax](lexed);

    lexed->unclosed = !dfile_bit(lexed->ends, text.size - 1);
    dfile_set_bit(lexed->ends, text.size - 1);
    return 0;
}
