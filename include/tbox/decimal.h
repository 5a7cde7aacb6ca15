/* Exact decimal numbers: up to 38 digits, of which up to 38 follow the point. */
#ifndef TBOX_DECIMAL_H
#define TBOX_DECIMAL_H

#include "tbox/slice.h"

enum {
    TBOX_DECIMAL_DIGITS = 38,
    TBOX_DECIMAL_TEXT_SIZE = 48, /* room for any tbox_decimal_print */
};

/* The number units / 10^scale. 1.5 and 1.50 are equal, though their members differ. */
typedef struct {
    __int128_t units;
    int scale;
} tbox_decimal_t;

typedef enum {
    TBOX_NUMBER,
    TBOX_NO_NUMBER, /* empty, or only spaces */
    TBOX_NOT_A_NUMBER,
    TBOX_NUMBER_TOO_LONG,
} tbox_reading_t;

/* A `point` says how numbers are spelled. It is the decimal mark, '.' or ',', and may have this bit
 * added: it is the option accounting, which only dfile/value.h heeds. */
enum { TBOX_ACCOUNTING = 0x40 };

static inline char tbox_decimal_mark(char point)
{
    return (char)(point & ~TBOX_ACCOUNTING);
}

/* Reads [spaces][sign]digits[POINT digits][e[sign]digits][spaces]; either side of the point may
 * lack digits. A field with no type has other spellings, and is read through dfile/value.h. */
tbox_reading_t tbox_decimal_parse(tbox_slice_t text, char point, tbox_decimal_t *number);

/* Fails with a reason that shows the value. */
int tbox_decimal_refuse(tbox_slice_t text, tbox_reading_t reading);

/* 10^exponent: for 0 to 19, and for 0 to 38. */
extern const uint64_t tbox_word_powers[];

enum { TBOX_INT64_DIGITS = 18 }; /* any number of so many fits a signed word */
__int128_t tbox_power_of_ten(int exponent);

/* How many digits come before the point; none for 0.5. */
static inline int tbox_decimal_whole_digits(tbox_decimal_t number)
{
    const __int128_t magnitude = number.units < 0 ? -number.units : number.units;
    int digits = number.scale;
    while (digits < TBOX_DECIMAL_DIGITS && magnitude >= tbox_power_of_ten(digits))
        digits++;
    return digits - number.scale;
}

int tbox_decimal_compare(tbox_decimal_t a, tbox_decimal_t b);

/* Adds exactly, or returns false. A sum on its way may go a little past the limit on digits, so ask
 * of the last one whether it fits. */
bool tbox_decimal_add(tbox_decimal_t *sum, tbox_decimal_t term);
bool tbox_decimal_fits(tbox_decimal_t number);

/* Writes the digits of the magnitude so that they end at `end`, and returns the first. */
char *tbox_spell_magnitude(__int128_t units, char *end);

/* Writes the number without exponent or trailing zeros, and no NUL. Returns the size. */
size_t tbox_decimal_print(tbox_decimal_t number, char point, char text[TBOX_DECIMAL_TEXT_SIZE]);

/* These two take a word whose bytes should each be from 0 to 9, the most significant first. */
static inline uint64_t tbox_non_digits(uint64_t word)
{
    return (word | (word + tbox_repeat_byte(0x80 - 10))) & tbox_repeat_byte(0x80);
}

static inline uint64_t tbox_join_digits(uint64_t word)
{
    word = (word * (10 << 8 | 1)) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000ffff0000ffff);
    return (word * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/* The other way, for a number below 10^8. The word is halved three times, each by a multiplication
 * that is exact for parts so small. */
static inline uint64_t tbox_split_digits(uint32_t units)
{
    uint64_t word = units / 10000 | (uint64_t)(units % 10000) << 32;
    uint64_t high = word * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    word = high | (word - 100 * high) << 16;
    high = word * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return high | (word - 10 * high) << 8;
}

/* The common case, without a branch on the data: padded text of one to eight bytes, all digits but
 * for one point at most. Returns false for any other text, number or not. The first gives such a
 * word of digits, and the second their value. */
static inline bool tbox_decimal_short_digits(tbox_slice_t text, char point, uint64_t *digits,
                                             int *scale)
{
    if (text.size - 1 >= 8)
        return false;

    /* Digits become their values, and the last lands in the top byte. */
    uint64_t word = tbox_move_to_end(tbox_load_word(text.data) ^ tbox_repeat_byte('0'), text.size);
    uint64_t from_point = word ^ tbox_repeat_byte((unsigned char)(tbox_decimal_mark(point) ^ '0'));
    uint64_t points = (from_point - tbox_repeat_byte(1)) & ~from_point & tbox_repeat_byte(0x80);

    /* The digits before the first point move up over it. */
    uint64_t pointed = -(uint64_t)(points != 0);
    uint64_t through_point = (points ^ (points - 1)) & pointed;
    word = (word << 8 & through_point) | (word & ~through_point);
    *scale = 7 - __builtin_ctzll(points | UINT64_C(1) << 63) / 8;

    *digits = word;
    return (tbox_non_digits(word) | (pointed & (text.size == 1))) == 0;
}

static inline bool tbox_decimal_parse_short(tbox_slice_t text, char point, uint64_t *units,
                                            int *scale)
{
    uint64_t digits = 0;
    const bool is_short = tbox_decimal_short_digits(text, point, &digits, scale);
    *units = tbox_join_digits(digits);
    return is_short;
}

/* The same for up to 16 bytes, of which the last 8 have any point. It has no branch on the size. */
static inline bool tbox_decimal_parse_long(tbox_slice_t text, char point, uint64_t *units,
                                           int *scale)
{
    if (text.size - 1 >= 16)
        return false;
    const size_t head_size = text.size - tbox_min(text.size, 8), half_shift = 4 * (8 - head_size);
    const uint64_t head = (tbox_load_word(text.data) ^ tbox_repeat_byte('0'))
                          << half_shift << half_shift;
    if (!tbox_decimal_parse_short(tbox_slice_from(text, head_size), point, units, scale))
        return false;
    const bool has_point = (*scale > 0) | (text.data[text.size - 1] == tbox_decimal_mark(point));
    *units += tbox_join_digits(head) * tbox_word_powers[8 - has_point];
    return tbox_non_digits(head) == 0;
}

/* Quicker still, where the scale is known: a short text with exactly that many places, below 8. */
static inline bool tbox_decimal_parse_scaled(tbox_slice_t text, char point, int scale,
                                             uint64_t *units)
{
    const int place = 8 * (7 - scale); /* of the point, in bits */
    const uint64_t point_byte = scale > 0 ? UINT64_C(0xff) << place : 0;
    const uint64_t before = scale > 0 ? (UINT64_C(1) << place) - 1 : 0;
    const uint64_t mark = tbox_repeat_byte((unsigned char)(tbox_decimal_mark(point) ^ '0'));
    if (text.size - 1 >= 8)
        return false;
    const uint64_t word =
        tbox_move_to_end(tbox_load_word(text.data) ^ tbox_repeat_byte('0'), text.size);
    const uint64_t digits = (word & before) << 8 | (word & ~(before | point_byte));
    *units = tbox_join_digits(digits);
    return (tbox_non_digits(digits) | ((word ^ mark) & point_byte)) == 0;
}

/* tbox_decimal_parse for padded text. */
static inline tbox_reading_t tbox_decimal_parse_padded(tbox_slice_t text, char point,
                                                       tbox_decimal_t *number)
{
    uint64_t units;
    int scale;
    if (tbox_decimal_parse_short(text, point, &units, &scale)) {
        *number = (tbox_decimal_t){units, scale};
        return TBOX_NUMBER;
    }
    tbox_decimal_t read = {0}; /* so that the caller's number can stay in registers */
    tbox_reading_t reading = tbox_decimal_parse(text, point, &read);
    *number = read;
    return reading;
}

#endif
