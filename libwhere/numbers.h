/* Numbers on their way through an expression, by row.
 *
 * They have the cheapest of three forms that holds the whole batch. An operation that overflows for
 * any row is done again in the next form, and all three are exact, so a record's result does not
 * depend on its neighbours. */
#ifndef WHERE_NUMBERS_H
#define WHERE_NUMBERS_H

#include <assert.h>

#include "node.h"
#include "tbox/fraction.h"

enum {
    WHERE_WORD_SCALE = 18,      /* the greatest scale of the first form */
    WHERE_QUOTIENT_PLACES = 15, /* of a quotient that leaves its expression */
};

/* A mask of 0 gives every row the same value. */
typedef struct {
    const int64_t *at;
    uint32_t mask;
} where_words_t;

#define WHERE_EACH_ROW UINT32_MAX

struct where_numbers {
    /* units / 10^scale, and over the divisors if there are any. Those are above 0. */
    where_words_t units, divisors;
    int scale;

    const tbox_decimal_t *wide;
    const uint64_t *const *fractions; /* packed; NULL for an empty value */
    bool keeps_zeros;
};

static inline int64_t where_word_at(where_words_t words, uint32_t row)
{
    assert(words.at != NULL);
    return words.at[row & words.mask];
}

static inline bool where_are_decimals(const where_numbers_t *numbers)
{
    return numbers->divisors.at == NULL && numbers->fractions == NULL;
}

static inline bool where_is_empty_at(const where_numbers_t *numbers, uint32_t row)
{
    if (numbers->units.at != NULL)
        return where_word_at(numbers->units, row) == DFILE_EMPTY_UNITS;
    return numbers->wide != NULL ? numbers->wide[row].scale == DFILE_EMPTY_SCALE
                                 : numbers->fractions[row] == NULL;
}

/* The rest are for values that are not empty, and these two not for fractions. */
static inline tbox_decimal_t where_decimal_at(const where_numbers_t *numbers, uint32_t row)
{
    return numbers->wide != NULL
               ? numbers->wide[row]
               : (tbox_decimal_t){where_word_at(numbers->units, row), numbers->scale};
}

static inline uint64_t where_divisor_at(const where_numbers_t *numbers, uint32_t row)
{
    return numbers->divisors.at != NULL ? (uint64_t)where_word_at(numbers->divisors, row) : 1;
}

void where_fraction_at(const where_numbers_t *numbers, uint32_t row, tbox_fraction_t *fraction);
int where_order_at(const where_numbers_t *a, const where_numbers_t *b, uint32_t row);
bool where_round_at(const where_numbers_t *numbers, uint32_t row, int places, tbox_rounding_t mode,
                    tbox_decimal_t *rounded);

/* Returns false unless it is a whole number that fits. */
bool where_whole_at(const where_numbers_t *numbers, uint32_t row, int64_t *whole);

/* The calls below work on the run's selected rows. A `node` is the one to blame. */

/* Stores a fraction on the run's stack. */
const uint64_t *where_pack(where_run_t *run, const tbox_fraction_t *fraction);

/* Sets the result to these decimals, in the first form if they all fit it. */
int where_of_decimals(where_run_t *run, const tbox_decimal_t wide[], bool keeps_zeros,
                      where_numbers_t *result);

/* Multiplies words, and keeps empty ones empty. Returns 1, 0 if any overflowed, or -1. */
int where_multiply_words(where_run_t *run, where_words_t a, where_words_t b,
                         where_words_t *product);

static inline where_words_t where_power_of_ten(int exponent)
{
    return (where_words_t){(const int64_t *)&tbox_word_powers[exponent], 0};
}

/* Rounds them all to one number of places. With `keeps_zeros`, the zeros count as digits. */
int where_round(where_run_t *run, const where_node_t *node, int places, tbox_rounding_t mode,
                bool keeps_zeros, where_numbers_t *numbers);

/* Gives a node's numbers the form that a frame has. This is where a quotient is rounded. */
int where_settle(where_run_t *run, const where_node_t *node, where_numbers_t *numbers,
                 dfile_numbers_t *settled);

/* Reads texts as numbers, and refuses the records whose text is not one. */
int where_read_numbers(where_run_t *run, const where_node_t *node, dfile_texts_t texts,
                       where_numbers_t *result);

#endif
