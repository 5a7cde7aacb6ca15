/* The fixed format, in which each field has its own bytes of a record. A typed layout or a copybook
 * describes it; or a tool does, and makes an entry whose layout has a field for each column. */
#ifndef DFILE_FIXED_H
#define DFILE_FIXED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* How a column holds its value. All but the first are COBOL's numbers, and those after
 * DFILE_EDITED may hold any byte. */
typedef enum {
    DFILE_CHARACTERS,
    DFILE_ZONED,          /* a digit to a byte */
    DFILE_EDITED,         /* as it would be printed */
    DFILE_PACKED_DECIMAL, /* two digits to a byte, and last a sign */
    DFILE_PACKED_DIGITS,  /* the same with no sign */
    DFILE_BINARY,         /* two's complement */
    DFILE_IBM_FLOAT,
    DFILE_IEEE_FLOAT,
} dfile_usage_t;

typedef struct {
    size_t start, width;
    bool trim_left, trim_right; /* of spaces; a value trimmed on the left only is padded there */
    bool aligns_right;          /* so is one of this column, however it is trimmed */
    bool trims_nul;             /* as well as spaces */
    bool is_national;           /* its characters are UTF-16, highest byte first */
    bool is_checked;            /* the layout has a rule for it, so it is read even if unused */

    /* A number is its digits, then `zeros` more, with the last `places` after an implied point. */
    dfile_usage_t usage;
    unsigned char digits, zeros, places;
    bool is_signed;
    bool sign_leads, sign_is_separate; /* in a zoned number */
    bool blank_is_zero;
    bool lowest_first; /* of the bytes of a binary or a floating-point number */
    bool fills_bytes;  /* a binary number is bounded by its bytes, and not by its digits */
    char point;        /* of an edited number, which has one of these symbols for each byte: */
    const char *symbols;
} dfile_column_t;

/* One instance of OCCURS DEPENDING ON. Columns are placed as if every table were full. */
typedef struct {
    size_t start, first_field;
    size_t entry_size, entry_fields;
    size_t most;    /* entries */
    size_t counter; /* the field that says how many there are; it comes before the table */
} dfile_table_t;

enum { DFILE_DESCRIPTOR_SIZE = 4, DFILE_LONGEST_DESCRIBED = 32760 /* descriptors included */ };

/* What stands around the records of a mainframe's file. */
typedef struct {
    bool has_blocks;      /* each with a descriptor of its own */
    bool lowest_first;    /* in a descriptor's length */
    bool excludes_itself; /* from that length */
    uint64_t skip_bytes, footer_bytes;
} dfile_framing_t;

typedef struct dfile_fixed {
    dfile_column_t *columns;
    const char *const *names; /* of the columns, for messages */
    size_t extent;            /* where the last column ends */

    dfile_table_t *tables; /* by their starts, each before those within it */
    size_t table_count;
    bool tables_keep_room; /* what follows a table does not move up over its unused entries */

    /* A record has `length` bytes, any line end included. If that is 0, it is a line, or follows a
     * record descriptor; and if it has `shortest` bytes, the rest count as spaces. */
    size_t length, shortest;
    bool has_descriptors;
    dfile_framing_t framing;
    const char *line_end; /* the last bytes of each record that is written, perhaps none */

    const char *encoding; /* this and its tables are NULL if text is taken as it is */
    const struct dfile_charset *charset;
    bool ibm_signs; /* ASCII overpunches are written as { and }, not 0 and p */

    /* A layout accounts for every byte of a record, and is corrected through options. A tool's
     * control file may leave bytes out, and is corrected through the tool's flags. */
    bool from_layout;
} dfile_fixed_t;

/* The size of the descriptors before each record that is written. */
static inline size_t dfile_fixed_prefix_size(const dfile_fixed_t *fixed)
{
    return DFILE_DESCRIPTOR_SIZE * ((size_t)fixed->has_descriptors + fixed->framing.has_blocks);
}

/* The most that a record takes. */
static inline size_t dfile_fixed_written_size(const dfile_fixed_t *fixed)
{
    if (fixed->length > 0)
        return fixed->length;
    return dfile_fixed_prefix_size(fixed) + fixed->extent + strlen(fixed->line_end);
}

#endif
