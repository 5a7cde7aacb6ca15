#include "prefix.h"

enum { PREFETCH_DISTANCE = 16 };

void tbox_survey_join(survey_t *survey, const survey_t *other)
{
    for (size_t i = 0; i < SURVEY_WORDS; i++) {
        survey->ones[i] |= other->ones[i];
        survey->zeros[i] |= other->zeros[i];
    }
    survey->longest = tbox_max(survey->longest, other->longest);
}

/* Each bit must move right by the number of gaps below it. It does so in the steps that the binary
 * digits of that distance name, smallest first, which keeps the bits from ever colliding. */
static void plan_moves(squeeze_t *squeeze)
{
    unsigned taken = 0;
    for (uint64_t rest = squeeze->mask; rest != 0; rest &= rest - 1) {
        unsigned place = (unsigned)__builtin_ctzll(rest), distance = place - taken++;
        for (; distance != 0; distance &= distance - 1) {
            unsigned step = (unsigned)__builtin_ctz(distance);
            squeeze->moves[step] |= UINT64_C(1) << place;
            place -= 1u << step;
        }
    }
}

void tbox_recipe_make(recipe_t *recipe, const survey_t *survey, size_t start)
{
    char varying[SURVEY_SIZE];
    for (size_t i = 0; i < SURVEY_WORDS; i++)
        tbox_store_word(varying + 8 * i, survey->ones[i] & survey->zeros[i]);

    recipe->count = 0;
    squeeze_t *squeeze = NULL;
    unsigned room = 64;
    size_t at = 0;
    for (; at < SURVEY_SIZE; at++) {
        uint64_t bits = (unsigned char)varying[at];
        if (bits == 0)
            continue;
        unsigned width = (unsigned)__builtin_popcountll(bits);
        if (width > room)
            break;
        if (squeeze == NULL || start + at >= squeeze->at + 8) {
            squeeze = &recipe->squeezes[recipe->count++];
            *squeeze = (squeeze_t){.at = start + at};
        }
        squeeze->mask |= bits << (56 - 8 * (start + at - squeeze->at));
        squeeze->place = room -= width;
    }
    for (size_t i = 0; i < recipe->count; i++)
        plan_moves(&recipe->squeezes[i]);
    recipe->tie = (tie_t){.shared = start + at, .equal = survey->longest <= at};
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

void tbox_prefix_entries(const recipe_t *recipe, entry_t entries[], size_t count)
{
    size_t start = recipe->count > 0 ? recipe->squeezes[0].at : 0;
    for (size_t i = 0; i < count; i++) {
        prefetch_key(entries, count, i, start);
        entries[i].prefix = key_prefix(recipe, pair_key(entries[i].pair));
    }
}
