/* Reading COBOL's usual numbers with a few operations on words. Each form becomes a word of 16
 * digits, four bits to each, from which the text is made. A value that these refuse is not yet
 * known to be wrong: dfile_cobol_number_read has the last word. All bytes are padded. */
#ifndef DFILE_COBOL_QUICK_H
#define DFILE_COBOL_QUICK_H

#include "tbox/decimal.h"

enum { DFILE_QUICK_DIGITS = 16, DFILE_QUICK_PLACES = 8 };

/* One to eight bytes, highest first. */
static inline uint64_t dfile_load_number(const char *bytes, size_t width)
{
    return __builtin_bswap64(tbox_load_word(bytes)) >> (64 - 8 * width);
}

static inline bool dfile_are_digits(uint64_t nibbles)
{
    return (nibbles >> 3 & (nibbles >> 2 | nibbles >> 1) & tbox_repeat_byte(0x11)) == 0;
}

/* From a digit in each byte. */
static inline uint64_t dfile_nibbles_of_bytes(uint64_t word)
{
    word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(word | word >> 16);
}

/* From a number below 10^8, which is split by 10^4, 100 and 10 in all its parts at once. */
static inline uint64_t dfile_nibbles_of_number(uint64_t number)
{
    uint64_t word = number + number / 10000 * ((UINT64_C(1) << 32) - 10000);
    word += (word * 10486 >> 20 & UINT64_C(0x0000007f0000007f)) * (0x10000 - 100);
    word += (word * 103 >> 10 & UINT64_C(0x000f000f000f000f)) * (16 - 10);
    word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(word | word >> 16);
}

/* Writes the first eight digits. */
static inline void dfile_put_nibbles(char *to, uint64_t nibbles)
{
    uint64_t word = nibbles >> 32;
    word = (word | word << 16) & UINT64_C(0x0000ffff0000ffff);
    word = (word | word << 8) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word << 4) & tbox_repeat_byte(0x0f);
    tbox_store_word(to, __builtin_bswap64(word) | tbox_repeat_byte('0'));
}

/* Writes the standard spelling, and returns its end. */
static inline char *dfile_put_quick_number(char *to, uint64_t nibbles, bool negative, size_t places)
{
    const size_t count =
        DFILE_QUICK_DIGITS - (size_t)__builtin_clzll(nibbles | UINT64_C(1) << 4 * places) / 4;
    const uint64_t leading = nibbles << 4 * (DFILE_QUICK_DIGITS - count);
    *to = '-';
    to += negative & (nibbles != 0);
    dfile_put_nibbles(to, leading);
    if (count > 8)
        dfile_put_nibbles(to + 8, leading << 32);
    if (places == 0)
        return to + count;
    to += count - places;
    *to++ = '.';
    dfile_put_nibbles(to, nibbles << 4 * (DFILE_QUICK_DIGITS - places));
    return to + places;
}

#endif
