/* COBOL's numbers: from a column's bytes to the standard spelling, and back. */
#ifndef DFILE_COBOL_NUMBER_H
#define DFILE_COBOL_NUMBER_H

#include "dfile/fixed.h"
#include "tbox/slice.h"

/* Room for the text of any of them, with what its copying spoils. */
enum { DFILE_COBOL_NUMBER_ROOM = 48 + TBOX_PADDING };

/* Writes the number that the column's padded bytes hold, or nothing if they are blank, and returns
 * the end of that. If they hold no number, it returns NULL and sets *fault to the offset of the
 * first wrong byte; it leaves no reason, as the record may be of no interest. */
char *dfile_cobol_number_read(const dfile_fixed_t *fixed, const dfile_column_t *column,
                              const char *bytes, char *to, size_t *fault);

/* The digit that a byte which also holds a sign stands for, or a value above 9. */
unsigned dfile_read_overpunch(const dfile_fixed_t *fixed, unsigned char byte, bool *negative);

/* Leaves the reason why the bytes hold no number. */
void dfile_cobol_number_explain(const dfile_fixed_t *fixed, const dfile_column_t *column,
                                const char *bytes);

/* The value is empty, or in standard spelling. The column is filled with spaces. */
int dfile_cobol_number_write(const dfile_fixed_t *fixed, const dfile_column_t *column,
                             tbox_slice_t value, char *to);

#endif
