/* Exact fractions, for the arithmetic that 128 bits cannot hold, and the rules of rounding.
 *
 * A numerator and a denominator may each have about 2,400 digits. A fraction is put in its lowest
 * terms only when it would not fit otherwise, so whether a call fails depends on values alone. */
#ifndef TBOX_FRACTION_H
#define TBOX_FRACTION_H

#include "tbox/decimal.h"

typedef enum {
    TBOX_HALF_UP, /* halves go away from zero */
    TBOX_HALF_EVEN,
    TBOX_UP, /* away from zero */
    TBOX_DOWN,
    TBOX_FLOOR,
    TBOX_CEILING,
    TBOX_UNROUNDED, /* a number that would need rounding is a failure */
} tbox_rounding_t;

/* Whether the magnitude of a quotient goes up by one, given what is left of the division. The
 * divisor is below 2^63. There is no branch: each mode is a limit for twice the remainder. */
static inline bool tbox_rounds_away(tbox_rounding_t mode, bool negative, bool odd,
                                    uint64_t remainder, uint64_t divisor)
{
    static const struct {
        uint8_t divisors;
        int8_t more;
    } limits[][2] = {
        [TBOX_HALF_UP] = {{1, -1}, {1, -1}}, [TBOX_HALF_EVEN] = {{1, 0}, {1, 0}},
        [TBOX_UP] = {{0, 0}, {0, 0}},        [TBOX_DOWN] = {{2, 0}, {2, 0}},
        [TBOX_FLOOR] = {{2, 0}, {0, 0}},     [TBOX_CEILING] = {{0, 0}, {2, 0}},
        [TBOX_UNROUNDED] = {{2, 0}, {2, 0}},
    };
    return 2 * remainder + (odd & (mode == TBOX_HALF_EVEN)) >
           limits[mode][negative].divisors * divisor + (uint64_t)limits[mode][negative].more;
}

enum { TBOX_FRACTION_WORDS = 128, TBOX_FRACTION_DIGITS = 2400 };

/* The lowest word is first, and the last is not 0. There is room for a sum of two products. */
typedef struct {
    size_t size;
    uint64_t words[2 * TBOX_FRACTION_WORDS + 2];
} tbox_natural_t;

typedef struct {
    bool negative; /* never of zero */
    tbox_natural_t numerator, denominator;
} tbox_fraction_t;

/* Sets it to number / divisor. The divisor is not 0. */
void tbox_fraction_set(tbox_fraction_t *fraction, tbox_decimal_t number, uint64_t divisor);

static inline int tbox_fraction_sign(const tbox_fraction_t *fraction)
{
    return fraction->negative ? -1 : fraction->numerator.size > 0;
}

/* Each leaves its result in `a`, or returns false if that is too long. A divisor is not zero. The
 * remainder has the sign of `a`. */
bool tbox_fraction_add(tbox_fraction_t *a, const tbox_fraction_t *b);
bool tbox_fraction_subtract(tbox_fraction_t *a, const tbox_fraction_t *b);
bool tbox_fraction_multiply(tbox_fraction_t *a, const tbox_fraction_t *b);
bool tbox_fraction_divide(tbox_fraction_t *a, const tbox_fraction_t *b);
bool tbox_fraction_remainder(tbox_fraction_t *a, const tbox_fraction_t *b);

int tbox_fraction_compare(const tbox_fraction_t *a, const tbox_fraction_t *b);

/* Whether its whole part has no more digits than a decimal may. */
bool tbox_fraction_in_range(const tbox_fraction_t *fraction);

/* Rounds to `places`, from -38 to 38, or returns false if no decimal holds the result. Its scale is
 * `places`, or 0 if that is negative; but trailing zeros go if they would not fit, or if the mode
 * is TBOX_UNROUNDED. */
bool tbox_fraction_round(const tbox_fraction_t *fraction, int places, tbox_rounding_t mode,
                         tbox_decimal_t *rounded);

/* The square root of its magnitude, rounded half up to `places`, from 0 to 18; as above otherwise.
 */
bool tbox_fraction_root(const tbox_fraction_t *fraction, int places, tbox_decimal_t *rounded);

/* As tbox_fraction_round for number / divisor, and quick where words will do. The divisor is from 1
 * to 2^63-1. */
bool tbox_decimal_round(tbox_decimal_t number, uint64_t divisor, int places, tbox_rounding_t mode,
                        tbox_decimal_t *rounded);

/* A fraction is stored in only as many words as it needs. */
size_t tbox_fraction_packed_words(const tbox_fraction_t *fraction);
void tbox_fraction_pack(const tbox_fraction_t *fraction, uint64_t packed[]);
void tbox_fraction_unpack(tbox_fraction_t *fraction, const uint64_t packed[]);

#endif
