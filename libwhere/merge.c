/* Merging the values of a choice's branches. */
#include "merge.h"

#include "run.h"

/* Returns 1, 0 if a number overflows at the common scale, or -1. */
static int merge_words(where_run_t *run, const where_branch_t branches[], size_t count, int scale,
                       bool has_divisors, where_numbers_t *result)
{
    int64_t *units = where_by_row(run, sizeof *units);
    int64_t *divisors = has_divisors ? where_by_row(run, sizeof *divisors) : NULL;
    if (units == NULL || (has_divisors && divisors == NULL))
        return -1;
    WHERE_EACH (row, run) {
        units[row] = DFILE_EMPTY_UNITS;
        if (has_divisors)
            divisors[row] = 1;
    }
    for (const where_branch_t *branch = branches; branch < branches + count; branch++) {
        if (branch->count == 0)
            continue;
        const where_numbers_t numbers = branch->numbers;
        const int64_t factor = (int64_t)tbox_word_powers[scale - numbers.scale];
        WHERE_EACH (row, branch) {
            const int64_t word = where_word_at(numbers.units, row);
            if (word != DFILE_EMPTY_UNITS && __builtin_mul_overflow(word, factor, &units[row]))
                return 0;
            if (has_divisors)
                divisors[row] = (int64_t)where_divisor_at(&numbers, row);
        }
    }
    *result =
        (where_numbers_t){{units, WHERE_EACH_ROW}, {divisors, WHERE_EACH_ROW}, .scale = scale};
    return 1;
}

static int merge_decimals(where_run_t *run, const where_branch_t branches[], size_t count,
                          where_numbers_t *result)
{
    tbox_decimal_t *wide = where_by_row(run, sizeof *wide);
    if (wide == NULL)
        return -1;
    WHERE_EACH (row, run)
        wide[row] = (tbox_decimal_t){.scale = DFILE_EMPTY_SCALE};
    for (const where_branch_t *branch = branches; branch < branches + count; branch++) {
        if (branch->count == 0)
            continue;
        WHERE_EACH (row, branch)
            if (!where_is_empty_at(&branch->numbers, row))
                wide[row] = where_decimal_at(&branch->numbers, row);
    }
    *result = (where_numbers_t){.wide = wide};
    return 0;
}

static int merge_fractions(where_run_t *run, const where_branch_t branches[], size_t count,
                           where_numbers_t *result)
{
    const uint64_t **fractions = where_by_row(run, sizeof *fractions);
    if (fractions == NULL)
        return -1;
    WHERE_EACH (row, run)
        fractions[row] = NULL;
    for (const where_branch_t *branch = branches; branch < branches + count; branch++) {
        if (branch->count == 0)
            continue;
        WHERE_EACH (row, branch) {
            if (where_is_empty_at(&branch->numbers, row))
                continue;
            tbox_fraction_t fraction;
            where_fraction_at(&branch->numbers, row, &fraction);
            if ((fractions[row] = where_pack(run, &fraction)) == NULL)
                return -1;
        }
    }
    *result = (where_numbers_t){.fractions = fractions};
    return 0;
}

int where_merge_numbers(where_run_t *run, const where_branch_t branches[], size_t count,
                        where_numbers_t *result)
{
    bool words = true, decimals = true;
    int scale = 0;
    for (const where_branch_t *branch = branches; branch < branches + count; branch++) {
        if (branch->count == 0)
            continue;
        words &= branch->numbers.units.at != NULL;
        decimals &= where_are_decimals(&branch->numbers);
        scale = branch->numbers.scale > scale ? branch->numbers.scale : scale;
    }
    const int status = words ? merge_words(run, branches, count, scale, !decimals, result) : 0;
    if (status != 0)
        return status < 0 ? -1 : 0;
    return decimals ? merge_decimals(run, branches, count, result)
                    : merge_fractions(run, branches, count, result);
}

int where_merge_texts(where_run_t *run, const where_branch_t branches[], size_t count,
                      dfile_texts_t *result)
{
    const dfile_texts_t **sources = where_by_row(run, sizeof *sources);
    uint32_t *starts = where_by_row(run, sizeof *starts);
    if (sources == NULL || starts == NULL)
        return -1;
    WHERE_EACH (row, run)
        sources[row] = &dfile_empty_vector.texts;
    for (const where_branch_t *branch = branches; branch < branches + count; branch++) {
        if (branch->count == 0)
            continue;
        WHERE_EACH (row, branch)
            sources[row] = &branch->texts;
    }
    WHERE_EACH (row, run) {
        const size_t start = run->text.size;
        if (where_add_text(&run->text, dfile_text_at(*sources[row], row)) < 0 ||
            where_end_text(run, starts, row, start) < 0)
            return -1;
    }
    return where_finish_texts(run, starts, result);
}
