/* The lexer's rules for comments, long separators, padding and nulls.
 *
 * Padding is a run of spaces that touches a quote from outside, or with `trim` either end of a
 * value. It is dropped, as is a value that spells null:
 *
 *     text      7 ,   " a   "     ,   N A        with trim and null=NA
 *     spaces    . . 1 . . . . 1 1 . 1 . .        outside quotes
 *     drop      . . 1 1 . . 1 1 1 . 1 1 1 */
#include "lexer_dialect.h"

/* Every second bit of each run, from its first. An addition clears the runs that start at an even
 * place, and so tells them from the others. */
static inline uint64_t every_second(uint64_t runs)
{
    const uint64_t even = tbox_repeat_byte(0x55);
    const uint64_t odd_runs = runs & (runs + (runs & ~(runs << 1) & even));
    return runs & (even ^ odd_runs);
}

/* Of matches that overlap, the first is the separator, so a|||b has a value that starts with |. */
static void mark_long_separators(dfile_lexed_t *lexed, tbox_slice_t separator)
{
    uint64_t *const lasts = lexed->field_separators, *const prefixes = lexed->prefixes;
    tbox_scanner()->find(lexed->text, separator, lasts);
    const size_t reach = separator.size - 1;
    uint64_t last_over = 0, prefix_over = 0; /* of a separator that runs into the next word */
    for (size_t word = 0, words = lexed->words; word < words; word++) {
        uint64_t firsts = lasts[word] & ~(last_over | prefix_over);
        if (reach == 1)
            firsts = every_second(firsts);
        for (uint64_t hidden; (hidden = firsts & ((firsts << reach) - firsts) << 1) != 0;)
            firsts ^= hidden & -hidden;
        lasts[word] = firsts << reach | last_over;
        prefixes[word] |= ((firsts << reach) - firsts) | prefix_over;
        last_over = firsts >> (64 - reach);
        prefix_over = last_over - (last_over != 0);
    }
    lexed->may_drop = true;
}

/* Takes every line that starts so for a comment, in which no quote or escape means anything. */
static void strike_out_comments(dfile_lexed_t *lexed, tbox_slice_t marker)
{
    uint64_t *const comments = lexed->comments;
    const uint64_t *const newlines = lexed->record_separators;
    tbox_scanner()->find(lexed->text, marker, comments);
    for (size_t word = 0, words = lexed->words; word < words; word++) {
        if (comments[word] == 0)
            continue;
        comments[word] &= dfile_after(newlines, word) | (word == 0);
        dfile_mark_odd(lexed, word, comments[word]);
        for (uint64_t rest = comments[word]; rest != 0; rest &= rest - 1) {
            const size_t begin = 64 * word + (size_t)__builtin_ctzll(rest);
            const size_t last = dfile_next_bit(newlines, words, begin);
            for (size_t within = word; within <= last / 64; within++)
                lexed->escapes[within] &= ~dfile_range_in(within, begin, last);
        }
    }
}

static bool comments_start_records(const dfile_lexed_t *lexed)
{
    uint64_t within_values = 0;
    for (size_t word = 0; word < lexed->words && lexed->has_escapes; word++)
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
            dfile_mark_odd(lexed, word, lexed->escapes[word]);
}

/* Spreads each mark back to the start of its run. Most runs are short. */
static inline uint64_t spread_back(uint64_t runs, uint64_t marks)
{
#pragma GCC unroll 6
    for (size_t step = 1; step < 64; step *= 2) {
        if (step == 4 && (marks >> step & runs & ~marks) == 0)
            break;
        marks |= marks >> step & runs;
        runs &= runs >> step;
    }
    return marks;
}

/* Adds to `drop` each run of spaces that touches a quote or, if `trims`, an end or a byte that goes
 * with one. By now `drop` has just those quotes and bytes, of all that a space can touch. */
static inline __attribute__((always_inline)) void drop_padding(dfile_lexed_t *lexed, bool trims,
                                                               bool has_quotes)
{
    const uint64_t *const spaces = lexed->spaces, *const ends = lexed->ends;
    const uint64_t *const quotes = lexed->escapes, *const prefixes = lexed->prefixes;
    uint64_t *const drop = lexed->drop;
    const uint64_t is_refused = !trims && tbox_is_strict() ? UINT64_MAX : 0;
    uint64_t was_start = 1, was_tail = 0, was_quote = 0;
    for (size_t word = 0, words = lexed->words, next = 0; word < words; word++) {
        for (next = tbox_max(next, word + 1); __builtin_expect(spaces[next] == UINT64_MAX, 0);)
            next++;
        const uint64_t runs = spaces[word], next_visible = (spaces[next] + 1) & ~spaces[next];
        const uint64_t stops = trims ? ends[word] | drop[word] : quotes[word];
        const uint64_t stop_follows =
            (next_visible & (trims ? ends[next] | drop[next] : quotes[next])) != 0;
        uint64_t padding = spread_back(runs, runs & (stops >> 1 | stop_follows << 63));
        if (trims) {
            const uint64_t leading = runs & ~(runs + ((ends[word] << 1 | was_start) & runs));
            padding |= leading;
            was_start = (ends[word] | leading) >> 63;
        }
        if (has_quotes) {
            const uint64_t after_quotes = quotes[word] << 1 | was_quote | was_tail;
            const uint64_t tails = runs & ~(runs + (after_quotes & runs));
            padding |= tails;
            const uint64_t wrong = (tails << 1 | was_tail) & ~(runs | ends[word] | prefixes[word]);
            dfile_mark_odd(lexed, word, wrong | (padding & is_refused));
            was_tail = tails >> 63;
            was_quote = quotes[word] >> 63;
        }
        drop[word] |= padding;
    }
}

/* A marker holds no separator and no quote, so a match that fills a value is outside quotes. */
static void drop_nulls(dfile_lexed_t *lexed)
{
    const dfile_dialect_t *dialect = &lexed->format->dialect;
    const size_t words = lexed->words;
    const uint64_t *const ends = lexed->ends, *const quotes = lexed->escapes;
    const uint64_t has_quotes = lexed->has_escapes ? UINT64_MAX : 0;
    uint64_t *const drop = lexed->drop, *const found = lexed->found;
    uint64_t *const gaps = lexed->spaces; /* all that lies between values */
    for (size_t word = 0; word < words; word++)
        gaps[word] = ends[word] | (drop[word] & ~(quotes[word] & has_quotes));

    for (size_t i = 0; i < dialect->null_count; i++) {
        const size_t size = dialect->nulls[i].size;
        tbox_scanner()->find(lexed->text, dfile_marker_slice(&dialect->nulls[i]), found);
        uint64_t was_gap = 1, over = 0; /* the bytes of a null that runs into the next word */
        for (size_t word = 0; word < words; word++) {
            const uint64_t own = gaps[word],
                           gap_follows = own >> size | gaps[word + 1] << (64 - size);
            const uint64_t firsts = found[word] & ~own & (own << 1 | was_gap) & gap_follows;
            drop[word] |= ((firsts << size) - firsts) | over;
            over = firsts >> (64 - size);
            over -= over != 0;
            was_gap = own >> 63;
        }
    }
}

bool dfile_apply_dialect(dfile_lexed_t *lexed)
{
    const dfile_dialect_t *dialect = &lexed->format->dialect;
    if (dialect->comment.size > 0 && !comments_start_records(lexed))
        return false;
    const bool has_quotes = lexed->has_escapes && lexed->format->syntax == DFILE_CSV;
    if (dialect->trim && has_quotes)
        drop_padding(lexed, true, true);
    else if (dialect->trim)
        drop_padding(lexed, true, false);
    else if (lexed->has_spaces)
        drop_padding(lexed, false, true);
    lexed->may_drop |= dialect->trim || dialect->null_count > 0;
    if (dialect->null_count > 0)
        drop_nulls(lexed);
    return true;
}
