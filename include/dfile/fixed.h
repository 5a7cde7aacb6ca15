/* The fixed format, in which each field has its own bytes of a record. A typed layout or a copybook
 * describes it; or a tool does, and makes an entry whose layout has a field for each column. */
#ifndef DFILE_FIXED_H
#define DFILE_FIXED_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* How a column holds its value. All but the first are COBOL's numbers. */
typedef enum {
    DFILE_CHARACTERS,
    DFILE_ZONED,          /* a digit to a byte */
    DFILE_PACKED_DECIMAL, /* two digits to a byte, and last a sign */
    DFILE_BINARY,         /* two's complement, highest byte first */
} dfile_usage_t;

typedef struct {
    size_t start, width;
    bool trim_left, trim_right; /* of spaces; a value trimmed on the left only is padded there */
    bool aligns_right;          /* so is one of this column, however it is trimmed */

    dfile_usage_t usage;
    unsigned char digits, places; /* `places` of the digits follow an implied point */
    bool is_signed;
    bool sign_leads, sign_is_separate; /* in a zoned number */
} dfile_column_t;

enum { DFILE_DESCRIPTOR_SIZE = 4 };

typedef struct dfile_fixed {
    dfile_column_t *columns;
    const char *const *names; /* of the columns, for messages */
    size_t extent;            /* where the last column ends */

    /* A record has `length` bytes, any line end included. If that is 0, it is a line, or follows a
     * record descriptor; and if it has `shortest` bytes, the rest count as spaces. */
    size_t length, shortest;
    bool has_descriptors;
    const char *line_end; /* the last bytes of each record that is written, perhaps none */

    const char *encoding; /* this and its tables are NULL if text is taken as it is */
    const struct dfile_charset *charset;
    bool ibm_signs; /* ASCII overpunches are written as { and }, not 0 and p */

    /* A layout accounts for every byte of a record, and is corrected through options. A tool's
     * control file may leave bytes out, and is corrected through the tool's flags. */
    bool from_layout;
} dfile_fixed_t;

static inline size_t dfile_fixed_written_size(const dfile_fixed_t *fixed)
{
    if (fixed->length > 0)
        return fixed->length;
    return fixed->extent +
           (fixed->has_descriptors ? DFILE_DESCRIPTOR_SIZE : strlen(fixed->line_end));
}

#endif
