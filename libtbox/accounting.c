/* Numbers as accountants write them. The currency symbol, sign and parentheses are taken off
 * either end, each once at most, and then the separators between groups of digits:
 *
 *     "($ 1,234.50)"  ->  "$ 1,234.50"  ->  "1,234.50"  ->  "-1234.50" */
#include "accounting.h"

typedef struct {
    tbox_slice_t text;
    bool has_currency, has_sign, negative;
} amount_t;

/* Spreadsheets also write no-break spaces, wide and narrow. */
static const char *const SPACES[] = {" ", "\t", "\xc2\xa0", "\xe2\x80\xaf", NULL};
static const char *const MINUSES[] = {"-", "−", NULL};
static const char *const PLUSES[] = {"+", NULL};
static const char *const CURRENCIES[] = {"$", "€", "£", "¥", "₹", "₩", "₽",
                                         "₺", "₪", "₫", "₴", "₦", "₱", NULL};

static bool take_prefix(tbox_slice_t *text, const char *prefix)
{
    if (!tbox_slice_starts(*text, prefix))
        return false;
    *text = tbox_slice_from(*text, strlen(prefix));
    return true;
}

static bool take_suffix(tbox_slice_t *text, const char *suffix)
{
    size_t size = strlen(suffix);
    if (text->size < size || memcmp(text->data + text->size - size, suffix, size) != 0)
        return false;
    text->size -= size;
    return true;
}

static bool take_from_either_end(tbox_slice_t *text, const char *const symbols[])
{
    for (; *symbols != NULL; symbols++)
        if (take_prefix(text, *symbols) || take_suffix(text, *symbols))
            return true;
    return false;
}

static bool take_parentheses(tbox_slice_t *text)
{
    if (text->size < 2 || text->data[0] != '(' || text->data[text->size - 1] != ')')
        return false;
    *text = (tbox_slice_t){text->data + 1, text->size - 2};
    return true;
}

/* False once nothing more can be taken. */
static bool take_symbol(amount_t *amount)
{
    tbox_slice_t *text = &amount->text;
    if (take_from_either_end(text, SPACES))
        return true;
    if (!amount->has_currency && take_from_either_end(text, CURRENCIES))
        return amount->has_currency = true;
    if (amount->has_sign)
        return false;
    amount->negative = take_parentheses(text) || take_from_either_end(text, MINUSES);
    return amount->has_sign = amount->negative || take_from_either_end(text, PLUSES);
}

static size_t count_digits(tbox_slice_t text)
{
    size_t count = 0;
    while (count < text.size && text.data[count] >= '0' && text.data[count] <= '9')
        count++;
    return count;
}

/* The separator of groups that the text starts with, or NULL. */
static const char *group_separator(tbox_slice_t text, char mark)
{
    const char *const separators[] = {
        mark == '.' ? "," : ".", "'", " ", "\xc2\xa0", "\xe2\x80\xaf",
    };
    for (size_t i = 0; i < TBOX_COUNT(separators); i++)
        if (tbox_slice_starts(text, separators[i]))
            return separators[i];
    return NULL;
}

static char *move_digits(char *to, tbox_slice_t *text)
{
    size_t count = count_digits(*text);
    memcpy(to, text->data, count);
    *text = tbox_slice_from(*text, count);
    return to + count;
}

size_t tbox_accounting_plain(tbox_slice_t text, char mark, char plain[TBOX_ACCOUNTING_SIZE])
{
    amount_t amount = {.text = text};
    while (take_symbol(&amount))
        continue;
    text = amount.text;
    if (text.size == 0 || text.size >= TBOX_ACCOUNTING_SIZE)
        return 0;

    char *to = plain;
    if (amount.negative)
        *to++ = '-';
    size_t leading = count_digits(text);
    bool may_group = leading >= 1 && leading <= 3 && text.data[0] != '0';
    to = move_digits(to, &text);
    const char *separator = may_group ? group_separator(text, mark) : NULL;
    while (separator != NULL && take_prefix(&text, separator)) {
        if (count_digits(text) != 3)
            return 0;
        to = move_digits(to, &text);
    }
    if (text.size > 0 && text.data[0] == mark) {
        *to++ = mark;
        text = tbox_slice_from(text, 1);
        to = move_digits(to, &text);
    }
    return text.size == 0 ? (size_t)(to - plain) : 0;
}
