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
    struct dfile_screen *screen; /* once it is one of a dfile_conversions_t */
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

#endif
