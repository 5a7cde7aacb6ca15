/* What a value most likely means, for checks on fields that are compared as bytes. Unlike
 * dfile/value.h, these calls refuse nothing and note nothing, so asking changes no result. They may
 * read the field's sample, and return -1 only if that fails. Any thread may call them. */
#ifndef DFILE_GUESS_H
#define DFILE_GUESS_H

#include "dfile/value.h"

typedef struct {
    tbox_class_t class;
    tbox_decimal_t amount; /* the number; or a time's seconds in UTC, with nine places */
    bool has_point;        /* it is a number with a decimal mark */
    bool is_formatted;     /* it is a number only in a field of numbers, as 1,234.50 is */
    bool has_late_year;    /* it is a time that does not start with its year */
} dfile_guess_t;

/* Digits alone are a number to the first, and may be a time to the second. Where the field shows no
 * order of day and month, the day is first. */
int dfile_guess_value(dfile_type_t type, tbox_slice_t text, dfile_guess_t *guess);
int dfile_guess_time(dfile_type_t type, tbox_slice_t text, dfile_guess_t *guess);

/* Whether the sample, if there is one, has only empty values and numbers, or times. So .n or .t is
 * likely to work. */
int dfile_may_hold_only(dfile_type_t type, tbox_class_t class);

/* Whether the sample has a value such as 1.2.3, beside which 1.10 is not 1.1. */
int dfile_holds_versions(dfile_type_t type);

/* How many digits a padded text starts with. */
static inline size_t dfile_count_digits(tbox_slice_t text)
{
    size_t count = 0;
    uint64_t others;
    while (!(others = tbox_non_digits(tbox_load_word(text.data + count) ^ tbox_repeat_byte('0'))) &&
           count + 8 < text.size)
        count += 8;
    return tbox_min(count + (others != 0 ? (size_t)__builtin_ctzll(others) / 8 : 8), text.size);
}

/* True of most words and codes, and of no number or time; it is far quicker than a guess. The text
 * is padded, and starts with so many digits. */
bool dfile_is_evident_text(tbox_slice_t text, size_t digits);

#endif
