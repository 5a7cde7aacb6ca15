/* The prefix of a key: the first 64 of its bits that are not the same in all the keys.
 *
 * A survey of the keys finds the bits that vary, within a window of 64 bytes. An extractor then
 * packs those bits of each key into one number, which orders as the key does:
 *
 *     "ID-17"   the digits are  0011 0001  0011 0111    prefix  01 111 000...
 *     "ID-20"                   0011 0010  0011 0000            10 000 000...
 *     bits that vary                   ^^        ^^^
 *
 * A decimal digit costs at most four bits and a shared byte none, so most real keys fit whole and
 * are never looked at again. No key is the start of another, so two that differ do so at a bit
 * that both have. What lies past the end of a key can therefore be left out of the survey. */
#ifndef TBOX_SORT_PREFIX_H
#define TBOX_SORT_PREFIX_H

#include "pair.h"

enum { SURVEY_WORDS = 8, SURVEY_SIZE = 8 * SURVEY_WORDS, EXTRACT_STEPS = 6 };

/* Zeroed, it has seen no keys. */
typedef struct {
    uint64_t ones[SURVEY_WORDS], zeros[SURVEY_WORDS]; /* bits seen set, and seen clear */
    size_t longest;
} survey_t;

/* What is known of keys whose prefixes are equal. */
typedef struct {
    size_t shared; /* they agree in this many bytes, or in all they have */
    bool equal;    /* no key is longer than that */
} tie_t;

/* Packs together the bits of `mask` from the key's word at `at`, as the PEXT instruction would.
 * Step i moves the bits of moves[i] right by 2^i places. */
typedef struct {
    size_t at;
    uint64_t mask, moves[EXTRACT_STEPS];
    unsigned place; /* of the lowest of them in the prefix */
} extract_t;

typedef struct {
    extract_t extracts[SURVEY_WORDS];
    size_t count;
    tie_t tie;
} extractor_t;

/* Adds a key to the survey. `rest` is the key from where the window starts. */
static inline void survey_key(survey_t *survey, tbox_slice_t rest)
{
    survey->longest = tbox_max(survey->longest, rest.size);
    size_t whole = tbox_min(rest.size / 8, SURVEY_WORDS);
    for (size_t i = 0; i < whole; i++) {
        uint64_t word = tbox_load_word(rest.data + 8 * i);
        survey->ones[i] |= word;
        survey->zeros[i] |= ~word;
    }
    if (whole < SURVEY_WORDS) {
        uint64_t word = tbox_load_word(rest.data + 8 * whole);
        survey->ones[whole] |= word & tbox_first_bytes(rest.size % 8);
        survey->zeros[whole] |= ~word & tbox_first_bytes(rest.size % 8);
    }
}

void tbox_survey_join(survey_t *survey, const survey_t *other);

/* Makes the extractor for keys that share `start` bytes and were surveyed from there. */
void tbox_extractor_make(extractor_t *extractor, const survey_t *survey, size_t start);

static inline uint64_t key_prefix(const extractor_t *extractor, tbox_slice_t key)
{
    uint64_t prefix = 0;
    for (size_t i = 0; i < extractor->count; i++) {
        const extract_t *extract = &extractor->extracts[i];
        uint64_t bits = key_word(key, extract->at) & extract->mask;
#pragma GCC unroll 6
        for (unsigned step = 0; step < EXTRACT_STEPS; step++) {
            uint64_t moving = bits & extract->moves[step];
            bits = (bits ^ moving) | moving >> (1u << step);
        }
        prefix |= bits << extract->place;
    }
    return prefix;
}

void tbox_survey_entries(survey_t *survey, const entry_t entries[], size_t count, size_t start);
void tbox_prefix_entries(const extractor_t *extractor, entry_t entries[], size_t count);

#endif
