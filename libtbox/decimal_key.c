/* From any number to its key, and back. */
#include "tbox/decimal_key.h"

enum { WORD_PLACES = 8, WORD_BITS = 62 };

/* Puts a number's two parts, of which the fraction has `scale` digits. */
static size_t put_long(__uint128_t whole, __uint128_t fraction, int scale, char *key)
{
    unsigned bit_pairs = 0;
    while (bit_pairs < 64 && whole >> 2 * bit_pairs != 0)
        bit_pairs++;
    size_t size = 0;
    key[size++] = (char)(TBOX_DECIMAL_ZERO_KEY + bit_pairs);
    for (whole <<= -2 * bit_pairs & 127; size < 2 + bit_pairs / 4; whole <<= 8)
        key[size++] = (char)(whole >> 120);
    for (; fraction != 0; scale -= 2) {
        const __uint128_t unit = (__uint128_t)tbox_power_of_ten(scale > 2 ? scale - 2 : 0);
        key[size - 1] |= 1;
        key[size++] = (char)(fraction / unit * (scale == 1 ? 20 : 2));
        fraction %= unit;
    }
    return size;
}

size_t tbox_decimal_key(tbox_decimal_t number, char key[TBOX_DECIMAL_KEY_SIZE])
{
    const __uint128_t magnitude =
        number.units < 0 ? -(__uint128_t)number.units : (__uint128_t)number.units;
    size_t size;
    if (magnitude >> WORD_BITS == 0 && number.scale <= WORD_PLACES) {
        const uint64_t units = (uint64_t)magnitude, one = tbox_word_powers[number.scale];
        const uint64_t fraction = units % one * tbox_word_powers[WORD_PLACES - number.scale];
        size = tbox_decimal_word_key(units / one, true, tbox_split_digits((uint32_t)fraction), key);
    } else {
        const __uint128_t one = (__uint128_t)tbox_power_of_ten(number.scale);
        size = put_long(magnitude / one, magnitude % one, number.scale, key);
    }
    for (size_t i = 0; number.units < 0 && i < size; i++)
        key[i] = (char)~key[i];
    return size;
}

size_t tbox_decimal_of_key(const char *key, unsigned char inverted, tbox_decimal_t *number)
{
    const unsigned char *bytes = (const unsigned char *)key;
    const bool is_negative = (bytes[0] ^ inverted) < TBOX_DECIMAL_ZERO_KEY;
    const unsigned flips = inverted ^ (is_negative ? 0xff : 0);
    const unsigned bit_pairs = (bytes[0] ^ flips) - TBOX_DECIMAL_ZERO_KEY;
    __uint128_t units = 0;
    size_t last = 1;
    for (; last <= bit_pairs / 4; last++)
        units = units << 8 | (bytes[last] ^ flips);
    const unsigned odd_bits = 2 * (bit_pairs % 4);
    units = units << odd_bits | (bytes[last] ^ flips) >> (8 - odd_bits);
    int scale = 0;
    while ((bytes[last] ^ flips) & 1) {
        const unsigned byte = bytes[++last] ^ flips, pair = byte / 2;
        const bool is_half = !(byte & 1) && pair % 10 == 0; /* a 39th digit may not fit */
        units = is_half ? 10 * units + pair / 10 : 100 * units + pair;
        scale += 2 - is_half;
    }
    *number = (tbox_decimal_t){is_negative ? -(__int128_t)units : (__int128_t)units, scale};
    return last + 1;
}
