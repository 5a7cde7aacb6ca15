/* Splitting entries into segments, on all threads.
 *
 * A range that is too large to be one segment gets a parallel counting sort on the leading digit
 * of its prefixes. The range is cut into stripes, and the threads count each stripe's digits. A
 * running total, bucket by bucket and within that stripe by stripe, gives each stripe its own
 * places, so the threads can then scatter the entries without locks and keep their order:
 *
 *               digits    count of a, b    first place for a, b
 *     stripe 0  b a b     1, 2             0, 3
 *     stripe 1  a a b     2, 1             1, 5                     result: a a a b b b
 *
 * A bucket that is still too large, as skewed keys make them, is split in its turn. If its
 * prefixes are all the same, it first gets new ones from further on in its keys.
 *
 * The first split reads the pairs themselves, in stripes of batches, and makes each entry in its
 * bucket. So little of the spare array is ever touched, and untouched memory costs nothing. */
#include <assert.h>

#include "classic.h"
#include "radix.h"
#include "tbox/memory.h"
#include "tbox/pipeline.h"

enum { SMALLEST_STRIPE = 1 << 15, STRIPES_FOR_A_THREAD = 4, SMALL_SEGMENT = 1 << 11 };

typedef struct {
    size_t first, count; /* entries within the range; or batches */
    spread_t spread;
    survey_t survey;
    uint32_t places[RADIX_MOST_BUCKETS];
} stripe_t;

typedef struct split {
    entry_t *entries, *spare; /* of the range */
    const held_t *held;       /* if the entries are still to be made */
    stripe_t *stripes;
    size_t stripe_count;
    unsigned threads;
    void (*pass)(const struct split *split, stripe_t *stripe);
    size_t shared;
    extractor_t extractor;
    digit_t digit;
} split_t;

static int run_stripe(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const split_t *split = context;
    split->pass(split, &split->stripes[index]);
    return 0;
}

static int run_pass(split_t *split, void (*pass)(const split_t *split, stripe_t *stripe))
{
    split->pass = pass;
    return tbox_parallel_for(split->stripe_count, split->threads, run_stripe, split);
}

static void find_spread(const split_t *split, stripe_t *stripe)
{
    size_t overlap = stripe->first > 0;
    stripe->spread =
        prefix_spread(split->entries + stripe->first - overlap, stripe->count + overlap);
}

static void survey_keys(const split_t *split, stripe_t *stripe)
{
    tbox_survey_entries(&stripe->survey, split->entries + stripe->first, stripe->count,
                        split->shared);
}

static void set_prefixes(const split_t *split, stripe_t *stripe)
{
    tbox_prefix_entries(&split->extractor, split->entries + stripe->first, stripe->count);
}

static void count_digits(const split_t *split, stripe_t *stripe)
{
    const digit_t digit = split->digit;
    const entry_t *entry = split->entries + stripe->first, *end = entry + stripe->count;
    for (; entry < end; entry++)
        stripe->places[bucket_of(*entry, digit)]++;
}

static void scatter(const split_t *split, stripe_t *stripe)
{
    const digit_t digit = split->digit;
    const entry_t *entry = split->entries + stripe->first, *end = entry + stripe->count;
    for (entry_t *spare = split->spare; entry < end; entry++) {
        entry_t *place = &spare[stripe->places[bucket_of(*entry, digit)]++];
        *place = *entry;
        __builtin_prefetch((char *)place + 64, 1);
    }
}

static inline const char *pair_after(const char *pair)
{
    enum { DISTANCE = 2048 };
    __builtin_prefetch(pair + DISTANCE);
    __builtin_prefetch(pair + DISTANCE + TBOX_CACHE_LINE);
    return pair + pair_size(pair);
}

/* Only the first of the extracts have bits in the digit. */
static void count_pairs(const split_t *split, stripe_t *stripe)
{
    const digit_t digit = split->digit;
    extractor_t extractor = split->extractor;
    while (extractor.count > 1 && extractor.extracts[extractor.count - 2].place <= digit.shift)
        extractor.count--;
    for (size_t i = stripe->first; i < stripe->first + stripe->count; i++) {
        const tbox_stored_t *batch = split->held->batches[i];
        const char *const end = batch->pairs + batch->size;
        for (const char *pair = batch->pairs; pair < end; pair = pair_after(pair))
            stripe->places[bucket_of((entry_t){key_prefix(&extractor, pair_key(pair)), pair},
                                     digit)]++;
    }
}

static void make_entries(const split_t *split, stripe_t *stripe)
{
    const digit_t digit = split->digit;
    const extractor_t extractor = split->extractor;
    entry_t *const entries = split->entries;
    for (size_t i = stripe->first; i < stripe->first + stripe->count; i++) {
        const tbox_stored_t *batch = split->held->batches[i];
        const char *const end = batch->pairs + batch->size;
        for (const char *pair = batch->pairs; pair < end; pair = pair_after(pair)) {
            const entry_t entry = {key_prefix(&extractor, pair_key(pair)), pair};
            entry_t *place = &entries[stripe->places[bucket_of(entry, digit)]++];
            *place = entry;
            __builtin_prefetch((char *)place + 64, 1);
        }
    }
}

static void copy_back(const split_t *split, stripe_t *stripe)
{
    memcpy(split->entries + stripe->first, split->spare + stripe->first,
           stripe->count * sizeof(entry_t));
}

/* Small neighbours are joined, to make fewer tasks. */
static int add_segment(radix_t *radix, segment_t segment)
{
    if (radix->segment_count > 0) {
        segment_t *last = &radix->segments[radix->segment_count - 1];
        assert(last->first + last->count <= segment.first);
        if (last->round == 0 && segment.round == 0 && last->first + last->count == segment.first &&
            last->count + segment.count <= SMALL_SEGMENT) {
            last->count += segment.count;
            return 0;
        }
    }
    if (segment.count < 2)
        return 0;
    if (TBOX_RESERVE(radix->segments, radix->segment_capacity, radix->segment_count + 1) < 0)
        return -1;
    radix->segments[radix->segment_count++] = segment;
    return 0;
}

static int split_range(radix_t *radix, segment_t range);

/* Turns the stripes' counts into their first places. */
static void total_counts(const split_t *split)
{
    uint32_t place = 0;
    for (size_t bucket = 0; bucket < split->digit.buckets; bucket++) {
        for (size_t i = 0; i < split->stripe_count; i++) {
            uint32_t size = split->stripes[i].places[bucket];
            split->stripes[i].places[bucket] = place;
            place += size;
        }
    }
}

static int split_buckets(radix_t *radix, const split_t *split, segment_t range)
{
    const uint32_t *ends = split->stripes[split->stripe_count - 1].places;
    assert(ends[split->digit.buckets - 1] == range.count);
    for (size_t bucket = 0, first = 0; bucket < split->digit.buckets; first = ends[bucket++]) {
        segment_t part = {range.first + first, ends[bucket] - first, range.tie, range.round};
        if (split_range(radix, part) < 0)
            return -1;
    }
    return 0;
}

static int split_by_digit(radix_t *radix, split_t *split, segment_t range)
{
    if (run_pass(split, count_digits) < 0)
        return -1;
    total_counts(split);
    if (run_pass(split, scatter) < 0)
        return -1;
    if (range.count == radix->count) {
        radix->entries = split->spare;
        radix->spare = split->entries;
    } else if (run_pass(split, copy_back) < 0) {
        return -1;
    }
    return split_buckets(radix, split, range);
}

/* Buckets of about a thousand entries, were the digits spread evenly. */
static digit_t choose_digit(uint64_t varying, size_t count)
{
    return leading_digit(varying, tbox_min(54 - (size_t)__builtin_clzll(count), RADIX_MOST_BITS));
}

static int split_tied(radix_t *radix, split_t *split, segment_t range)
{
    split->shared = range.tie.shared;
    if (range.round == RADIX_MOST_ROUNDS)
        return tbox_classic_sort_parallel(TBOX_MERGE_SORT, split->entries, split->spare,
                                          range.count, split->shared, split->threads);
    if (run_pass(split, survey_keys) < 0)
        return -1;
    survey_t survey = {0};
    for (size_t i = 0; i < split->stripe_count; i++)
        tbox_survey_join(&survey, &split->stripes[i].survey);
    tbox_extractor_make(&split->extractor, &survey, split->shared);
    if (run_pass(split, set_prefixes) < 0)
        return -1;
    range.tie = split->extractor.tie;
    range.round++;
    return split_range(radix, range);
}

static int split_stripes(radix_t *radix, split_t *split, segment_t range)
{
    if (run_pass(split, find_spread) < 0)
        return -1;
    spread_t spread = {0};
    for (size_t i = 0; i < split->stripe_count; i++) {
        spread.varying |= split->stripes[i].spread.varying;
        spread.unordered |= split->stripes[i].spread.unordered;
    }
    if (!spread.unordered && range.tie.equal)
        return 0;
    if (spread.varying == 0)
        return tie_is_final(range.tie, split->entries[0]) ? 0 : split_tied(radix, split, range);
    split->digit = choose_digit(spread.varying, range.count);
    return split_by_digit(radix, split, range);
}

/* Shares `unit_count` entries or batches among as many stripes as suit that many entries. */
static int make_stripes(split_t *split, size_t entry_count, size_t unit_count)
{
    const size_t count =
        tbox_max(tbox_min(entry_count / SMALLEST_STRIPE, split->threads * STRIPES_FOR_A_THREAD), 1);
    if ((split->stripes = tbox_new(count, sizeof *split->stripes)) == NULL)
        return -1;
    split->stripe_count = count;
    for (size_t i = 0; i < count; i++) {
        split->stripes[i].first = unit_count * i / count;
        split->stripes[i].count = unit_count * (i + 1) / count - split->stripes[i].first;
    }
    return 0;
}

/* Ranges are split one at a time, so all use the start of the spare array. */
static int split_range(radix_t *radix, segment_t range)
{
    if (range.count <= SEGMENT_MOST_ENTRIES)
        return add_segment(radix, range);
    split_t split = {radix->entries + range.first, radix->spare, .threads = radix->threads};
    if (make_stripes(&split, range.count, range.count) < 0)
        return -1;
    int status = split_stripes(radix, &split, range);
    free(split.stripes);
    return status;
}

/* With one bucket, a stripe's place is just that of its first batch. */
int tbox_radix_list(radix_t *radix, const held_t *held, const extractor_t *extractor)
{
    split_t split = {radix->entries, .held = held, .threads = radix->threads,
                     .extractor = *extractor, .digit = {.buckets = 1}};
    if (make_stripes(&split, held->count, held->batch_count) < 0)
        return -1;
    for (stripe_t *stripe = split.stripes; stripe < split.stripes + split.stripe_count; stripe++)
        if (stripe->count > 0)
            stripe->places[0] = (uint32_t)held->batches[stripe->first]->first;
    int status = run_pass(&split, make_entries);
    free(split.stripes);
    return status;
}

int tbox_radix_split(radix_t *radix, const held_t *held, const extractor_t *extractor)
{
    const segment_t all = {.count = radix->count, .tie = extractor->tie};
    if (all.count <= SEGMENT_MOST_ENTRIES || extractor->count == 0)
        return tbox_radix_list(radix, held, extractor) < 0 ? -1 : split_range(radix, all);

    const uint64_t varying = UINT64_MAX << extractor->extracts[extractor->count - 1].place;
    split_t split = {radix->entries, .held = held, .threads = radix->threads,
                     .extractor = *extractor, .digit = choose_digit(varying, all.count)};
    if (make_stripes(&split, held->count, held->batch_count) < 0)
        return -1;
    int status = run_pass(&split, count_pairs);
    if (status == 0) {
        total_counts(&split);
        status = run_pass(&split, make_entries) < 0 ? -1 : split_buckets(radix, &split, all);
    }
    free(split.stripes);
    return status;
}
