/* Sorting one segment, on one thread.
 *
 * A counting sort on the leading digit of the prefixes scatters the entries into buckets. There
 * are about as many buckets as entries, so most get one entry or none. The few that come out
 * large are sorted in the same way, and one pass of insertion sort then does the rest:
 *
 *     prefixes          52 17 58 31 13
 *     by first digit    17 13 | 31 | 52 58
 *     after insertion   13 17 31 52 58
 *
 * Entries with equal prefixes may still have different keys. Each such group gets new prefixes,
 * from further on in its keys, and is sorted again; that is one round. A small group, or one that
 * has had too many rounds, is sorted by comparing its keys. */
#include "radix.h"

#include <assert.h>

#include "classic.h"

enum { FEW_PREFIXES = 16, FEW_KEYS = 24 };

/* `from` and `to` may be the same. */
static void insert_by_prefix(entry_t to[], const entry_t from[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        entry_t entry = from[i];
        size_t at = i;
        for (; at > 0 && entry.prefix < to[at - 1].prefix; at--)
            to[at] = to[at - 1];
        to[at] = entry;
    }
}

static void sort_by_prefix(entry_t entries[], entry_t spare[], size_t count)
{
    spread_t spread = prefix_spread(entries, count);
    if (!spread.unordered)
        return;
    size_t bits = tbox_min(65 - (size_t)__builtin_clzll(count), RADIX_MOST_BITS);
    digit_t digit = leading_digit(spread.varying, bits);

    uint32_t places[RADIX_MOST_BUCKETS];
    memset(places, 0, digit.buckets * sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[bucket_of(entries[i], digit)]++;
    uint32_t place = 0, largest = 0;
    for (size_t bucket = 0; bucket < digit.buckets; bucket++) {
        uint32_t size = places[bucket];
        places[bucket] = place;
        place += size;
        largest = size > largest ? size : largest;
    }
    for (size_t i = 0; i < count; i++)
        spare[places[bucket_of(entries[i], digit)]++] = entries[i];

    if (largest > FEW_PREFIXES)
        for (size_t bucket = 0, first = 0; bucket < digit.buckets; first = places[bucket++])
            if (places[bucket] - first > FEW_PREFIXES)
                sort_by_prefix(spare + first, entries, places[bucket] - first);
    insert_by_prefix(entries, spare, count);
}

static void sort_entries(entry_t entries[], entry_t spare[], size_t count, tie_t tie,
                         unsigned round);

static void break_tie(entry_t entries[], entry_t spare[], size_t count, size_t shared,
                      unsigned round)
{
    if (count <= FEW_KEYS || round == RADIX_MOST_ROUNDS) {
        tbox_classic_sort(TBOX_MERGE_SORT, entries, spare, count, shared);
        return;
    }
    assert(round < RADIX_MOST_ROUNDS);
    survey_t survey;
    extractor_t extractor;
    tbox_survey_entries(&survey, entries, count, shared);
    tbox_extractor_make(&extractor, &survey, shared);
    tbox_prefix_entries(&extractor, entries, count);
    sort_entries(entries, spare, count, extractor.tie, round + 1);
}

static void sort_entries(entry_t entries[], entry_t spare[], size_t count, tie_t tie,
                         unsigned round)
{
    enum { PREFETCH_DISTANCE = 16 };
    sort_by_prefix(entries, spare, count);
    if (tie.equal)
        return;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        for (; end < count && entries[end].prefix == entries[first].prefix; end++) {
            if (end + PREFETCH_DISTANCE < count) {
                __builtin_prefetch(entries[end + PREFETCH_DISTANCE - 1].pair);
                __builtin_prefetch(entries[end + PREFETCH_DISTANCE].pair);
            }
        }
        if (end - first > 1 && !tie_is_final(tie, entries[first]))
            break_tie(entries + first, spare, end - first, tie.shared, round);
    }
}

void tbox_radix_finish(const radix_t *radix, const segment_t *segment, unsigned worker)
{
    assert(segment->count <= SEGMENT_MOST_ENTRIES && worker < radix->threads);
    /* Where there is room, a worker keeps to one part of the spare array, which stays cached. */
    bool roomy = radix->count / radix->threads >= SEGMENT_MOST_ENTRIES;
    entry_t *spare =
        radix->spare + (roomy ? (size_t)worker * SEGMENT_MOST_ENTRIES : segment->first);
    sort_entries(radix->entries + segment->first, spare, segment->count, segment->tie,
                 segment->round);
}
