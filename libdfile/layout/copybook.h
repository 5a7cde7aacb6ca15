/* Reading a COBOL copybook as a layout. See dfile_layout(5) for what is supported. */
#ifndef DFILE_COPYBOOK_H
#define DFILE_COPYBOOK_H

#include "schema.h"

enum { DFILE_LARGEST_COPYBOOK = 4 << 20 };

typedef struct {
    const tbox_strings_t *redefinitions; /* those to read in place of the first definitions */
    bool is_ebcdic;
    bool lowest_first; /* in COMP-5 and IEEE floats */
    bool small_binary; /* one or two binary digits take one byte, not two */
    bool trunc_bin;    /* every binary number is bounded by its bytes */
    bool ieee_floats;
    char point;          /* in edited pictures */
    tbox_arena_t *arena; /* for what columns point to */
} dfile_copybook_options_t;

/* Adds the fields to a section that has an empty layout. Reasons start with the line in `path`. */
int dfile_copybook_read(dfile_section_t *section, tbox_slice_t text, const char *path,
                        const dfile_copybook_options_t *options);

/* The type of the values of a column that holds numbers. */
static inline dfile_type_t dfile_number_type(const dfile_column_t *column)
{
    return column->usage >= DFILE_IBM_FLOAT ? (dfile_type_t){DFILE_NUMBER, '.', .is_trimmed = true}
                                            : dfile_decimal_type(column->digits, column->places);
}

/* Reads what would follow the word PIC in a copybook: "S9(7)V99 COMP-3". */
int dfile_copybook_read_picture(const char *text, const dfile_copybook_options_t *options,
                                dfile_column_t *column);

#endif
