/* Reading, comparing, adding and printing exact decimals, and encoding them as keys. */
#include "tbox/decimal.h"

#include "tbox/text.h"

enum { WORD_DIGITS = 19, LARGEST_EXPONENT = 1 << 28 };

const uint64_t tbox_word_powers[WORD_DIGITS + 1] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

__int128_t tbox_power_of_ten(int exponent)
{
    if (exponent <= WORD_DIGITS)
        return tbox_word_powers[exponent];
    return (__int128_t)tbox_word_powers[WORD_DIGITS] * tbox_word_powers[exponent - WORD_DIGITS];
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool take_sign(tbox_slice_t *text)
{
    bool negative = text->size > 0 && text->data[0] == '-';
    if (negative || (text->size > 0 && text->data[0] == '+'))
        *text = tbox_slice_from(*text, 1);
    return negative;
}

/* Reads what follows the digits: nothing, or an exponent. */
static bool read_exponent(tbox_slice_t text, int64_t *exponent)
{
    *exponent = 0;
    if (text.size == 0)
        return true;
    if (text.data[0] != 'e' && text.data[0] != 'E')
        return false;
    text = tbox_slice_from(text, 1);
    bool negative = take_sign(&text);
    for (size_t i = 0; i < text.size; i++) {
        if (!is_digit(text.data[i]))
            return false;
        if (*exponent < LARGEST_EXPONENT)
            *exponent = *exponent * 10 + (text.data[i] - '0');
    }
    if (negative)
        *exponent = -*exponent;
    return text.size > 0;
}

/* Digits and at most one point, few enough for a word: nearly every number there is. */
static bool parse_plain(tbox_slice_t text, char point, tbox_decimal_t *number)
{
    if (text.size > WORD_DIGITS)
        return false;
    uint64_t units = 0;
    size_t point_at = text.size;
    for (size_t i = 0; i < text.size; i++) {
        if (is_digit(text.data[i]))
            units = units * 10 + (uint64_t)(text.data[i] - '0');
        else if (text.data[i] == point && point_at == text.size)
            point_at = i;
        else
            return false;
    }
    bool pointed = point_at < text.size;
    *number = (tbox_decimal_t){units, pointed ? (int)(text.size - point_at - 1) : 0};
    return text.size > pointed;
}

/* Zeros are held back until a digit follows them, so that those at either end cost nothing. */
static tbox_reading_t parse_any(tbox_slice_t text, char point, tbox_decimal_t *number)
{
    __int128_t units = 0;
    int64_t digits = 0, held_zeros = 0, decimals = 0, exponent;
    bool pointed = false;
    size_t at = 0;
    for (; at < text.size; at++) {
        char c = text.data[at];
        if (c == point && !pointed) {
            pointed = true;
            continue;
        }
        if (!is_digit(c))
            break;
        decimals += pointed;
        if (c == '0') {
            held_zeros += digits > 0;
            continue;
        }
        digits += held_zeros + 1;
        if (digits <= TBOX_DECIMAL_DIGITS)
            units = units * tbox_power_of_ten((int)held_zeros + 1) + (c - '0');
        held_zeros = 0;
    }
    if (at == pointed || !read_exponent(tbox_slice_from(text, at), &exponent))
        return TBOX_NOT_A_NUMBER;

    int64_t scale = digits == 0 ? 0 : decimals - held_zeros - exponent;
    int64_t zeros = scale < 0 ? -scale : 0;
    if (digits + zeros > TBOX_DECIMAL_DIGITS || scale > TBOX_DECIMAL_DIGITS)
        return TBOX_NUMBER_TOO_LONG;
    *number = (tbox_decimal_t){units * tbox_power_of_ten((int)zeros), (int)(scale + zeros)};
    return TBOX_NUMBER;
}

tbox_reading_t tbox_decimal_parse(tbox_slice_t text, char point, tbox_decimal_t *number)
{
    point = tbox_decimal_mark(point);
    text = tbox_slice_trim(text);
    if (text.size == 0)
        return TBOX_NO_NUMBER;
    bool negative = take_sign(&text);
    tbox_reading_t reading =
        parse_plain(text, point, number) ? TBOX_NUMBER : parse_any(text, point, number);
    if (reading == TBOX_NUMBER && negative)
        number->units = -number->units;
    return reading;
}

int tbox_decimal_refuse(tbox_slice_t text, tbox_reading_t reading)
{
    if (reading == TBOX_NUMBER_TOO_LONG)
        return tbox_fail("%s overflows the %d digits that a number may have", tbox_show(text).text,
                         TBOX_DECIMAL_DIGITS);
    return tbox_fail("%s is not a number; correct the value or filter the record out",
                     tbox_show(text).text);
}

int tbox_decimal_compare(tbox_decimal_t a, tbox_decimal_t b)
{
    /* A number that overflows on the way to the other's scale is the farther from zero. */
    __int128_t left = a.units, right = b.units;
    if (a.scale < b.scale &&
        __builtin_mul_overflow(a.units, tbox_power_of_ten(b.scale - a.scale), &left))
        return a.units < 0 ? -1 : 1;
    if (b.scale < a.scale &&
        __builtin_mul_overflow(b.units, tbox_power_of_ten(a.scale - b.scale), &right))
        return b.units < 0 ? 1 : -1;
    return (left > right) - (left < right);
}

static tbox_decimal_t without_trailing_zeros(tbox_decimal_t number)
{
    for (; number.scale > 0 && number.units % 10 == 0; number.scale--)
        number.units /= 10;
    return number;
}

static bool add_at_common_scale(tbox_decimal_t a, tbox_decimal_t b, tbox_decimal_t *sum)
{
    tbox_decimal_t fine = a.scale > b.scale ? a : b, coarse = a.scale > b.scale ? b : a;
    if ((coarse.scale < fine.scale &&
         __builtin_mul_overflow(coarse.units, tbox_power_of_ten(fine.scale - coarse.scale),
                                &coarse.units)) ||
        __builtin_add_overflow(fine.units, coarse.units, &fine.units))
        return false;
    *sum = fine;
    return true;
}

bool tbox_decimal_add(tbox_decimal_t *sum, tbox_decimal_t term)
{
    return add_at_common_scale(*sum, term, sum) ||
           add_at_common_scale(without_trailing_zeros(*sum), without_trailing_zeros(term), sum);
}

static bool has_few_digits(__int128_t units)
{
    const __int128_t limit = tbox_power_of_ten(TBOX_DECIMAL_DIGITS);
    return -limit < units && units < limit;
}

bool tbox_decimal_fits(tbox_decimal_t number)
{
    return has_few_digits(number.units) || has_few_digits(without_trailing_zeros(number).units);
}

char *tbox_spell_magnitude(__int128_t units, char *end)
{
    __uint128_t magnitude = units < 0 ? -(__uint128_t)units : (__uint128_t)units;
    for (; magnitude > UINT64_MAX; magnitude /= 10)
        *--end = (char)('0' + magnitude % 10);
    uint64_t rest = (uint64_t)magnitude;
    do
        *--end = (char)('0' + rest % 10);
    while ((rest /= 10) != 0);
    return end;
}

size_t tbox_decimal_print(tbox_decimal_t number, char point, char text[TBOX_DECIMAL_TEXT_SIZE])
{
    char digits[TBOX_DECIMAL_TEXT_SIZE];
    memset(digits, '0', sizeof digits);
    char *end = digits + sizeof digits;
    const char *fraction = end - number.scale;
    const char *first = tbox_spell_magnitude(number.units, end);
    if (first >= fraction)
        first = fraction - 1;
    while (end > fraction && end[-1] == '0')
        end--;

    size_t size = 0;
    if (number.units < 0)
        text[size++] = '-';
    for (const char *digit = first; digit < end; digit++) {
        if (digit == fraction)
            text[size++] = tbox_decimal_mark(point);
        text[size++] = *digit;
    }
    return size;
}
