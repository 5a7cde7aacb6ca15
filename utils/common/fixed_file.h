/* A file of fixed-length records, as a control file describes it. See fixed2dfile(1). */
#ifndef FIXED_FILE_H
#define FIXED_FILE_H

#include "dfile/catalog.h"
#include "dfile/fixed.h"

/* The entry points at `fixed`, so the two must not move once loaded. */
typedef struct {
    dfile_entry_t entry;
    dfile_fixed_t fixed;
    size_t columns_capacity;
} fixed_file_t;

/* Fills in the entry, and adds the columns to `fixed`, whose length is set already or is 0.
 * A failure ends the program. */
void fixed_file_load(fixed_file_t *file, const char *path, const char *control_path);
void fixed_file_free(fixed_file_t *file);

#endif
