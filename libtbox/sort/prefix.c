/* Finding the bits in which keys differ, and gathering those into prefixes. */
#include "prefix.h"

#include <assert.h>

enum { PREFETCH_DISTANCE = 16 };

void tbox_survey_join(survey_t *survey, const survey_t *other)
{
    for (size_t i = 0; i < SURVEY_WORDS; i++) {
        survey->ones[i] |= other->ones[i];
        survey->zeros[i] |= other->zeros[i];
    }
    survey->longest = tbox_max(survey->longest, other->longest);
}

/* Each bit of the mask must move right by the number of clear bits below it. That distance is
 * covered in powers of two, smallest first, so that no two bits ever collide: a bit that must
 * move 5 places moves by 1 in step 0, and by 4 in step 2. */
static void plan_moves(extract_t *extract)
{
    unsigned taken = 0;
    for (uint64_t rest = extract->mask; rest != 0; rest &= rest - 1) {
        unsigned place = (unsigned)__builtin_ctzll(rest), distance = place - taken++;
        for (; distance != 0; distance &= distance - 1) {
            unsigned step = (unsigned)__builtin_ctz(distance);
            extract->moves[step] |= UINT64_C(1) << place;
            place -= 1u << step;
        }
    }
}

void tbox_extractor_make(extractor_t *extractor, const survey_t *survey, size_t start)
{
    char varying[SURVEY_SIZE];
    for (size_t i = 0; i < SURVEY_WORDS; i++)
        tbox_store_word(varying + 8 * i, survey->ones[i] & survey->zeros[i]);

    extractor->count = 0;
    extract_t *extract = NULL;
    unsigned room = 64;
    size_t at = 0;
    for (; at < SURVEY_SIZE; at++) {
        uint64_t bits = (unsigned char)varying[at];
        if (bits == 0)
            continue;
        unsigned width = (unsigned)__builtin_popcountll(bits);
        if (width > room)
            break;
        if (extract == NULL || start + at >= extract->at + 8) {
            assert(extractor->count < SURVEY_WORDS);
            extract = &extractor->extracts[extractor->count++];
            *extract = (extract_t){.at = start + at};
        }
        extract->mask |= bits << (56 - 8 * (start + at - extract->at));
        extract->place = room -= width;
    }
    for (size_t i = 0; i < extractor->count; i++)
        plan_moves(&extractor->extracts[i]);
    extractor->tie = (tie_t){.shared = start + at, .equal = survey->longest <= at};
}

TBOX_PREFETCHER void prefetch_key(const entry_t entries[], size_t count, size_t index, size_t start)
{
    const char *pair = entries[tbox_min(index + PREFETCH_DISTANCE, count - 1)].pair;
    __builtin_prefetch(pair);
    __builtin_prefetch(pair + start + SURVEY_SIZE / 2);
}

void tbox_survey_entries(survey_t *survey, const entry_t entries[], size_t count, size_t start)
{
    survey_t found = {0};
    for (size_t i = 0; i < count; i++) {
        prefetch_key(entries, count, i, start);
        survey_key(&found, tbox_slice_from(pair_key(entries[i].pair), start));
    }
    *survey = found;
}

void tbox_prefix_entries(const extractor_t *extractor, entry_t entries[], size_t count)
{
    size_t start = extractor->count > 0 ? extractor->extracts[0].at : 0;
    for (size_t i = 0; i < count; i++) {
        prefetch_key(entries, count, i, start);
        entries[i].prefix = key_prefix(extractor, pair_key(entries[i].pair));
    }
}
