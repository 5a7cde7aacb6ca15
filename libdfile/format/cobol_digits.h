/* A COBOL number between its stored form and its text, and the forms that have files of their own.
 */
#ifndef DFILE_COBOL_DIGITS_H
#define DFILE_COBOL_DIGITS_H

#include "charset.h"
#include "dfile/fixed.h"
#include "tbox/decimal.h"

enum { DFILE_MOST_COBOL_DIGITS = TBOX_DECIMAL_DIGITS + 1, DFILE_LONGEST_EDITED = 255 };

/* There is room to add a picture's implied zeros. */
typedef struct {
    char digits[2 * DFILE_MOST_COBOL_DIGITS + TBOX_PADDING];
    size_t count;
    bool negative;
} dfile_cobol_digits_t;

/* Returns the offset of the first wrong byte, or else the column's width. A number with no digit
 * has a count of 0. */
size_t dfile_edited_read(const dfile_charset_t *charset, const dfile_column_t *column,
                         const char *bytes, dfile_cobol_digits_t *number);

/* The number has the column's count of digits. */
void dfile_edited_write(const dfile_charset_t *charset, const dfile_column_t *column,
                        const dfile_cobol_digits_t *number, char *to);

/* Gives the shortest decimal that has these bits as its nearest. False if they are no number, or it
 * is past the limit on digits. */
bool dfile_float_read(const dfile_column_t *column, uint64_t bits, tbox_decimal_t *number);

/* Gives the nearest bits. */
uint64_t dfile_float_write(const dfile_column_t *column, tbox_decimal_t number);

#endif
