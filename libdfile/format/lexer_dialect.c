/* The lexer's rules for comments, long separators, padding and nulls.
 *
 * Padding is a run of spaces that touches a quote from outside, or with `trim` either end of a
 * value. It is dropped, as is a value that spells null:
 *
 *     text      7 ,   " a   "     ,   N A        with trim and null=NA
 *     spaces    . . 1 . . . . 1 1 . 1 . .        outside quotes
 *     drop      . . 1 1 . . 1 1 1 . 1 1 1 */
#include "lexer_dialect.h"

/* The bytes up to `distance` places before those in the bitmap, where that is from 1 to 63. */
static inline uint64_t far_before(const uint64_t *bitmap, size_t word, size_t distance)
{
    return bitmap[word] >> distance | bitmap[word + 1] << (64 - distance);
}

/* Of matches that overlap, the first is the separator, so a|||b has a value that starts with |. */
static void mark_long_separators(dfile_lexed_t *lexed, tbox_slice_t separator)
{
    tbox_scanner()->find(lexed->text, separator, lexed->found);
    const __uint128_t last = (__uint128_t)1 << (separator.size - 1), rest = last - 1;
    __uint128_t lasts = 0, prefixes = 0; /* the high halves are for the next word */
    for (size_t word = 0; word < lexed->words; word++, lasts >>= 64, prefixes >>= 64) {
        uint64_t firsts = lexed->found[word] & ~(uint64_t)(lasts | prefixes);
        for (uint64_t hidden; (hidden = firsts & (firsts * (uint64_t)rest << 1)) != 0;)
            firsts ^= hidden & -hidden;
        lasts |= firsts * last;
        prefixes |= firsts * rest;
        lexed->field_separators[word] = (uint64_t)lasts;
        lexed->prefixes[word] |= (uint64_t)prefixes;
    }
}

/* Takes every line that starts so for a comment, in which no byte but its end means anything. */
static void strike_out_comments(dfile_lexed_t *lexed, tbox_slice_t marker)
{
    tbox_scanner()->find(lexed->text, marker, lexed->comments);
    for (size_t word = 0; word < lexed->words; word++) {
        lexed->comments[word] &= dfile_after(lexed->record_separators, word) | (word == 0);
        lexed->odd[word] |= lexed->comments[word];
        for (uint64_t rest = lexed->comments[word]; rest != 0; rest &= rest - 1) {
            const size_t begin = 64 * word + (size_t)__builtin_ctzll(rest);
            const size_t last = dfile_next_bit(lexed->record_separators, lexed->words, begin);
            for (size_t within = word; within <= last / 64; within++)
                lexed->escapes[within] &= ~dfile_range_in(within, begin, last);
        }
    }
}

static bool comments_start_records(const dfile_lexed_t *lexed)
{
    uint64_t within_values = 0;
    for (size_t word = 0; word < lexed->words; word++)
        within_values |= lexed->comments[word] & ~(dfile_after(lexed->ends, word) | (word == 0));
    return within_values == 0;
}

void dfile_mark_spaces(dfile_lexed_t *lexed)
{
    if (lexed->has_spaces)
        return;
    lexed->has_spaces = true;
    const bool space = dfile_is_padding(lexed->format, ' ');
    const bool tab = dfile_is_padding(lexed->format, '\t');
    if (space || tab)
        tbox_scanner()->mark_either(lexed->text, space ? ' ' : '\t', tab ? '\t' : ' ',
                                    lexed->spaces);
    else
        memset(lexed->spaces, 0, lexed->words * sizeof *lexed->spaces);
}

void dfile_prepare_dialect(dfile_lexed_t *lexed)
{
    const dfile_format_t *format = lexed->format;
    const dfile_dialect_t *dialect = &format->dialect;
    if (dialect->comment.size > 0)
        strike_out_comments(lexed, dfile_marker_slice(&dialect->comment));
    if (dialect->separator.size > 0)
        mark_long_separators(lexed, dfile_marker_slice(&dialect->separator));
    if (dialect->trim)
        dfile_mark_spaces(lexed);

    /* An escape keeps a space from being trimmed, and a value from being null. */
    if ((format->syntax == DFILE_ESCAPED || format->syntax == DFILE_UNLOAD) &&
        (dialect->trim || dialect->null_count > 0))
        for (size_t word = 0; word < lexed->words; word++)
            lexed->odd[word] |= lexed->escapes[word];
}

/* The ends, with the other bytes of each separator and line end. */
static inline uint64_t boundaries(const dfile_lexed_t *lexed, size_t word)
{
    return lexed->ends[word] |
           (lexed->drop[word] & (lexed->prefixes[word] | lexed->field_separators[word]));
}

/* Spreads each mark back to the start of its run. */
static inline uint64_t spread_back(uint64_t runs, uint64_t marks)
{
    if ((marks >> 1 & runs) == 0)
        return marks;
#pragma GCC unroll 6
    for (size_t step = 1; step < 64; step *= 2) {
        marks |= marks >> step & runs;
        runs &= runs >> step;
    }
    return marks;
}

/* Narrows `spaces` to those that are padding, and drops them. */
static void drop_padding(dfile_lexed_t *lexed)
{
    const uint64_t trims = lexed->format->dialect.trim ? UINT64_MAX : 0;
    const uint64_t has_quotes = lexed->format->syntax == DFILE_CSV ? UINT64_MAX : 0;
    const uint64_t is_refused = tbox_is_strict() ? ~trims : 0;
    uint64_t *const spaces = lexed->spaces, *const trailing = lexed->found;
    const uint64_t *const quotes = lexed->escapes;

    for (uint64_t word = lexed->words, next = 0; word-- > 0;) {
        const uint64_t stops = (boundaries(lexed, word) & trims) | (quotes[word] & has_quotes);
        trailing[word] = spread_back(spaces[word], spaces[word] & (stops >> 1 | next << 63));
        next = stops | trailing[word];
    }
    uint64_t was_start = 1, was_quote = 0;
    for (size_t word = 0; word < lexed->words; word++) {
        const uint64_t runs = spaces[word], own_quotes = quotes[word] & has_quotes;
        const uint64_t leading = runs & ~(runs + ((lexed->ends[word] << 1 | was_start) & runs));
        const uint64_t tails = runs & ~(runs + ((own_quotes << 1 | was_quote) & runs));
        const uint64_t after_tails =
            (tails << 1 | (was_quote & ~(quotes + word)[-1] >> 63)) & ~runs;
        const uint64_t padding = (leading & trims) | tails | trailing[word];
        lexed->odd[word] |= (after_tails & ~boundaries(lexed, word)) | (padding & is_refused);
        lexed->drop[word] |= spaces[word] = padding;
        was_start = (lexed->ends[word] | leading) >> 63;
        was_quote = (own_quotes | tails) >> 63;
    }
}

/* A marker holds no separator and no quote, so a match that fills a value is outside quotes. */
static void drop_nulls(dfile_lexed_t *lexed)
{
    const dfile_dialect_t *dialect = &lexed->format->dialect;
    uint64_t *const gaps = lexed->spaces; /* all that lies between values */
    const uint64_t has_padding = lexed->has_spaces ? UINT64_MAX : 0;
    for (size_t word = 0; word < lexed->words; word++)
        gaps[word] = (has_padding ? gaps[word] : 0) | boundaries(lexed, word);

    for (size_t i = 0; i < dialect->null_count; i++) {
        const tbox_slice_t marker = dfile_marker_slice(&dialect->nulls[i]);
        tbox_scanner()->find(lexed->text, marker, lexed->found);
        const __uint128_t bytes = ((__uint128_t)1 << marker.size) - 1;
        __uint128_t nulls = 0; /* the high half is for the next word */
        for (size_t word = 0; word < lexed->words; word++, nulls >>= 64) {
            nulls |= bytes * (lexed->found[word] & ~gaps[word] &
                              (dfile_after(gaps, word) | (word == 0)) &
                              far_before(gaps, word, marker.size));
            lexed->drop[word] |= (uint64_t)nulls & ~gaps[word];
        }
    }
}

bool dfile_apply_dialect(dfile_lexed_t *lexed)
{
    const dfile_dialect_t *dialect = &lexed->format->dialect;
    if (dialect->comment.size > 0 && !comments_start_records(lexed))
        return false;
    if (lexed->has_spaces)
        drop_padding(lexed);
    if (dialect->null_count > 0)
        drop_nulls(lexed);
    return true;
}
