/* Taking a field's values from one spelling to another, and checking them on the way.
 *
 * Reading converts from a file's spelling to the standard one, and writing converts back. In the
 * standard spelling a number has '.', no plus sign and no leading zeros, and exactly its places if
 * it has a stated number; a date is 2026-03-09, and a time 2026-03-09 14:05:00. */
#ifndef DFILE_CONVERSION_H
#define DFILE_CONVERSION_H

#include "field.h"

typedef struct {
    size_t field;
    const char *name;
    dfile_spelling_t from, to;  /* the kind of `to` says what the values must be */
    const dfile_field_t *rules; /* or NULL */
    bool writing;
} dfile_conversion_t;

/* Whether the conversion could change or refuse any value. */
bool dfile_conversion_is_needed(const dfile_conversion_t *conversion);

/* Appends the padded value as converted. A reason for failure shows the value, but not its place.
 */
int dfile_convert(const dfile_conversion_t *conversion, tbox_slice_t value, tbox_buffer_t *text);

/* Appends, in standard spelling, a value that a layout gives for one of its fields. It may be spelt
 * so already, or as the file has it. */
int dfile_convert_constant(const dfile_field_t *field, char point, const char *constant,
                           tbox_buffer_t *text);

/* Whether a padded value in standard spelling is one of those that the field lists. */
bool dfile_field_lists(const dfile_field_t *field, tbox_slice_t value);

/* Whether all the bytes of padded text are digits, but for `point` at the offset `point_at`, which
 * may lie past the end. */
static inline bool dfile_is_digits(tbox_slice_t text, size_t point_at, char point)
{
    uint64_t wrong = 0;
    for (size_t at = 0; at < text.size; at += 8) {
        uint64_t word = tbox_load_word(text.data + at) ^ tbox_repeat_byte('0');
        uint64_t limits = tbox_repeat_byte(0x80 - 10);
        if (point_at - at < 8) {
            word ^= (uint64_t)(unsigned char)(point ^ '0') << 8 * (point_at - at);
            limits += UINT64_C(9) << 8 * (point_at - at);
        }
        word |= (word & tbox_repeat_byte(0x7f)) + limits;
        wrong |= text.size - at < 8 ? word & tbox_first_bytes(text.size - at) : word;
    }
    return (wrong & tbox_repeat_byte(0x80)) == 0;
}

/* Whether a padded value is surely a number with these places, spelt as it would be written. */
static inline bool dfile_is_plain_number(tbox_slice_t value, char point, size_t places)
{
    enum { SURELY_SHORT = 38 };
    const bool negative = value.data[0] == '-';
    const size_t fraction = places > 0 ? places + 1 : 0;
    if (value.size <= negative + fraction || value.size > SURELY_SHORT)
        return false;
    value = tbox_slice_from(value, negative);
    const size_t whole = value.size - fraction;
    return dfile_is_digits(value, whole, point) &&
           (value.data[0] != '0' || (whole == 1 && !negative));
}

#endif
