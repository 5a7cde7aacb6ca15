/* What a typed layout or a copybook says of one field. */
#ifndef DFILE_FIELD_H
#define DFILE_FIELD_H

#include "dfile/value.h"

/* The digits are 0 if they are not known. */
static inline dfile_type_t dfile_decimal_type(unsigned digits, unsigned places)
{
    return (dfile_type_t){DFILE_NUMBER, '.', .has_places = true, .places = (unsigned char)places,
                          .digits = (uint8_t)digits};
}

/* How a field's values are written down. */
typedef struct {
    dfile_type_t type;
    const tbox_time_format_t *format; /* of a date or a time; NULL for the standard one */
    const tbox_zone_t *zone;          /* of its local times, or NULL */
    bool shows_offset; /* after a time in standard spelling: that zone's, or else UTC's */
} dfile_spelling_t;

typedef enum {
    DFILE_NO_TOTAL,
    DFILE_COUNT_TOTAL,
    DFILE_SUM_TOTAL,
} dfile_total_t;

typedef struct {
    dfile_type_t type;
    const tbox_time_format_t *format;
    bool is_cobol_number; /* so the format itself reads and writes the standard spelling */
    bool required;

    /* If there are any, a value must be one of these, which are sorted and in standard spelling.
     * With `selects`, a record that has another is passed over rather than wrong. */
    tbox_slice_t *values;
    size_t value_count;
    bool selects;

    /* In a header or a trailer. */
    const char *value; /* with its variables; or NULL */
    dfile_total_t total;
    size_t sum;                /* which of the schema's sums it holds */
    unsigned char kept_digits; /* the last ones of that sum, its places among them; or 0 for all */
} dfile_field_t;

#endif
