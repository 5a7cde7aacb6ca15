/* The spellings of numbers and times: all that a text can say by itself.
 *
 * Some cannot be read alone. Is 1,200 a little over one, or over a thousand? Which month is
 * 03/04/2026 in? The calls here only report the doubt. dfile/value.h settles it, from the rest of
 * the field, and is what code that has a field should call. */
#ifndef TBOX_VALUE_H
#define TBOX_VALUE_H

#include "tbox/calendar.h"
#include "tbox/decimal.h"

/* A number, and what its spelling shows. */
typedef struct {
    tbox_decimal_t number;
    char point;        /* the decimal mark in it, or 0 */
    char mark;         /* the decimal mark that it proves: '.' for both 0.5 and 1,000,000; or 0 */
    bool is_ambiguous; /* as 1,200 is: if `point` only groups thousands, the scale should be 0 */
    bool is_formatted; /* it has groups, a currency sign, parentheses, or a sign at its end */
    bool is_code;      /* as 0001E1 is: it has an exponent with no sign, and no point */
    bool is_label;     /* it has a +, a currency sign, or a 0 before its first digit, as 007 has */
    uint8_t currency;  /* a different number for each sign, or 0 */
} tbox_numeral_t;

/* Reads 12.5 and 1.25e1; 12,5; 1,234.50, 1.234,50, 1 234,50 and 1'234.50; $12 and 12 €; and (12.50)
 * and 12.50-, which are negative. */
tbox_reading_t tbox_read_numeral(tbox_slice_t text, tbox_numeral_t *numeral);

/* The quick way for padded text with groups: nothing else but digits, at most 18 of them, and the
 * decimal mark, with at most four places. The other of '.' and ',' parts the groups. */
bool tbox_read_grouped(tbox_slice_t text, char mark, uint64_t *units, int *scale);

typedef enum {
    TBOX_NOT_A_TIME,
    TBOX_ISO_TIME,     /* as tbox_time_parse reads it, so perhaps digits alone */
    TBOX_CLEAR_TIME,   /* 2026/02/10, 15-Jan-2026, Jan 15, 2026; or 03/03/2026 */
    TBOX_DAY_FIRST,    /* 25/03/2026 */
    TBOX_MONTH_FIRST,  /* 03/25/2026 */
    TBOX_EITHER_FIRST, /* 03/04/2026, which is read with its day first */
    TBOX_DOTTED_TIME,  /* 03.04.2026: the same, but by custom that is right */
    TBOX_SHORT_YEAR,   /* 25/03/26 or 25-MAR-26, which is not read */
} tbox_time_spelling_t;

/* A clock may follow the date, and have AM or PM, and then an offset, UTC or GMT. */
tbox_time_spelling_t tbox_read_time(tbox_slice_t text, tbox_time_t *time);

/* Whether the text is eight or fourteen digits that are likely to be a date or a time, and not only
 * by chance: one from 1900 to 2199, or in 9999. */
bool tbox_read_digit_time(tbox_slice_t text, tbox_instant_t *instant);

/* A spreadsheet's count of days since 1899-12-30, to the nearest second. */
bool tbox_read_serial_time(tbox_decimal_t days, tbox_instant_t *instant);

/* False for most text that is neither a number nor a time, nor only spaces, from its two ends. */
static inline bool tbox_may_be_value(tbox_slice_t text)
{
    enum { SHORTEST_WITH_MONTH = sizeof "Jan 1 26" - 1 };
    const unsigned letter = ((unsigned char)text.data[0] | 0x20U) - 'a';
    const unsigned months = 1U << ('a' - 'a') | 1U << ('d' - 'a') | 1U << ('f' - 'a') |
                            1U << ('j' - 'a') | 1U << ('m' - 'a') | 1U << ('n' - 'a') |
                            1U << ('o' - 'a') | 1U << ('s' - 'a');
    return text.size == 0 || letter >= 26 ||
           (text.size >= SHORTEST_WITH_MONTH && months >> letter & 1);
}

typedef enum { TBOX_IS_EMPTY, TBOX_IS_NUMBER, TBOX_IS_TIME, TBOX_IS_TEXT } tbox_class_t;

/* What the text would be in a field that suited it. Digits alone are a number. */
tbox_class_t tbox_classify(tbox_slice_t text);

#endif
