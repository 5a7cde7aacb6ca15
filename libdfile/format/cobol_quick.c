/* Zoned, packed and binary numbers of up to 16 digits. Each becomes two words with a digit in each
 * byte, the first digit lowest. */
#include "cobol_quick.h"

#include "cobol_number.h"
#include "tbox/decimal.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { MOST_DIGITS = 16, MOST_PLACES = 8, EIGHT_DIGITS = 100000000 };
enum { SIGNS = 0xfc00, MINUS_SIGNS = 1 << 0xb | 1 << 0xd }; /* a bit for each nibble */

/* A column, in the terms that its loop needs. */
typedef struct {
    const dfile_fixed_t *fixed;
    size_t start, width, digits;
    bool is_signed;
    uint64_t zeros;    /* the file's digit 0, in each byte */
    uint64_t limit;    /* above a packed number's nibbles, or a binary one's magnitude */
    uint64_t masks[2]; /* of a zoned number's bytes, less one that has its sign */
} picture_t;

typedef struct {
    uint64_t digits[2];
    bool is_negative;
} number_t;

size_t dfile_quick_digits(const dfile_column_t *column)
{
    if (column->places > MOST_PLACES || column->zeros > 0 || column->lowest_first)
        return 0;
    if (column->usage == DFILE_ZONED && !column->sign_leads && !column->sign_is_separate)
        return column->width <= MOST_DIGITS && column->width > column->places ? column->width : 0;
    if (column->width > sizeof(uint64_t))
        return 0;
    if (column->usage == DFILE_PACKED_DECIMAL)
        return tbox_max(2 * column->width - 1, column->places + 1U);
    if (column->usage != DFILE_BINARY)
        return 0;
    const size_t digits = column->fills_bytes ? (5 * column->width + 1) / 2 : column->digits;
    return tbox_min(tbox_max(digits, column->places + 1U), MOST_DIGITS);
}

ALWAYS_INLINE bool read_zoned(const picture_t *picture, const char *bytes, number_t *number)
{
    uint64_t *const digits = number->digits;
    digits[0] = (tbox_load_word(bytes) ^ picture->zeros) & picture->masks[0];
    digits[1] = (tbox_load_word(bytes + 8) ^ picture->zeros) & picture->masks[1];
    if (picture->is_signed) {
        const size_t last = picture->width - 1;
        const uint64_t digit = tbox_min(
            dfile_read_overpunch(picture->fixed, (unsigned char)bytes[last], &number->is_negative),
            10);
        digits[0] |= last < 8 ? digit << 8 * (last % 8) : 0;
        digits[1] |= last < 8 ? 0 : digit << 8 * (last % 8);
        number->is_negative &= (digits[0] | digits[1]) != 0;
    }
    return (tbox_non_digits(digits[0]) | tbox_non_digits(digits[1])) == 0;
}

static inline uint64_t spread_nibbles(uint32_t nibbles)
{
    uint64_t word = nibbles;
    word = (word | word << 16) & UINT64_C(0x0000ffff0000ffff);
    word = (word | word << 8) & UINT64_C(0x00ff00ff00ff00ff);
    return __builtin_bswap64((word | word << 4) & tbox_repeat_byte(0x0f));
}

ALWAYS_INLINE bool read_packed(const picture_t *picture, const char *bytes, number_t *number)
{
    const uint64_t word = dfile_load_number(bytes, picture->width), nibbles = word >> 4;
    const uint64_t past_nine =
        nibbles >> 3 & (nibbles >> 2 | nibbles >> 1) & tbox_repeat_byte(0x11);
    const unsigned sign = 1U << (word & 0xf);
    const uint64_t leading = nibbles << 4 * (MOST_DIGITS - picture->digits);
    number->digits[0] = spread_nibbles((uint32_t)(leading >> 32));
    if (picture->digits > 8)
        number->digits[1] = spread_nibbles((uint32_t)leading);
    number->is_negative = ((sign & MINUS_SIGNS) != 0) & (nibbles != 0);
    return past_nine == 0 && nibbles < picture->limit &&
           (sign & (picture->is_signed ? SIGNS : SIGNS & ~MINUS_SIGNS)) != 0;
}

/* The number is split by 10^4, 100 and 10, in all its parts at once. */
static inline uint64_t spread_number(uint64_t number)
{
    uint64_t word = number + number / 10000 * ((UINT64_C(1) << 32) - 10000);
    word += (word * 10486 >> 20 & UINT64_C(0x0000007f0000007f)) * (0x10000 - 100);
    word += (word * 103 >> 10 & UINT64_C(0x000f000f000f000f)) * (0x100 - 10);
    return __builtin_bswap64(word);
}

ALWAYS_INLINE bool read_binary(const picture_t *picture, const char *bytes, number_t *number)
{
    const uint64_t word = dfile_load_number(bytes, picture->width);
    number->is_negative = picture->is_signed & ((unsigned char)bytes[0] >> 7);
    const uint64_t magnitude =
        number->is_negative ? -word & UINT64_MAX >> (64 - 8 * picture->width) : word;
    const bool is_long = magnitude >= EIGHT_DIGITS;
    const uint64_t high = is_long ? spread_number(magnitude / EIGHT_DIGITS) : 0;
    const uint64_t low = spread_number(is_long ? magnitude % EIGHT_DIGITS : magnitude);
    const __uint128_t digits =
        ((__uint128_t)low << 64 | high) >> 8 * (MOST_DIGITS - picture->digits);
    number->digits[0] = (uint64_t)digits;
    number->digits[1] = (uint64_t)(digits >> 64);
    return magnitude < picture->limit;
}

/* The usage and the flags are constants here, so each case gets a tight loop. */
ALWAYS_INLINE uint64_t put_all(picture_t picture, const dfile_stretch_t *stretch, char *to,
                               int usage, bool is_signed, bool is_kept)
{
    const dfile_charset_t *charset = picture.fixed->charset;
    const char signs[] = {dfile_charset_space(charset),
                          (char)(charset != NULL ? charset->minus : '-')};
    const size_t count = stretch->count, row_size = stretch->row_size;
    uint64_t declined = 0;
    picture.is_signed = is_signed;
    for (size_t row = 0; row < count; row++) {
        const char *bytes = stretch->records[row] + picture.start;
        number_t number = {0};
        if (__builtin_expect(!(usage == DFILE_ZONED    ? read_zoned(&picture, bytes, &number)
                               : usage == DFILE_BINARY ? read_binary(&picture, bytes, &number)
                                                       : read_packed(&picture, bytes, &number)),
                             false))
            declined |= UINT64_C(1) << row;
        if (!is_kept)
            continue;
        if (is_signed)
            *to = signs[number.is_negative];
        tbox_store_word(to + is_signed, number.digits[0] | picture.zeros);
        tbox_store_word(to + is_signed + 8, number.digits[1] | picture.zeros);
        to += row_size;
    }
    return declined;
}

ALWAYS_INLINE uint64_t put_usage(picture_t picture, const dfile_stretch_t *stretch, char *to,
                                 int usage)
{
    if (to == NULL)
        return picture.is_signed ? put_all(picture, stretch, to, usage, true, false)
                                 : put_all(picture, stretch, to, usage, false, false);
    return picture.is_signed ? put_all(picture, stretch, to, usage, true, true)
                             : put_all(picture, stretch, to, usage, false, true);
}

static void put_points(const dfile_charset_t *charset, const dfile_stretch_t *stretch, char *to)
{
    const char point = (char)(charset != NULL ? charset->encoded['.'] : '.');
    const size_t row_size = stretch->row_size;
    for (size_t left = stretch->count; left > 0; left--, to += row_size) {
        tbox_store_word(to + 1, tbox_load_word(to));
        *to = point;
    }
}

uint64_t dfile_put_quick_numbers(const dfile_fixed_t *fixed, const dfile_column_t *column,
                                 const dfile_stretch_t *stretch, ssize_t at)
{
    picture_t picture = {
        fixed,
        column->start,
        column->width,
        dfile_quick_digits(column),
        column->is_signed,
        .zeros = tbox_repeat_byte(dfile_charset_space(fixed->charset) == ' ' ? '0' : 0xf0)};
    char *const to = at >= 0 ? stretch->rows + at : NULL;
    uint64_t declined;
    if (column->usage == DFILE_ZONED) {
        memset(picture.masks, 0xff, column->width - column->is_signed);
        declined = put_usage(picture, stretch, to, DFILE_ZONED);
    } else if (column->usage == DFILE_BINARY) {
        picture.limit =
            tbox_word_powers[column->fills_bytes ? picture.digits
                                                 : tbox_min(column->digits, MOST_DIGITS)];
        declined = put_usage(picture, stretch, to, DFILE_BINARY);
    } else {
        picture.limit = UINT64_C(1) << 4 * column->digits;
        declined = put_usage(picture, stretch, to, DFILE_PACKED_DECIMAL);
    }
    if (to != NULL && column->places > 0)
        put_points(fixed->charset, stretch,
                   to + column->is_signed + picture.digits - column->places);
    return declined;
}
