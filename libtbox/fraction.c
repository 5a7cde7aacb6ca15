/* School arithmetic on natural numbers whose digits are 64-bit words, and fractions made of them.
 *
 * Long division guesses each word of the quotient from the top two words of what is left and the
 * top word of the divisor. Both numbers are first shifted until that word has its high bit set, and
 * then a guess is never too small and at most two too large (Knuth, volume 2, 4.3.1). So the guess
 * is subtracted, and the divisor added back while the result is negative. */
#include "tbox/fraction.h"

#include <assert.h>

typedef tbox_natural_t natural_t;

static void trim(natural_t *n)
{
    while (n->size > 0 && n->words[n->size - 1] == 0)
        n->size--;
}

static void set(natural_t *n, __uint128_t value)
{
    n->words[0] = (uint64_t)value;
    n->words[1] = (uint64_t)(value >> 64);
    n->size = n->words[1] != 0 ? 2 : value != 0;
}

static void copy(natural_t *to, const natural_t *from)
{
    to->size = from->size;
    memcpy(to->words, from->words, from->size * sizeof *from->words);
}

static inline uint64_t word_at(const natural_t *n, size_t place)
{
    return place < n->size ? n->words[place] : 0;
}

static int compare(const natural_t *a, const natural_t *b)
{
    for (size_t i = tbox_max(a->size, b->size); i-- > 0;)
        if (word_at(a, i) != word_at(b, i))
            return word_at(a, i) < word_at(b, i) ? -1 : 1;
    return 0;
}

static void add(natural_t *sum, const natural_t *term)
{
    const size_t size = tbox_max(sum->size, term->size) + 1;
    assert(size <= TBOX_COUNT(sum->words));
    __uint128_t carry = 0;
    for (size_t i = 0; i < size; i++, carry >>= 64) {
        carry += (__uint128_t)word_at(sum, i) + word_at(term, i);
        sum->words[i] = (uint64_t)carry;
    }
    sum->size = size;
    trim(sum);
}

/* The result may be either operand. */
static void subtract(natural_t *result, const natural_t *larger, const natural_t *smaller)
{
    bool borrow = false;
    for (size_t i = 0; i < larger->size; i++) {
        const __uint128_t difference = (__uint128_t)larger->words[i] - word_at(smaller, i) - borrow;
        result->words[i] = (uint64_t)difference;
        borrow = difference >> 64 != 0;
    }
    assert(!borrow);
    result->size = larger->size;
    trim(result);
}

/* The product may be either operand. */
static void multiply(natural_t *product, const natural_t *a, const natural_t *b)
{
    natural_t result;
    result.size = a->size + b->size;
    assert(result.size <= TBOX_COUNT(result.words));
    memset(result.words, 0, result.size * sizeof *result.words);
    for (size_t i = 0; i < a->size; i++) {
        __uint128_t carry = 0;
        for (size_t j = 0; j < b->size; j++, carry >>= 64) {
            carry += (__uint128_t)a->words[i] * b->words[j] + result.words[i + j];
            result.words[i + j] = (uint64_t)carry;
        }
        result.words[i + b->size] = (uint64_t)carry;
    }
    trim(&result);
    copy(product, &result);
}

static void multiply_by(natural_t *product, const natural_t *a, __uint128_t factor)
{
    natural_t b;
    set(&b, factor);
    multiply(product, a, &b);
}

/* Takes as many divisors as will go from the words at `rest`, which are one more than its own. */
static uint64_t divide_step(uint64_t rest[], const natural_t *divisor)
{
    const size_t size = divisor->size;
    const uint64_t top = divisor->words[size - 1];
    assert(top != 0);
    uint64_t guess = rest[size] >= top
                         ? UINT64_MAX
                         : (uint64_t)(((__uint128_t)rest[size] << 64 | rest[size - 1]) / top);
    __uint128_t owed = 0;
    for (size_t i = 0; i <= size; i++) {
        owed += (__uint128_t)guess * word_at(divisor, i);
        owed = (owed >> 64) + __builtin_sub_overflow(rest[i], (uint64_t)owed, &rest[i]);
    }
    for (; owed != 0; guess--) {
        __uint128_t carry = 0;
        for (size_t i = 0; i <= size; i++, carry >>= 64) {
            carry += (__uint128_t)rest[i] + word_at(divisor, i);
            rest[i] = (uint64_t)carry;
        }
        owed -= carry;
    }
    return guess;
}

/* Leaves the remainder in `n`. */
static void divide(natural_t *n, const natural_t *divisor, natural_t *quotient)
{
    assert(divisor->size > 0 && n->size < TBOX_COUNT(n->words));
    quotient->size = 0;
    if (n->size < divisor->size)
        return;
    const int shift = __builtin_clzll(divisor->words[divisor->size - 1]);
    const size_t size = n->size;
    natural_t shifted;
    multiply_by(&shifted, divisor, UINT64_C(1) << shift);
    multiply_by(n, n, UINT64_C(1) << shift);
    n->words[size] = word_at(n, size);

    quotient->size = size - divisor->size + 1;
    for (size_t i = quotient->size; i-- > 0;)
        quotient->words[i] = divide_step(n->words + i, &shifted);
    for (size_t i = 0; i < divisor->size; i++)
        n->words[i] = (uint64_t)(((__uint128_t)n->words[i + 1] << 64 | n->words[i]) >> shift);
    n->size = divisor->size;
    trim(n);
    trim(quotient);
}

/* Returns false, and leaves `n` alone, unless the divisor goes into it exactly. */
static bool divide_exactly(natural_t *n, const natural_t *divisor)
{
    natural_t rest, quotient;
    copy(&rest, n);
    divide(&rest, divisor, &quotient);
    if (rest.size == 0)
        copy(n, &quotient);
    return rest.size == 0;
}

static bool is_short(const tbox_fraction_t *fraction)
{
    return tbox_max(fraction->numerator.size, fraction->denominator.size) <= TBOX_FRACTION_WORDS;
}

/* Ends each operation. Euclid's algorithm finds the common factor of one that is too long. */
static bool settle(tbox_fraction_t *fraction)
{
    fraction->negative &= fraction->numerator.size > 0;
    if (is_short(fraction))
        return true;
    natural_t pair[2], unused;
    copy(&pair[0], &fraction->numerator);
    copy(&pair[1], &fraction->denominator);
    size_t larger = 0;
    for (; pair[!larger].size > 0; larger = !larger)
        divide(&pair[larger], &pair[!larger], &unused);
    divide_exactly(&fraction->numerator, &pair[larger]);
    divide_exactly(&fraction->denominator, &pair[larger]);
    return is_short(fraction);
}

static __uint128_t magnitude_of(__int128_t units)
{
    return units < 0 ? -(__uint128_t)units : (__uint128_t)units;
}

void tbox_fraction_set(tbox_fraction_t *fraction, tbox_decimal_t number, uint64_t divisor)
{
    fraction->negative = number.units < 0;
    set(&fraction->numerator, magnitude_of(number.units));
    set(&fraction->denominator, (__uint128_t)tbox_power_of_ten(number.scale));
    if (divisor != 1)
        multiply_by(&fraction->denominator, &fraction->denominator, divisor);
}

/* Puts `a` over a denominator that `b` shares, and gives b's numerator over it. */
static void share_denominator(tbox_fraction_t *a, const tbox_fraction_t *b, natural_t *numerator)
{
    if (compare(&a->denominator, &b->denominator) == 0) {
        copy(numerator, &b->numerator);
        return;
    }
    multiply(numerator, &b->numerator, &a->denominator);
    multiply(&a->numerator, &a->numerator, &b->denominator);
    multiply(&a->denominator, &a->denominator, &b->denominator);
}

static bool add_signed(tbox_fraction_t *a, const tbox_fraction_t *b, bool negative)
{
    natural_t term;
    share_denominator(a, b, &term);
    if (a->negative == negative) {
        add(&a->numerator, &term);
    } else if (compare(&a->numerator, &term) >= 0) {
        subtract(&a->numerator, &a->numerator, &term);
    } else {
        subtract(&a->numerator, &term, &a->numerator);
        a->negative = negative;
    }
    return settle(a);
}

bool tbox_fraction_add(tbox_fraction_t *a, const tbox_fraction_t *b)
{
    return add_signed(a, b, b->negative);
}

bool tbox_fraction_subtract(tbox_fraction_t *a, const tbox_fraction_t *b)
{
    return add_signed(a, b, !b->negative);
}

bool tbox_fraction_multiply(tbox_fraction_t *a, const tbox_fraction_t *b)
{
    multiply(&a->numerator, &a->numerator, &b->numerator);
    multiply(&a->denominator, &a->denominator, &b->denominator);
    a->negative ^= b->negative;
    return settle(a);
}

bool tbox_fraction_divide(tbox_fraction_t *a, const tbox_fraction_t *b)
{
    assert(b->numerator.size > 0);
    multiply(&a->numerator, &a->numerator, &b->denominator);
    multiply(&a->denominator, &a->denominator, &b->numerator);
    a->negative ^= b->negative;
    return settle(a);
}

bool tbox_fraction_remainder(tbox_fraction_t *a, const tbox_fraction_t *b)
{
    natural_t divisor, unused;
    share_denominator(a, b, &divisor);
    divide(&a->numerator, &divisor, &unused);
    return settle(a);
}

int tbox_fraction_compare(const tbox_fraction_t *a, const tbox_fraction_t *b)
{
    if (a->negative != b->negative)
        return a->negative ? -1 : 1;
    natural_t left, right;
    multiply(&left, &a->numerator, &b->denominator);
    multiply(&right, &b->numerator, &a->denominator);
    return a->negative ? compare(&right, &left) : compare(&left, &right);
}

bool tbox_fraction_in_range(const tbox_fraction_t *fraction)
{
    if (fraction->numerator.size <= fraction->denominator.size)
        return true;
    natural_t limit;
    multiply_by(&limit, &fraction->denominator,
                (__uint128_t)tbox_power_of_ten(TBOX_DECIMAL_DIGITS));
    return compare(&fraction->numerator, &limit) < 0;
}

static bool has_few_digits(const natural_t *units)
{
    natural_t limit;
    set(&limit, (__uint128_t)tbox_power_of_ten(TBOX_DECIMAL_DIGITS));
    return compare(units, &limit) < 0;
}

/* Returns what is left of the scale. */
static int drop_trailing_zeros(natural_t *units, int scale)
{
    for (int zeros = 32; zeros > 0; zeros /= 2) {
        natural_t power;
        set(&power, (__uint128_t)tbox_power_of_ten(zeros));
        if (zeros <= scale && divide_exactly(units, &power))
            scale -= zeros;
    }
    return scale;
}

bool tbox_fraction_round(const tbox_fraction_t *fraction, int places, tbox_rounding_t mode,
                         tbox_decimal_t *rounded)
{
    int scale = places > 0 ? places : 0;
    const __uint128_t step = (__uint128_t)tbox_power_of_ten(scale - places);
    natural_t rest, divisor, units, away;
    multiply_by(&rest, &fraction->numerator, (__uint128_t)tbox_power_of_ten(scale));
    multiply_by(&divisor, &fraction->denominator, step);
    divide(&rest, &divisor, &units);
    if (mode == TBOX_UNROUNDED && rest.size > 0)
        return false;

    /* The rules ask only whether the rest is nothing, or below, at or above a half. */
    add(&rest, &rest);
    const int quarters = rest.size > 0 ? 2 + compare(&rest, &divisor) : 0;
    set(&away,
        tbox_rounds_away(mode, fraction->negative, word_at(&units, 0) % 2, (uint64_t)quarters, 4));
    add(&units, &away);
    multiply_by(&units, &units, step);
    if (mode == TBOX_UNROUNDED || !has_few_digits(&units))
        scale = drop_trailing_zeros(&units, scale);
    if (!has_few_digits(&units))
        return false;
    const __int128_t magnitude = (__int128_t)word_at(&units, 1) << 64 | word_at(&units, 0);
    *rounded = (tbox_decimal_t){fraction->negative ? -magnitude : magnitude, scale};
    return true;
}

static size_t bit_count(const natural_t *n)
{
    return n->size > 0 ? 64 * n->size - (size_t)__builtin_clzll(n->words[n->size - 1]) : 0;
}

static void halve(natural_t *n)
{
    for (size_t i = 0; i < n->size; i++)
        n->words[i] = n->words[i] >> 1 | word_at(n, i + 1) << 63;
    trim(n);
}

/* Newton's method: a guess that is too large falls until it is the root, rounded down. */
static __uint128_t short_root(__uint128_t square, size_t bits)
{
    __uint128_t root = (__uint128_t)1 << (bits + 1) / 2;
    for (__uint128_t next; (next = (root + square / root) / 2) < root && next > 0;)
        root = next;
    return root;
}

/* The same for any that is not 0. The first guess is from its first words. */
static void find_root(const natural_t *square, natural_t *root)
{
    const size_t skipped = (square->size - 1) / 2;
    const __uint128_t head =
        (__uint128_t)word_at(square, 2 * skipped + 1) << 64 | square->words[2 * skipped];
    natural_t rest, next;
    set(&next, short_root(head, bit_count(square) - 128 * skipped) + (skipped > 0));
    memset(root->words, 0, skipped * sizeof *root->words);
    memcpy(root->words + skipped, next.words, next.size * sizeof *next.words);
    for (root->size = skipped + next.size; skipped > 0; copy(root, &next)) {
        copy(&rest, square);
        divide(&rest, root, &next);
        add(&next, root);
        halve(&next);
        if (compare(&next, root) >= 0)
            break;
    }
}

/* Twice the root, rounded down, is odd just where the root is at or past a half. */
bool tbox_fraction_root(const tbox_fraction_t *fraction, int places, tbox_decimal_t *rounded)
{
    natural_t scaled, square, one;
    tbox_fraction_t root;
    multiply_by(&scaled, &fraction->numerator, 4 * (__uint128_t)tbox_power_of_ten(2 * places));
    divide(&scaled, &fraction->denominator, &square);
    tbox_fraction_set(&root, (tbox_decimal_t){0, places}, 1);
    if (square.size > 0)
        find_root(&square, &root.numerator);
    set(&one, 1);
    add(&root.numerator, &one);
    halve(&root.numerator);
    if (root.numerator.size > 1)
        return tbox_fraction_round(&root, places, TBOX_HALF_UP, rounded);
    *rounded = (tbox_decimal_t){word_at(&root.numerator, 0), places};
    return true;
}

bool tbox_decimal_round(tbox_decimal_t number, uint64_t divisor, int places, tbox_rounding_t mode,
                        tbox_decimal_t *rounded)
{
    enum { WORD_PLACES = 18 };
    const int shift = places - number.scale;
    __uint128_t dividend = magnitude_of(number.units);
    int64_t by = (int64_t)divisor;
    bool in_words = places >= 0 && mode != TBOX_UNROUNDED;
    if (shift >= 0) {
        in_words = in_words && shift <= WORD_PLACES && dividend <= UINT64_MAX;
        dividend *= in_words ? tbox_word_powers[shift] : 1;
    } else {
        in_words = in_words && -shift <= WORD_PLACES &&
                   !__builtin_mul_overflow(by, tbox_word_powers[-shift], &by);
    }
    if (!in_words) {
        tbox_fraction_t fraction;
        tbox_fraction_set(&fraction, number, divisor);
        return tbox_fraction_round(&fraction, places, mode, rounded);
    }
    __int128_t units = (__int128_t)(dividend / (uint64_t)by);
    units += tbox_rounds_away(mode, number.units < 0, units & 1,
                              (uint64_t)dividend - (uint64_t)units * (uint64_t)by, (uint64_t)by);
    *rounded = (tbox_decimal_t){number.units < 0 ? -units : units, places};
    return true;
}

/* The first word holds the sign and the two sizes. */
size_t tbox_fraction_packed_words(const tbox_fraction_t *fraction)
{
    return 1 + fraction->numerator.size + fraction->denominator.size;
}

void tbox_fraction_pack(const tbox_fraction_t *fraction, uint64_t packed[])
{
    const natural_t *above = &fraction->numerator, *below = &fraction->denominator;
    packed[0] = (uint64_t)fraction->negative << 16 | above->size << 8 | below->size;
    memcpy(packed + 1, above->words, above->size * sizeof *packed);
    memcpy(packed + 1 + above->size, below->words, below->size * sizeof *packed);
}

void tbox_fraction_unpack(tbox_fraction_t *fraction, const uint64_t packed[])
{
    natural_t *above = &fraction->numerator, *below = &fraction->denominator;
    fraction->negative = packed[0] >> 16;
    above->size = (uint8_t)(packed[0] >> 8);
    below->size = (uint8_t)packed[0];
    memcpy(above->words, packed + 1, above->size * sizeof *packed);
    memcpy(below->words, packed + 1 + above->size, below->size * sizeof *packed);
}
