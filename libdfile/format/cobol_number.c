/* This is -123.4 under PIC S999V9, in hexadecimal:
 *
 *     zoned, EBCDIC    F1 F2 F3 D4      The last zone is the sign: D or B is minus; C, A, E or F
 * plus. zoned, ASCII     31 32 33 74      GnuCOBOL and Micro Focus write p to y for -0 to -9. 31 32
 * 33 4D      EBCDIC converted as text has } and J to R; { and A to I. separate sign    31 32 33 34
 * 2D packed           01 23 4D         The last half byte is the sign. binary           FB 2E
 *
 * Numbers pass between these forms and text as strings of digits, with no arithmetic but for the
 * binary ones. */
#include "cobol_number.h"

#include <assert.h>
#include <stdio.h>

#include "cobol_digits.h"

enum { MOST_BYTES_SHOWN = 40 };
enum { SIGN_PLUS = 0xc, SIGN_MINUS = 0xd, SIGN_NONE = 0xf, SIGN_OTHER_MINUS = 0xb };

typedef dfile_cobol_digits_t number_t;

static const char ibm_positives[] = "{ABCDEFGHI", ibm_negatives[] = "}JKLMNOPQR";

static bool is_ebcdic(const dfile_fixed_t *fixed)
{
    return fixed->charset != NULL && fixed->charset->is_ebcdic;
}

static unsigned char zero_of(const dfile_fixed_t *fixed)
{
    return is_ebcdic(fixed) ? 0xf0 : '0';
}

static char sign_of(const dfile_fixed_t *fixed, bool negative)
{
    if (fixed->charset == NULL)
        return negative ? '-' : '+';
    return (char)(negative ? fixed->charset->minus : fixed->charset->plus);
}

static bool is_all(const char *bytes, size_t size, char byte)
{
    return bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0;
}

unsigned dfile_read_overpunch(const dfile_fixed_t *fixed, unsigned char byte, bool *negative)
{
    if (is_ebcdic(fixed)) {
        *negative = byte >> 4 == SIGN_MINUS || byte >> 4 == SIGN_OTHER_MINUS;
        return byte >> 4 > 9 ? byte & 0xfU : 0xfU;
    }
    *negative = (byte >= 'J' && byte <= 'R') || (byte >= 'p' && byte <= '}' && byte != '{');
    if (byte == '{' || byte == '}')
        return 0;
    if (byte >= 'A' && byte <= 'R')
        return (byte - 'A') % 9U + 1;
    return byte - (unsigned)(*negative ? 'p' : '0');
}

/* These return the offset of the first wrong byte, or else the column's width. */
static size_t read_zoned(const dfile_fixed_t *fixed, const dfile_column_t *column,
                         const char *bytes, number_t *number)
{
    const size_t sign_at = column->sign_leads ? 0 : column->width - 1;
    const size_t overpunch_at = column->is_signed && !column->sign_is_separate ? sign_at : SIZE_MAX;
    const size_t first = column->sign_is_separate && column->sign_leads;
    const unsigned zero = zero_of(fixed);
    const char space = dfile_charset_space(fixed->charset);
    if (column->sign_is_separate) {
        number->negative = bytes[sign_at] == sign_of(fixed, true);
        if (!number->negative && bytes[sign_at] != sign_of(fixed, false))
            return sign_at;
    }
    size_t at = first;
    while (bytes[at] == space && at + 1 < first + column->digits)
        number->digits[at++ - first] = '0';
    for (; at < first + column->digits; at++) {
        const unsigned char byte = (unsigned char)bytes[at];
        unsigned digit =
            at == overpunch_at ? dfile_read_overpunch(fixed, byte, &number->negative) : byte - zero;
        if (!column->is_signed && at == sign_at && is_ebcdic(fixed) && byte >> 4 == SIGN_PLUS)
            digit = byte & 0xfU;
        if (digit > 9)
            return at;
        number->digits[at - first] = (char)('0' + digit);
    }
    number->count = column->digits;
    return column->width;
}

static size_t read_packed(const dfile_column_t *column, const char *bytes, number_t *number)
{
    const bool has_sign = column->usage == DFILE_PACKED_DECIMAL;
    const size_t last = column->width - 1;
    for (size_t at = 0; at <= last; at++) {
        const unsigned high = (unsigned char)bytes[at] >> 4, low = bytes[at] & 0xfU;
        if (high > 9 || (low > 9) != (has_sign && at == last))
            return at;
        number->digits[2 * at] = (char)('0' + high);
        number->digits[2 * at + 1] = (char)('0' + low);
    }
    const unsigned sign = bytes[last] & 0xfU;
    number->negative = sign == SIGN_MINUS || sign == SIGN_OTHER_MINUS;
    number->count = 2 * column->width - has_sign;
    if (number->count > column->digits && number->digits[0] != '0')
        return 0;
    return number->negative && !column->is_signed ? last : column->width;
}

static __uint128_t load_bits(const dfile_column_t *column, const char *bytes)
{
    __uint128_t bits = 0;
    for (size_t at = 0; at < column->width; at++)
        bits = bits << 8 | (unsigned char)bytes[column->lowest_first ? column->width - 1 - at : at];
    return bits;
}

static void store_bits(const dfile_column_t *column, __uint128_t bits, char *to)
{
    for (size_t at = 0; at < column->width; at++, bits >>= 8)
        to[column->lowest_first ? at : column->width - 1 - at] = (char)(bits & 0xff);
}

static __uint128_t top_bit(const dfile_column_t *column)
{
    assert(column->width > 0 && column->width <= sizeof(__uint128_t));
    return (__uint128_t)1 << (8 * column->width - 1);
}

/* The most digits that a value may have, which its bytes may bound further. */
static size_t most_digits(const dfile_column_t *column)
{
    return column->fills_bytes ? (size_t)TBOX_DECIMAL_DIGITS - column->zeros : column->digits;
}

static size_t read_binary(const dfile_column_t *column, const char *bytes, number_t *number)
{
    const __uint128_t bits = load_bits(column, bytes);
    number->negative = column->is_signed && bits >= top_bit(column);
    const __uint128_t magnitude = number->negative ? 2 * top_bit(column) - bits : bits;
    number->count = most_digits(column);
    if (magnitude >= (__uint128_t)tbox_power_of_ten((int)number->count))
        return 0;
    memset(number->digits, '0', number->count);
    tbox_spell_magnitude((__int128_t)magnitude, number->digits + number->count);
    return column->width;
}

/* Adds the zeros that a picture's P stands for, on either side. */
static void add_implied_zeros(const dfile_column_t *column, number_t *number)
{
    const size_t leading = column->places - tbox_min(column->places, number->count);
    memmove(number->digits + leading, number->digits, number->count);
    memset(number->digits, '0', leading);
    memset(number->digits + leading + number->count, '0', column->zeros);
    number->count += leading + column->zeros;
}

static char *put_text(char *to, const number_t *number, size_t places)
{
    const size_t whole = number->count - places;
    size_t zeros = 0;
    while (zeros < number->count && number->digits[zeros] == '0')
        zeros++;
    *to = '-';
    to += number->negative && zeros < number->count;
    if (zeros < whole) {
        tbox_padded_copy(to, number->digits + zeros, whole - zeros);
        to += whole - zeros;
    } else {
        *to++ = '0';
    }
    if (places == 0)
        return to;
    *to++ = '.';
    tbox_padded_copy(to, number->digits + whole, places);
    return to + places;
}

static bool is_float(const dfile_column_t *column)
{
    return column->usage == DFILE_IBM_FLOAT || column->usage == DFILE_IEEE_FLOAT;
}

static size_t read_digits(const dfile_fixed_t *fixed, const dfile_column_t *column,
                          const char *bytes, number_t *number)
{
    switch (column->usage) {
    case DFILE_ZONED:
        return read_zoned(fixed, column, bytes, number);
    case DFILE_EDITED:
        return dfile_edited_read(fixed->charset, column, bytes, number);
    case DFILE_BINARY:
        return read_binary(column, bytes, number);
    default:
        return read_packed(column, bytes, number);
    }
}

char *dfile_cobol_number_read(const dfile_fixed_t *fixed, const dfile_column_t *column,
                              const char *bytes, char *to, size_t *fault)
{
    *fault = 0;
    if (is_float(column)) {
        tbox_decimal_t number;
        return dfile_float_read(column, (uint64_t)load_bits(column, bytes), &number)
                   ? to + tbox_decimal_print(number, '.', to)
                   : NULL;
    }
    number_t number;
    number.negative = false;
    number.count = 0;
    if ((*fault = read_digits(fixed, column, bytes, &number)) == column->width) {
        if (number.count == 0)
            return to;
        add_implied_zeros(column, &number);
        return put_text(to, &number, column->places);
    }
    const bool is_blank = is_all(bytes, column->width, dfile_charset_space(fixed->charset)) ||
                          is_all(bytes, column->width, '\0');
    return is_blank && column->usage != DFILE_BINARY ? to : NULL;
}

static const char *likely_cause(const dfile_fixed_t *fixed, const dfile_column_t *column,
                                const char *bytes)
{
    const unsigned zone = (unsigned char)bytes[column->width / 2] >> 4;
    if (column->usage == DFILE_ZONED && !is_ebcdic(fixed) && zone >= SIGN_PLUS && zone != 0xe)
        return "if the file is in EBCDIC, give the option encoding=IBM037";
    if (column->usage == DFILE_ZONED && is_ebcdic(fixed) && zone == '0' >> 4)
        return "if the file is in ASCII, give no encoding";
    if (column->usage == DFILE_BINARY && !column->fills_bytes)
        return "check that the layout and the option record= fit the file; if its program may "
               "exceed the picture, give the option trunc-bin";
    return "check that the layout and the option record= fit the file";
}

void dfile_cobol_number_explain(const dfile_fixed_t *fixed, const dfile_column_t *column,
                                const char *bytes)
{
    char hexadecimal[2 * MOST_BYTES_SHOWN + 1] = "";
    for (size_t at = 0; at < tbox_min(column->width, MOST_BYTES_SHOWN); at++)
        snprintf(hexadecimal + 2 * at, sizeof "FF", "%02X", (unsigned char)bytes[at]);
    if (is_float(column)) {
        tbox_set_error("X'%s' is not a number of up to %d digits in %s floating point; check the "
                       "option ieee-floats, and that the layout fits the file",
                       hexadecimal, TBOX_DECIMAL_DIGITS,
                       column->usage == DFILE_IBM_FLOAT ? "IBM's" : "IEEE");
        return;
    }
    static const char *const kinds[] = {[DFILE_ZONED] = "zoned",
                                        [DFILE_EDITED] = "edited",
                                        [DFILE_PACKED_DECIMAL] = "packed",
                                        [DFILE_PACKED_DIGITS] = "packed",
                                        [DFILE_BINARY] = "binary"};
    tbox_set_error("X'%s' is not %s %s number of %zu digit%s; %s", hexadecimal,
                   column->is_signed ? "a signed" : "an unsigned", kinds[column->usage],
                   most_digits(column), tbox_plural(most_digits(column)),
                   likely_cause(fixed, column, bytes));
}

/* Gives the number the column's count of digits. False if it needs more. */
static bool take_text(tbox_slice_t value, size_t count, number_t *number)
{
    number->negative = value.data[0] == '-';
    number->count = count;
    memset(number->digits, '0', count);
    number->digits[count] = '\0';
    for (size_t at = value.size; at-- > 0;) {
        const char digit = value.data[at];
        if (digit < '0' || (count == 0 && digit == '0'))
            continue; /* the sign, the point, or the zero before a point */
        if (count == 0)
            return false;
        number->digits[--count] = digit;
    }
    return true;
}

static char overpunch(const dfile_fixed_t *fixed, unsigned digit, bool negative)
{
    if (is_ebcdic(fixed))
        return (char)((negative ? SIGN_MINUS : SIGN_PLUS) << 4 | digit);
    if (fixed->ibm_signs)
        return (negative ? ibm_negatives : ibm_positives)[digit];
    return (char)((negative ? 'p' : '0') + digit);
}

static void write_zoned(const dfile_fixed_t *fixed, const dfile_column_t *column,
                        const number_t *number, char *to)
{
    const size_t sign_at = column->sign_leads ? 0 : column->width - 1;
    const size_t first = column->sign_is_separate && column->sign_leads;
    const unsigned char zero = zero_of(fixed);
    for (size_t i = 0; i < number->count; i++)
        to[first + i] = (char)(zero | (number->digits[i] & 0xf));
    if (column->sign_is_separate)
        to[sign_at] = sign_of(fixed, number->negative);
    else if (column->is_signed)
        to[sign_at] = overpunch(fixed, to[sign_at] & 0xfU, number->negative);
}

static void write_packed(const dfile_column_t *column, const number_t *number, char *to)
{
    const char *digit = number->digits + number->count;
    unsigned low = !column->is_signed ? SIGN_NONE : number->negative ? SIGN_MINUS : SIGN_PLUS;
    if (column->usage == DFILE_PACKED_DIGITS)
        low = *--digit & 0xfU;
    for (size_t at = column->width; at-- > 0;) {
        const unsigned high = digit > number->digits ? *--digit & 0xfU : 0;
        to[at] = (char)(high << 4 | low);
        low = digit > number->digits ? *--digit & 0xfU : 0;
    }
}

static int write_binary(const dfile_column_t *column, const number_t *number, tbox_slice_t value,
                        char *to)
{
    __uint128_t magnitude = 0;
    for (size_t i = strspn(number->digits, "0"); i < number->count; i++)
        magnitude = magnitude * 10 + (number->digits[i] & 0xfU);
    if (magnitude >
        (column->is_signed ? top_bit(column) - !number->negative : 2 * top_bit(column) - 1))
        return tbox_fail("%s is too large: the field has %zu byte%s", tbox_show(value).text,
                         column->width, tbox_plural(column->width));
    store_bits(column, number->negative ? -magnitude : magnitude, to);
    return 0;
}

static int write_float(const dfile_column_t *column, tbox_slice_t value, char *to)
{
    tbox_decimal_t number, stored;
    const tbox_reading_t reading = tbox_decimal_parse(value, '.', &number);
    if (reading != TBOX_NUMBER)
        return tbox_decimal_refuse(value, reading);
    const uint64_t bits = dfile_float_write(column, number);
    if (!dfile_float_read(column, bits, &stored) || tbox_decimal_compare(number, stored) != 0)
        return tbox_fail("%s has more digits than floating point of %zu bytes keeps; round it "
                         "first, with the function round",
                         tbox_show(value).text, column->width);
    store_bits(column, bits, to);
    return 0;
}

/* Spaces would stop a program that computes with the field, or would read back as 0. */
static int write_empty(const dfile_column_t *column)
{
    if (column->usage <= DFILE_EDITED && !column->blank_is_zero)
        return 0;
    return tbox_fail("%s cannot be empty; give it a value, as with coalesce",
                     column->blank_is_zero           ? "a field in which spaces are 0"
                     : is_float(column)              ? "a floating-point field"
                     : column->usage == DFILE_BINARY ? "a binary field"
                                                     : "a packed field");
}

static int refuse_large(const dfile_column_t *column, tbox_slice_t value)
{
    const size_t digits = most_digits(column) + column->zeros;
    if (digits < column->places)
        return tbox_fail("%s is too large: the picture has no digit before decimal place %zu",
                         tbox_show(value).text, column->places - digits + 1);
    return tbox_fail("%s is too large: the picture has %zu digit%s before the point",
                     tbox_show(value).text, digits - column->places,
                     tbox_plural(digits - column->places));
}

int dfile_cobol_number_write(const dfile_fixed_t *fixed, const dfile_column_t *column,
                             tbox_slice_t value, char *to)
{
    if (value.size == 0)
        return write_empty(column);
    if (is_float(column))
        return write_float(column, value, to);
    tbox_slice_t stored = value;
    for (size_t i = 0; i < column->zeros && !tbox_slice_equal(value, tbox_slice_of("0")); i++)
        if (stored.data[--stored.size] != '0')
            return tbox_fail("%s does not end in the picture's %u implied zero%s; round it first, "
                             "with the function round",
                             tbox_show(value).text, column->zeros, tbox_plural(column->zeros));
    number_t number;
    if (!take_text(stored, most_digits(column), &number))
        return refuse_large(column, value);
    if (number.negative && !column->is_signed)
        return tbox_fail("%s is negative, and the picture has no %s", tbox_show(value).text,
                         column->usage == DFILE_EDITED ? "sign" : "S");

    if (column->usage == DFILE_BINARY)
        return write_binary(column, &number, value, to);
    if (column->usage == DFILE_ZONED)
        write_zoned(fixed, column, &number, to);
    else if (column->usage != DFILE_EDITED)
        write_packed(column, &number, to);
    else if (!column->blank_is_zero || strspn(number.digits, "0") < number.count)
        dfile_edited_write(fixed->charset, column, &number, to);
    return 0;
}
