/* The fixed format, in which each field has its own bytes of a record. No catalog entry has it: a
 * tool describes it, and makes an entry whose layout has a field for each column. */
#ifndef DFILE_FIXED_H
#define DFILE_FIXED_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t start, width;
    bool trim_left, trim_right; /* of spaces; a value trimmed only on the left is padded there */
} dfile_column_t;

typedef struct dfile_fixed {
    dfile_column_t *columns;
    size_t extent;        /* where the last column ends */
    size_t length;        /* of a record, with any line end; when reading, 0 for a line each */
    bool pads;            /* reading: a short line counts as ending in spaces */
    const char *line_end; /* writing: the last bytes of each record, perhaps none */
} dfile_fixed_t;

#endif
