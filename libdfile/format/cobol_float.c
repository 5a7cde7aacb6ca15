/* COMP-1 and COMP-2. IBM's form is a sign, seven bits that give a power of 16 with a bias of 64,
 * and a fraction of 24 or 56 bits: X'C1280000' is -(16^1 * 0x.28), or -2.5.
 *
 * The C library does the exact conversions. Its text has no point, so no locale bears on it. */
#include <stdio.h>

#include "cobol_digits.h"

enum { BIAS = 64, EXPONENT_BITS = 7, MOST_DIGITS = 21, TEXT_SIZE = 64 };

static unsigned fraction_bits(const dfile_column_t *column)
{
    return 8 * (unsigned)column->width - 1 - EXPONENT_BITS;
}

static uint64_t sign_bit(const dfile_column_t *column)
{
    return UINT64_C(1) << (8 * column->width - 1);
}

/* These three take and give bits with no sign. */
static long double value_of(const dfile_column_t *column, uint64_t bits)
{
    if (column->usage == DFILE_IEEE_FLOAT) {
        float single;
        double wide;
        memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
        memcpy(&wide, &bits, sizeof wide);
        return column->width == sizeof single ? single : wide;
    }
    const uint64_t one = UINT64_C(1) << fraction_bits(column);
    long double value = (long double)(bits % one) / one;
    int exponent = (int)(bits / one) - BIAS;
    for (; exponent > 0; exponent--)
        value *= 16;
    for (; exponent < 0; exponent++)
        value /= 16;
    return value;
}

/* Any number of 38 digits is within the form's range. */
static uint64_t nearest_ibm(const dfile_column_t *column, long double value)
{
    const uint64_t one = UINT64_C(1) << fraction_bits(column);
    uint64_t exponent = BIAS;
    if (value == 0)
        return 0;
    for (; value >= 1; exponent++)
        value /= 16;
    for (; value * 16 < 1; exponent--)
        value *= 16;
    const uint64_t fraction = (uint64_t)(value * one + 0.5L);
    return fraction < one ? exponent * one + fraction : (exponent + 1) * one + one / 16;
}

static uint64_t nearest(const dfile_column_t *column, __int128_t units, int exponent)
{
    char text[TEXT_SIZE], *const end = text + DFILE_MOST_COBOL_DIGITS + 1;
    char *const start = tbox_spell_magnitude(units, end) - 1;
    *start = '0';
    snprintf(end, (size_t)(text + sizeof text - end), "e%d", exponent);
    if (column->usage == DFILE_IBM_FLOAT)
        return nearest_ibm(column, strtold(start, NULL));
    if (column->width == sizeof(float)) {
        uint32_t bits;
        memcpy(&bits, &(float){strtof(start, NULL)}, sizeof bits);
        return bits;
    }
    uint64_t bits;
    memcpy(&bits, &(double){strtod(start, NULL)}, sizeof bits);
    return bits;
}

/* Rounds to so many significant digits, and returns the power of ten of the last. */
static int round_to(long double value, int digits, __int128_t *units)
{
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%.*Le", digits - 1, value);
    const char *at = text;
    for (*units = 0; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            *units = 10 * *units + (*at - '0');
    return (int)strtol(at + 1, NULL, 10) - (digits - 1);
}

bool dfile_float_read(const dfile_column_t *column, uint64_t bits, tbox_decimal_t *number)
{
    const long double value = value_of(column, bits & ~sign_bit(column));
    *number = (tbox_decimal_t){0};
    if (!(value >= 1e-39L && value < 1e38L))
        return value == 0;

    /* IBM's fraction may have leading zeros, so the bits are made anew. Every decimal of 6 or 15
     * digits has bits of its own, so no shorter one is missed by starting there. */
    const uint64_t wanted =
        column->usage == DFILE_IBM_FLOAT ? nearest_ibm(column, value) : bits & ~sign_bit(column);
    int digits = column->width == sizeof(float) ? 6 : 15, exponent;
    __int128_t units;
    do
        exponent = round_to(value, digits, &units);
    while (nearest(column, units, exponent) != wanted && ++digits <= MOST_DIGITS);
    for (; exponent < 0 && units % 10 == 0; exponent++)
        units /= 10;
    for (; exponent > 0; exponent--)
        units *= 10;
    *number = (tbox_decimal_t){bits & sign_bit(column) ? -units : units, -exponent};
    return number->scale <= TBOX_DECIMAL_DIGITS && tbox_decimal_fits(*number);
}

uint64_t dfile_float_write(const dfile_column_t *column, tbox_decimal_t number)
{
    return nearest(column, number.units, -number.scale) | (number.units < 0 ? sign_bit(column) : 0);
}
