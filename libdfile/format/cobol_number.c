/* This is -123.4 under PIC S999V9, in hexadecimal:
 *
 *     zoned, EBCDIC    F1 F2 F3 D4      The last zone is the sign: C is plus, D minus, F none.
 *     zoned, ASCII     31 32 33 74      GnuCOBOL and Micro Focus write p to y for -0 to -9.
 *                      31 32 33 4D      EBCDIC converted as text has } and J to R; { and A to I.
 *     separate sign    31 32 33 34 2D
 *     packed           01 23 4D         The last half byte is the sign.
 *     binary           FB 2E
 *
 * Numbers pass between these forms and text as strings of digits, with no arithmetic but for the
 * binary ones. */
#include "cobol_number.h"

#include <stdio.h>

#include "charset.h"
#include "tbox/decimal.h"

enum { MOST_DIGITS = TBOX_DECIMAL_DIGITS + 1, MOST_BYTES_SHOWN = 40 };
enum { SIGN_PLUS = 0xc, SIGN_MINUS = 0xd, SIGN_NONE = 0xf, SIGN_OTHER_MINUS = 0xb };

typedef struct {
    char digits[MOST_DIGITS + TBOX_PADDING];
    size_t count;
    bool negative;
} number_t;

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

/* The digit that an overpunched byte stands for, or a value above 9. */
static unsigned read_overpunch(const dfile_fixed_t *fixed, unsigned char byte, bool *negative)
{
    if (is_ebcdic(fixed)) {
        *negative = byte >> 4 == SIGN_MINUS;
        return *negative || byte >> 4 == SIGN_PLUS || byte >> 4 == SIGN_NONE ? byte & 0xfU : 0xfU;
    }
    *negative = (byte >= 'J' && byte <= 'R') || (byte >= 'p' && byte <= '}' && byte != '{');
    if (byte == '{' || byte == '}')
        return 0;
    if (byte >= 'A' && byte <= 'R')
        return (byte - 'A') % 9U + 1;
    return byte - (unsigned)(*negative ? 'p' : '0');
}

/* These three return the offset of the first wrong byte, or else the column's width. */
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
            at == overpunch_at ? read_overpunch(fixed, byte, &number->negative) : byte - zero;
        if (digit > 9)
            return at;
        number->digits[at - first] = (char)('0' + digit);
    }
    number->count = column->digits;
    return column->width;
}

static size_t read_packed(const dfile_column_t *column, const char *bytes, number_t *number)
{
    const size_t last = column->width - 1;
    for (size_t at = 0; at <= last; at++) {
        const unsigned high = (unsigned char)bytes[at] >> 4, low = bytes[at] & 0xfU;
        if (high > 9 || (low > 9) != (at == last))
            return at;
        number->digits[2 * at] = (char)('0' + high);
        number->digits[2 * at + 1] = (char)('0' + low);
    }
    const unsigned sign = bytes[last] & 0xfU;
    number->negative = sign == SIGN_MINUS || sign == SIGN_OTHER_MINUS;
    number->count = 2 * last + 1;
    if (number->count > column->digits && number->digits[0] != '0')
        return 0;
    return number->negative && !column->is_signed ? last : column->width;
}

static size_t read_binary(const dfile_column_t *column, const char *bytes, number_t *number)
{
    enum { WORD_DIGITS = 20 };
    number->negative = column->is_signed && (bytes[0] & 0x80) != 0;
    uint64_t word = number->negative ? UINT64_MAX : 0;
    for (size_t at = 0; at < column->width; at++)
        word = word << 8 | (unsigned char)bytes[at];
    memset(number->digits, '0', WORD_DIGITS);
    tbox_spell_magnitude(number->negative ? -word : word, number->digits + WORD_DIGITS);
    number->count = WORD_DIGITS;
    return column->width;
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

char *dfile_cobol_number_read(const dfile_fixed_t *fixed, const dfile_column_t *column,
                              const char *bytes, char *to, size_t *fault)
{
    number_t number;
    number.negative = false;
    number.count = 0;
    *fault = column->usage == DFILE_ZONED            ? read_zoned(fixed, column, bytes, &number)
             : column->usage == DFILE_PACKED_DECIMAL ? read_packed(column, bytes, &number)
                                                     : read_binary(column, bytes, &number);
    if (*fault == column->width)
        return put_text(to, &number, column->places);
    return is_all(bytes, column->width, dfile_charset_space(fixed->charset)) ? to : NULL;
}

static const char *likely_cause(const dfile_fixed_t *fixed, const dfile_column_t *column,
                                const char *bytes)
{
    const unsigned zone = (unsigned char)bytes[column->width / 2] >> 4;
    if (column->usage == DFILE_ZONED && !is_ebcdic(fixed) && zone >= SIGN_PLUS && zone != 0xe)
        return "if the file is in EBCDIC, give the option encoding=IBM037";
    if (column->usage == DFILE_ZONED && is_ebcdic(fixed) && zone == '0' >> 4)
        return "if the file is in ASCII, give no encoding";
    return "check that the layout and the option record= fit the file";
}

void dfile_cobol_number_explain(const dfile_fixed_t *fixed, const dfile_column_t *column,
                                const char *bytes)
{
    char hexadecimal[2 * MOST_BYTES_SHOWN + 1] = "";
    for (size_t at = 0; at < tbox_min(column->width, MOST_BYTES_SHOWN); at++)
        snprintf(hexadecimal + 2 * at, sizeof "FF", "%02X", (unsigned char)bytes[at]);
    tbox_set_error("X'%s' is not %s %s number of %u digit%s; %s", hexadecimal,
                   column->is_signed ? "a signed" : "an unsigned",
                   column->usage == DFILE_ZONED ? "zoned" : "packed", column->digits,
                   tbox_plural(column->digits), likely_cause(fixed, column, bytes));
}

/* Gives the number the column's count of digits. False if it needs more. */
static bool take_text(tbox_slice_t value, size_t count, number_t *number)
{
    number->negative = value.data[0] == '-';
    number->count = count;
    memset(number->digits, '0', MOST_DIGITS);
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
    for (size_t at = column->width; at-- > 0;) {
        const unsigned high = digit > number->digits ? *--digit & 0xfU : 0;
        to[at] = (char)(high << 4 | low);
        low = digit > number->digits ? *--digit & 0xfU : 0;
    }
}

static void write_binary(const dfile_column_t *column, const number_t *number, char *to)
{
    uint64_t word = 0;
    for (size_t i = 0; i < number->count; i++)
        word = word * 10 + (number->digits[i] & 0xfU);
    if (number->negative)
        word = -word;
    for (size_t at = column->width; at-- > 0; word >>= 8)
        to[at] = (char)(word & 0xff);
}

int dfile_cobol_number_write(const dfile_fixed_t *fixed, const dfile_column_t *column,
                             tbox_slice_t value, char *to)
{
    number_t number;
    if (value.size == 0 && column->usage == DFILE_BINARY)
        return tbox_fail("a binary field cannot be empty; give it a value, as with coalesce");
    if (value.size == 0)
        return 0;
    if (!take_text(value, column->digits, &number))
        return tbox_fail("%s is too large: the picture has %d digit%s before the point",
                         tbox_show(value).text, column->digits - column->places,
                         tbox_plural((uint64_t)(column->digits - column->places)));
    if (number.negative && !column->is_signed)
        return tbox_fail("%s is negative, and the picture has no S", tbox_show(value).text);

    if (column->usage == DFILE_ZONED)
        write_zoned(fixed, column, &number, to);
    else if (column->usage == DFILE_PACKED_DECIMAL)
        write_packed(column, &number, to);
    else
        write_binary(column, &number, to);
    return 0;
}
