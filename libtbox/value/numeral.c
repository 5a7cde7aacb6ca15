/* Numbers as people write them. The currency sign, the sign and the parentheses are taken off
 * either end, each once at most, and then the separators between groups of digits:
 *
 *     "($ 1,234.50)"  ->  "$ 1,234.50"  ->  "1,234.50"  ->  "1234.50"
 *
 * What is left is plain, and tbox_decimal_parse reads it. */
#include "tbox/value.h"

/* No longer text has few enough digits, but for leading zeros. */
enum { LONGEST_FORMATTED = 128, GROUP = 3 };

/* Spreadsheets also write no-break spaces, wide and narrow. */
static const char *const SPACES[] = {" ", "\t", "\xc2\xa0", "\xe2\x80\xaf", NULL};
static const char *const MINUSES[] = {"-", "−", NULL};
static const char *const PLUSES[] = {"+", NULL};
static const char *const CURRENCIES[] = {"$", "€", "£", "¥", "₹", "₩", "₽",
                                         "₺", "₪", "₫", "₴", "₦", "₱", NULL};
static const char *const SEPARATORS[] = {",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", NULL};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static size_t count_digits(tbox_slice_t text)
{
    size_t count = 0;
    while (count < text.size && is_digit(text.data[count]))
        count++;
    return count;
}

static bool take_prefix(tbox_slice_t *text, const char *prefix)
{
    if (text->size == 0 || text->data[0] != prefix[0] || !tbox_slice_starts(*text, prefix))
        return false;
    *text = tbox_slice_from(*text, strlen(prefix));
    return true;
}

static bool take_suffix(tbox_slice_t *text, const char *suffix)
{
    if (text->size == 0 || is_digit(text->data[text->size - 1]))
        return false;
    const size_t size = strlen(suffix);
    if (text->size < size || memcmp(text->data + text->size - size, suffix, size) != 0)
        return false;
    text->size -= size;
    return true;
}

/* Returns which symbol it took, from 1; or 0. */
static uint8_t take_from_either_end(tbox_slice_t *text, const char *const symbols[])
{
    for (uint8_t i = 0; symbols[i] != NULL; i++)
        if (take_prefix(text, symbols[i]) || take_suffix(text, symbols[i]))
            return i + 1;
    return 0;
}

static bool take_parentheses(tbox_slice_t *text)
{
    if (text->size < 2 || text->data[0] != '(' || text->data[text->size - 1] != ')')
        return false;
    *text = (tbox_slice_t){text->data + 1, text->size - 2};
    return true;
}

/* Returns the sign, or 0 if there was none. */
static char take_symbols(tbox_slice_t *text, tbox_numeral_t *numeral)
{
    char sign = 0;
    while (text->size > 0 && !(is_digit(text->data[0]) && is_digit(text->data[text->size - 1]))) {
        if (numeral->currency == 0 && (numeral->currency = take_from_either_end(text, CURRENCIES)))
            continue;
        if (sign == 0 && (take_parentheses(text) || take_from_either_end(text, MINUSES)))
            sign = '-';
        else if (sign == 0 && take_from_either_end(text, PLUSES))
            sign = '+';
        else if (!take_from_either_end(text, SPACES))
            break;
    }
    return sign;
}

/* Whether the text starts with the one to three digits that come before a first separator. */
static bool may_lead_groups(tbox_slice_t text, size_t digits)
{
    return digits >= 1 && digits <= GROUP && text.data[0] != '0';
}

/* Notes what digits with at most one mark among them show. They may have an exponent. */
static void describe_ungrouped(tbox_slice_t text, tbox_numeral_t *numeral)
{
    const size_t whole = count_digits(text);
    tbox_slice_t rest = tbox_slice_from(text, whole);
    numeral->is_label |= whole > 1 && text.data[0] == '0';
    if (rest.size == 0)
        return;
    if (rest.data[0] != '.' && rest.data[0] != ',') {
        numeral->is_code = is_digit(rest.data[1]);
        return;
    }
    numeral->point = rest.data[0];
    rest = tbox_slice_from(rest, 1);
    const size_t places = count_digits(rest);
    numeral->is_ambiguous = places == GROUP && rest.size == GROUP && may_lead_groups(text, whole);
    if (places > 0 && !numeral->is_ambiguous)
        numeral->mark = numeral->point;
}

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

/* The mark that a number with no groups would have. */
static char only_mark(tbox_slice_t text)
{
    return memchr(text.data, ',', text.size) != NULL ? ',' : '.';
}

static char *move_digits(char *to, tbox_slice_t *text)
{
    const size_t count = count_digits(*text);
    memcpy(to, text->data, count);
    *text = tbox_slice_from(*text, count);
    return to + count;
}

static tbox_reading_t read_groups(tbox_slice_t text, tbox_numeral_t *numeral)
{
    char plain[LONGEST_FORMATTED];
    if (text.size >= sizeof plain || !may_lead_groups(text, count_digits(text)))
        return TBOX_NOT_A_NUMBER;
    char *to = move_digits(plain, &text);
    const char *const *separator = SEPARATORS;
    while (*separator != NULL && !tbox_slice_starts(text, *separator))
        separator++;
    if (*separator == NULL)
        return TBOX_NOT_A_NUMBER;
    while (take_prefix(&text, *separator)) {
        if (count_digits(text) != GROUP)
            return TBOX_NOT_A_NUMBER;
        to = move_digits(to, &text);
    }
    if (take_prefix(&text, ".") || take_prefix(&text, ",")) {
        numeral->mark = numeral->point = text.data[-1];
        *to++ = '.';
        to = move_digits(to, &text);
    } else if (**separator == '.' || **separator == ',') {
        numeral->mark = other_mark(**separator);
    }
    if (text.size > 0)
        return TBOX_NOT_A_NUMBER;
    return tbox_decimal_parse((tbox_slice_t){plain, (size_t)(to - plain)}, '.', &numeral->number);
}

/* A second sign, and an exponent, have no place among symbols. */
static tbox_reading_t read_among_symbols(tbox_slice_t text, tbox_numeral_t *numeral)
{
    const char sign = take_symbols(&text, numeral);
    size_t marks = 0, others = 0;
    for (size_t i = 0; i < text.size; i++) {
        const bool is_mark = text.data[i] == '.' || text.data[i] == ',';
        marks += is_mark;
        others += !is_mark && !is_digit(text.data[i]);
    }
    if (text.size == 0)
        return TBOX_NOT_A_NUMBER;
    const bool has_groups = marks > 1 || others > 0;
    const tbox_reading_t reading =
        has_groups ? read_groups(text, numeral)
                   : tbox_decimal_parse(text, only_mark(text), &numeral->number);
    if (reading != TBOX_NUMBER)
        return reading;
    if (!has_groups)
        describe_ungrouped(text, numeral);
    numeral->is_formatted = true;
    numeral->is_label |= sign == '+' || numeral->currency != 0;
    if (sign == '-')
        numeral->number.units = -numeral->number.units;
    return TBOX_NUMBER;
}

tbox_reading_t tbox_read_numeral(tbox_slice_t text, tbox_numeral_t *numeral)
{
    *numeral = (tbox_numeral_t){0};
    text = tbox_slice_trim(text);
    const tbox_reading_t reading = tbox_decimal_parse(text, only_mark(text), &numeral->number);
    if (reading == TBOX_NOT_A_NUMBER)
        return read_among_symbols(text, numeral);
    if (reading != TBOX_NO_NUMBER) {
        numeral->is_label = text.data[0] == '+';
        describe_ungrouped(tbox_slice_from(text, text.data[0] == '+' || text.data[0] == '-'),
                           numeral);
    }
    return reading;
}

bool tbox_read_grouped(tbox_slice_t text, char mark, uint64_t *units, int *scale)
{
    enum { LONGEST = sizeof "999,999,999,999.9999" - 1, STRIDE = GROUP + 1 };
    const char separator = other_mark(mark);
    const uint64_t word = tbox_load_word(text.data) ^ tbox_repeat_byte('0');
    const size_t leading = (size_t)__builtin_ctzll(tbox_non_digits(word) | 1ULL << 63) / 8;
    if (!may_lead_groups(text, leading) || text.size < leading + STRIDE || text.size > LONGEST ||
        text.data[leading] != separator)
        return false;
    uint64_t thousands = tbox_join_digits(word << (64 - 8 * leading));
    text = tbox_slice_from(text, leading + 1);
    for (; text.size >= GROUP + STRIDE && text.data[GROUP] == separator;
         text = tbox_slice_from(text, STRIDE)) {
        const uint64_t group = (tbox_load_word(text.data) ^ tbox_repeat_byte('0'))
                               << (64 - 8 * GROUP);
        if (tbox_non_digits(group) != 0)
            return false;
        thousands = thousands * 1000 + tbox_join_digits(group);
    }
    if (!tbox_decimal_parse_short(text, mark, units, scale) ||
        text.size != (*scale > 0 ? STRIDE + (size_t)*scale : GROUP) ||
        (*scale == 0 && text.data[GROUP - 1] == mark))
        return false;
    *units += thousands * tbox_word_powers[GROUP + *scale];
    return true;
}
