/* Numbers as keys: bytes whose order is that of the numbers. None is a prefix of another, and equal
 * numbers give equal bytes.
 *
 * The first byte says how many pairs of bits the whole part has. Those follow, from the top of the
 * next byte, and then the fraction, at two digits to a byte. The low bit of the whole part's last
 * byte, and of each after it, says that another follows. A negative number has every bit inverted.
 *
 *     5       82  50           5 is 01 01
 *     5.25    82  51  32       25, doubled, is 0x32
 *     -5.25   7d  ae  cd */
#ifndef TBOX_DECIMAL_KEY_H
#define TBOX_DECIMAL_KEY_H

#include "tbox/decimal.h"

enum { TBOX_DECIMAL_KEY_SIZE = 24, TBOX_DECIMAL_ZERO_KEY = 0x80 };

/* Returns the key's size. Its first byte is from 0x3f to 0xc0. */
size_t tbox_decimal_key(tbox_decimal_t number, char key[TBOX_DECIMAL_KEY_SIZE]);

/* The same, with no branch on the data, for a number from 0 up to 2^62. `fraction` is a word of its
 * first eight decimal digits, as for tbox_join_digits, and is not looked at unless it has places.
 */
static inline size_t tbox_decimal_word_key(uint64_t whole, bool has_places, uint64_t fraction,
                                           char key[TBOX_DECIMAL_KEY_SIZE])
{
    const unsigned bit_pairs = (unsigned)(64 - __builtin_clzll(2 * whole + 1)) / 2;
    const size_t size = 2 + bit_pairs / 4;
    key[0] = (char)(TBOX_DECIMAL_ZERO_KEY + bit_pairs);
    tbox_store_word(key + 1, __builtin_bswap64(whole << (-2 * bit_pairs & 63)));
    if (!has_places)
        return size;
    uint64_t pairs = fraction * (10 << 8 | 1) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
    pairs = (pairs | pairs >> 8) & UINT64_C(0x0000ffff0000ffff);
    pairs = (uint32_t)(pairs | pairs >> 16);
    const size_t last = (size_t)(63 - __builtin_clzll(pairs | 1)) / 8;
    key[size - 1] = (char)(key[size - 1] | (pairs != 0));
    tbox_store_word(key + size, 2 * pairs | (tbox_repeat_byte(1) & tbox_first_bytes(last)));
    return size + last + (pairs != 0);
}

/* These two take a padded key, each of whose bytes has been XORed with `inverted`, 0 or 0xff, and
 * return its size. The second gives the number with no zero to spare. */
static inline size_t tbox_decimal_key_size(const char *key, unsigned char inverted)
{
    const unsigned first = (unsigned char)key[0] ^ inverted;
    const unsigned flips = inverted ^ (first < TBOX_DECIMAL_ZERO_KEY ? 0xff : 0);
    size_t last = 1 + (((unsigned char)key[0] ^ flips) - TBOX_DECIMAL_ZERO_KEY) / 4;
    while (((unsigned char)key[last] ^ flips) & 1)
        last++;
    return last + 1;
}

size_t tbox_decimal_of_key(const char *key, unsigned char inverted, tbox_decimal_t *number);

#endif
