/* Taking a field's values from one spelling to another, and checking them on the way.
 *
 * Reading converts from a file's spelling to the standard one, and writing converts back. In the
 * standard spelling a number has '.', no plus sign and no leading zeros, and exactly its places if
 * it has a stated number; a date is 2026-03-09, and a time 2026-03-09 14:05:00. */
#ifndef DFILE_CONVERSION_H
#define DFILE_CONVERSION_H

#include "schema.h"

typedef struct {
    size_t field;
    const char *name;
    dfile_spelling_t from, to;  /* the kind of `to` says what the values must be */
    const dfile_field_t *rules; /* or NULL */
    bool writing;
    bool drops_offsets; /* even where no layout asks, since the format cannot hold them */

    /* Whoever keeps the field's times to one clock (dfile_check_clock), or NULL. In writing that is
     * not the source's notation, whose sample has records that a filter may have dropped. */
    dfile_notation_t *clock;
    struct dfile_screen *screen; /* once it is one of a dfile_conversions_t */
} dfile_conversion_t;

/* Whether the conversion could change or refuse any value. */
bool dfile_conversion_is_needed(const dfile_conversion_t *conversion);

/* A conversion at work, for one thread and about one batch. */
typedef struct {
    const dfile_conversion_t *conversion;
    dfile_interpreter_t interpreter;
    bool has_met_local_time;
    bool is_fatal; /* the last failure was the field's, so its record may not be rejected */
} dfile_converting_t;

dfile_converting_t dfile_converting(const dfile_conversion_t *conversion);

/* Both append the padded value as converted. A reason for failure shows the value, but not its
 * place. The second is for a lone value. */
int dfile_convert_next(dfile_converting_t *self, tbox_slice_t value, tbox_buffer_t *text);
int dfile_convert(const dfile_conversion_t *conversion, tbox_slice_t value, tbox_buffer_t *text);

/* Whether the values so far have shown that a plain number with so many places and this mark means
 * what it seems to. */
static inline bool dfile_takes_plain(const dfile_converting_t *converting, char mark, size_t places)
{
    const dfile_interpreter_t *interpreter = &converting->interpreter;
    return places == 0 ||
           (interpreter->mark == mark && interpreter->plain_scales >> tbox_min(places, 7) & 1);
}

/* Appends, in standard spelling, a padded value that has no sample, such as one of a header. With
 * `is_checked` it must keep the field's rules. */
int dfile_convert_alone(const dfile_schema_t *schema, const dfile_field_t *field, bool is_checked,
                        tbox_slice_t value, tbox_buffer_t *text);

/* Appends, in standard spelling, a value that a layout gives for one of its fields. It may be spelt
 * so already, or as the file has it. */
int dfile_convert_constant(const dfile_schema_t *schema, const dfile_field_t *field,
                           const char *constant, tbox_buffer_t *text);

/* Whether a padded value in standard spelling is one of those that the field lists. */
bool dfile_field_lists(const dfile_field_t *field, tbox_slice_t value);

#endif
