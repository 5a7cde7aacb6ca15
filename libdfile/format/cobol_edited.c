/* Numbers under edited pictures. The symbols have one for each byte:
 *
 *     $$,$$9.99CR    "  $123.40CR"     A sign or a $ that is repeated floats to the first digit.
 *     -ZZ9.9         "-123.4"          Z gives a space for a leading zero, and * a star.
 *     99B99          "12 34"           B, 0 and the comma are inserted.
 *
 * Other programs' files seldom keep to the places of the picture, so reading asks only that the
 * number is plain to see, and fits. */
#include "cobol_digits.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool has(const dfile_column_t *column, char symbol)
{
    return strchr(column->symbols, symbol) != NULL;
}

/* The byte as ASCII, or else as something that no number holds. */
static char character_at(const dfile_charset_t *charset, const char *bytes, size_t at)
{
    const char c = (char)(charset != NULL ? charset->ascii[(unsigned char)bytes[at]] : bytes[at]);
    return (char)(c == '\0' ? ' ' : c);
}

typedef struct {
    char digits[DFILE_LONGEST_EDITED];
    size_t count, whole; /* `whole` is SIZE_MAX until the point */
    bool has_sign, negative;
    bool has_ended; /* something other than a digit has followed one */
} scan_t;

/* Returns whether the character may stand there. */
static bool scan_character(scan_t *scan, const dfile_column_t *column, char c, char symbol)
{
    const char grouping = column->point == '.' ? ',' : '.';
    if ((c == '0' && symbol == '0') || (c == ' ' && symbol == 'B'))
        return true;
    if (is_digit(c)) {
        scan->digits[scan->count++] = c;
        return !scan->has_ended;
    }
    if (c == grouping)
        return c == symbol;
    if (c == column->point) {
        const bool is_first = scan->whole == SIZE_MAX;
        scan->whole = scan->count;
        return is_first;
    }
    scan->has_ended = scan->count > 0;
    if (c == ' ' || ((c == '*' || c == '$') && has(column, c)))
        return true;
    if (c == symbol && (c == 'R' || c == 'b'))
        return scan->negative;
    const bool is_minus = c == '-' || (c == symbol && (c == 'C' || c == 'D'));
    if (scan->has_sign || (c != '+' && !is_minus))
        return false;
    scan->has_sign = true;
    scan->negative = is_minus;
    return column->is_signed || !is_minus;
}

/* The B of DB is the symbol b, to tell it from an inserted space. */
size_t dfile_edited_read(const dfile_charset_t *charset, const dfile_column_t *column,
                         const char *bytes, dfile_cobol_digits_t *number)
{
    scan_t scan = {.whole = SIZE_MAX};
    bool is_blank = true;
    for (size_t at = 0; at < column->width; at++) {
        const char c = character_at(charset, bytes, at), symbol = column->symbols[at];
        is_blank &= c == ' ';
        if (!scan_character(&scan, column, (char)(c == 'B' && symbol == 'b' ? 'b' : c), symbol))
            return at;
    }
    if (scan.count == 0 && (scan.has_sign || (!is_blank && !has(column, '*'))))
        return 0;
    if (is_blank && !column->blank_is_zero)
        return column->width;

    /* With no point in the picture, the digits are the picture's own. */
    if (scan.whole == SIZE_MAX && has(column, column->point) && column->places > 0 &&
        scan.count > 0)
        return (size_t)(strchr(column->symbols, column->point) - column->symbols);
    const size_t places = scan.whole != SIZE_MAX ? scan.count - scan.whole : column->places;
    if (places > column->places || (scan.whole != SIZE_MAX && column->zeros > 0))
        return column->width - 1;
    size_t first = 0;
    while (first < scan.count && scan.digits[first] == '0')
        first++;
    const size_t shown = scan.count - first, needed = shown + column->places - places;
    if (shown > 0 && needed > column->digits)
        return 0;
    memset(number->digits, '0', number->count = column->digits);
    if (shown > 0)
        memcpy(number->digits + number->count - needed, scan.digits + first, shown);
    number->negative = scan.negative;
    return column->width;
}

/* The symbol that floats, or NUL. */
static char floating_symbol(const dfile_column_t *column)
{
    for (const char *symbol = "+-$"; *symbol != '\0'; symbol++)
        if (strchr(column->symbols, *symbol) != strrchr(column->symbols, *symbol))
            return *symbol;
    return '\0';
}

/* What a symbol that is no digit shows. */
static char inserted(char symbol, bool negative)
{
    switch (symbol) {
    case '+':
        return negative ? '-' : '+';
    case '-':
    case 'C':
    case 'R':
    case 'D':
        return (char)(negative ? symbol : ' ');
    case 'b':
        return negative ? 'B' : ' ';
    default:
        return (char)(symbol == 'B' ? ' ' : symbol);
    }
}

static void edit(const dfile_column_t *column, const dfile_cobol_digits_t *number, char *to)
{
    const char floating = floating_symbol(column), fill = has(column, '*') ? '*' : ' ';
    const size_t whole = number->count - tbox_min(column->places, number->count);
    enum { BEFORE, SUPPRESSING, SHOWING } state = BEFORE;
    size_t next = 0;
    for (size_t at = 0; at < column->width; at++) {
        const char symbol = column->symbols[at];
        const bool is_place =
            strchr("9Z*", symbol) != NULL || (symbol == floating && state != BEFORE);
        if (state != SHOWING && (symbol == '9' || symbol == column->point ||
                                 (is_place && (next >= whole || number->digits[next] != '0')))) {
            if (floating != '\0' && state == SUPPRESSING)
                to[at - 1] = inserted(floating, number->negative);
            state = SHOWING;
        } else if (state == BEFORE && (is_place || symbol == floating)) {
            state = SUPPRESSING;
        }
        if (state == SUPPRESSING)
            to[at] = fill;
        else
            to[at] = (char)(is_place ? number->digits[next] : inserted(symbol, number->negative));
        next += is_place;
    }
}

void dfile_edited_write(const dfile_charset_t *charset, const dfile_column_t *column,
                        const dfile_cobol_digits_t *number, char *to)
{
    edit(column, number, to);
    if (!has(column, '9') && strspn(number->digits, "0") >= number->count)
        for (size_t at = 0; at < column->width; at++) /* such a picture has a star */
            to[at] = (char)(column->symbols[at] == column->point ? column->point : '*');
    for (size_t at = 0; charset != NULL && at < column->width; at++)
        to[at] = (char)charset->encoded[(unsigned char)to[at]];
}
