/* A stable radix sort of entries, most significant digit first, in two steps: all threads together
 * split the entries into segments that fit in a cache, and then each is sorted by one thread. */
#ifndef TBOX_SORT_RADIX_H
#define TBOX_SORT_RADIX_H

#include "store.h"

enum {
    RADIX_MOST_BITS = 12,
    RADIX_MOST_BUCKETS = 1 << RADIX_MOST_BITS,
    RADIX_MOST_ROUNDS = 12, /* of new prefixes for tied keys; after that they are compared */
    SEGMENT_MOST_ENTRIES = 1 << 16,
};

/* Entries that belong after those of the segment before, but are not in order among themselves. */
typedef struct {
    size_t first, count;
    tie_t tie;
    unsigned round;
} segment_t;

typedef struct {
    entry_t *entries, *spare; /* splitting may exchange them */
    size_t count;
    unsigned threads;
    segment_t *segments; /* ascending; entries outside them are in their final places */
    size_t segment_count, segment_capacity;
} radix_t;

/* Makes the entries of the held pairs, and splits them. Call this once, and then tbox_radix_finish
 * for each segment, in any order and on any worker. */
int tbox_radix_split(radix_t *radix, const held_t *held, const extractor_t *extractor);
void tbox_radix_finish(const radix_t *radix, const segment_t *segment, unsigned worker);

/* Only makes the entries, in the order that the pairs were added. */
int tbox_radix_list(radix_t *radix, const held_t *held, const extractor_t *extractor);

/* What one pass over some prefixes finds. */
typedef struct {
    uint64_t varying; /* the bits that are not the same in all */
    bool unordered;
} spread_t;

static inline spread_t prefix_spread(const entry_t entries[], size_t count)
{
    spread_t spread = {0};
    for (size_t i = 1; i < count; i++) {
        spread.varying |= entries[i].prefix ^ entries[0].prefix;
        spread.unordered |= entries[i].prefix < entries[i - 1].prefix;
    }
    return spread;
}

/* The bits of a prefix that choose its bucket. */
typedef struct {
    unsigned shift;
    size_t buckets;
} digit_t;

/* Up to `bits` bits, from the highest that varies. */
static inline digit_t leading_digit(uint64_t varying, size_t bits)
{
    unsigned end = 64 - (unsigned)__builtin_clzll(varying);
    bits = tbox_min(bits, end - (unsigned)__builtin_ctzll(varying));
    return (digit_t){end - (unsigned)bits, (size_t)1 << bits};
}

static inline size_t bucket_of(entry_t entry, digit_t digit)
{
    return (size_t)(entry.prefix >> digit.shift) & (digit.buckets - 1);
}

/* Whether entries with the same prefix as this one have the same key too. */
static inline bool tie_is_final(tie_t tie, entry_t entry)
{
    return tie.equal || pair_key(entry.pair).size <= tie.shared;
}

#endif
