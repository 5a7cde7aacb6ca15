/* Printing an exact quotient by a printf format, with no floating point.
 *
 * Long division gives the quotient's decimal digits, only as far as they are needed. One digit more
 * than is printed decides the rounding, which is half away from zero. For 200 / 3 by %.2f:
 *
 *     expand     0.66 times 10^2, remainder 2
 *     round_to   four digits are wanted, so division goes on to 0.66666, and that becomes 0.6667
 *     printed    66.67 */
#include "tbox/style.h"

#include <assert.h>

enum {
    MOST_DIGITS = TBOX_DECIMAL_TEXT_SIZE + TBOX_MOST_PRECISION,
    LONGEST_NUMBER = 2 * MOST_DIGITS, /* with the zeros after the point of a very small one */
};

/* The number 0.DIGITS times 10^exponent. The first digit is not 0, and zero has none. */
typedef struct {
    char digits[MOST_DIGITS];
    int count, exponent;
    uint64_t remainder, divisor; /* of the long division that gives further digits */
} expansion_t;

/* The first % that is not half of a %%, or the end. */
static const char *find_conversion(const char *text)
{
    while (*text != '\0' && (*text != '%' || text[1] == '%'))
        text += *text == '%' ? 2 : 1;
    return text;
}

static const char *read_flags(const char *at, tbox_style_t *style)
{
    for (; *at != '\0' && strchr("-+ 0#'", *at) != NULL; at++) {
        style->left |= *at == '-';
        style->zero_padded |= *at == '0';
        style->alternate |= *at == '#';
        if (*at == '+' || (*at == ' ' && style->plus == '\0'))
            style->plus = *at;
    }
    return at;
}

static size_t take_count(const char **at)
{
    size_t count = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        count = tbox_min(count * 10 + (size_t)(**at - '0'), TBOX_MOST_WIDTH + 1);
    return count;
}

int tbox_style_parse(const char *format, tbox_style_t *style)
{
    static const char conversions[] = "fegFEG";
    const char *at = find_conversion(format), *conversion = NULL;
    *style = (tbox_style_t){.precision = 6, .before = {format, (size_t)(at - format)}};
    if (*at == '%') {
        at = read_flags(at + 1, style);
        style->width = take_count(&at);
        if (*at == '.') {
            at++;
            style->precision = (int)take_count(&at);
        }
        at += *at == 'l' || *at == 'L';
        conversion = *at != '\0' ? strchr(conversions, *at) : NULL;
    }
    if (conversion == NULL || *find_conversion(at + 1) != '\0')
        return tbox_fail("the format %s must have one conversion, %%f, %%e or %%g, as in %%.2f",
                         tbox_show(tbox_slice_of(format)).text);
    if (style->width > TBOX_MOST_WIDTH || style->precision > TBOX_MOST_PRECISION)
        return tbox_fail("the format %s is past the limits: a width of %d, a precision of %d",
                         tbox_show(tbox_slice_of(format)).text, TBOX_MOST_WIDTH,
                         TBOX_MOST_PRECISION);
    style->notation = (tbox_notation_t)((conversion - conversions) % 3);
    style->upper_case = conversion - conversions >= 3;
    style->after = tbox_slice_of(at + 1);
    return 0;
}

/* One step of the long division. */
static void divide_on(expansion_t *number)
{
    assert(number->remainder < number->divisor && number->count < MOST_DIGITS);
    number->remainder *= 10;
    char digit = (char)('0' + number->remainder / number->divisor);
    number->remainder %= number->divisor;
    if (number->count > 0 || digit != '0')
        number->digits[number->count++] = digit;
    else
        number->exponent--;
}

static void expand(expansion_t *number, tbox_decimal_t dividend, uint64_t divisor)
{
    number->count = 0;
    number->remainder = 0;
    number->divisor = divisor;
    if (divisor > 1) {
        __int128_t remainder = dividend.units % divisor;
        number->remainder = (uint64_t)(remainder < 0 ? -remainder : remainder);
        dividend.units /= divisor;
    }
    if (dividend.units != 0) {
        char whole[TBOX_DECIMAL_TEXT_SIZE], *end = whole + sizeof whole;
        const char *first = tbox_spell_magnitude(dividend.units, end);
        number->count = (int)(end - first);
        memcpy(number->digits, first, (size_t)number->count);
    }
    number->exponent = number->count - dividend.scale;
    while (number->count == 0 && number->remainder != 0)
        divide_on(number);
}

/* Keeps that many digits at most, and no trailing zero. */
static void round_to(expansion_t *number, int count)
{
    while (number->count <= count && number->remainder != 0)
        divide_on(number);
    if (number->count > count) {
        bool carry = count >= 0 && number->digits[count] >= '5';
        number->count = count > 0 ? count : 0;
        while (carry && number->count > 0 && number->digits[number->count - 1] == '9')
            number->count--;
        if (carry && number->count == 0) {
            number->digits[number->count++] = '0';
            number->exponent++;
        }
        if (carry)
            number->digits[number->count - 1]++;
    }
    while (number->count > 0 && number->digits[number->count - 1] == '0')
        number->count--;
    if (number->count == 0)
        number->exponent = 1;
}

/* Writes the digits from `first` up to `end`, with zeros where the number has none. */
static char *put_digits(char *to, const expansion_t *number, int first, int end)
{
    for (int i = first; i < end; i++)
        *to++ = (char)(i >= 0 && i < number->count ? number->digits[i] : '0');
    return to;
}

static char *put_magnitude(char *to, const tbox_style_t *style, expansion_t *number, char point)
{
    int decimals = style->precision;
    bool scientific = style->notation == TBOX_SCIENTIFIC;
    if (style->notation == TBOX_FIXED || scientific) {
        round_to(number, decimals + (scientific ? 1 : number->exponent));
    } else {
        int significant = style->precision > 0 ? style->precision : 1;
        round_to(number, significant);
        scientific = style->notation == TBOX_GENERAL &&
                     (number->exponent < -3 || number->exponent > significant);
        decimals =
            (style->alternate ? significant : number->count) - (scientific ? 1 : number->exponent);
    }

    int whole = scientific ? 1 : number->exponent;
    to = whole > 0 ? put_digits(to, number, 0, whole) : put_digits(to, number, -1, 0);
    if (decimals > 0 || style->alternate)
        *to++ = tbox_decimal_mark(point);
    to = put_digits(to, number, whole, whole + decimals);
    if (scientific) {
        int power = abs(number->exponent - 1); /* it is always below 100 */
        *to++ = style->upper_case ? 'E' : 'e';
        *to++ = number->exponent < 1 ? '-' : '+';
        *to++ = (char)('0' + power / 10);
        *to++ = (char)('0' + power % 10);
    }
    return to;
}

static char *put_literal(char *to, tbox_slice_t text)
{
    for (size_t i = 0; i < text.size; i += text.data[i] == '%' ? 2 : 1)
        *to++ = text.data[i];
    return to;
}

static char *put_padding(char *to, char filler, size_t count)
{
    while (count-- > 0)
        *to++ = filler;
    return to;
}

int tbox_style_print(const tbox_style_t *style, tbox_decimal_t number, uint64_t divisor, char point,
                     tbox_buffer_t *text)
{
    expansion_t expansion;
    expand(&expansion, number, divisor);
    char magnitude[LONGEST_NUMBER];
    size_t size = (size_t)(put_magnitude(magnitude, style, &expansion, point) - magnitude);
    char sign = (char)(number.units < 0 && expansion.count > 0 ? '-' : style->plus);
    size_t padding = style->width - tbox_min(style->width, size + (sign != '\0'));
    if (tbox_buffer_reserve(text, style->before.size + padding + 1 + size + style->after.size) < 0)
        return -1;

    char *to = put_literal(text->data + text->size, style->before);
    to = put_padding(to, ' ', !style->left && !style->zero_padded ? padding : 0);
    to = put_padding(to, sign, sign != '\0');
    to = put_padding(to, '0', !style->left && style->zero_padded ? padding : 0);
    memcpy(to, magnitude, size);
    to = put_padding(to + size, ' ', style->left ? padding : 0);
    text->size = (size_t)(put_literal(to, style->after) - text->data);
    return 0;
}
