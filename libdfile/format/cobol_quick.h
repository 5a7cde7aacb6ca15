/* COBOL's usual numbers, read with a few operations on words, a column of records at a time. A
 * value that these decline is not yet known to be wrong: dfile_cobol_number_read has the last word.
 */
#ifndef DFILE_COBOL_QUICK_H
#define DFILE_COBOL_QUICK_H

#include "fixed_format.h"

/* One to eight padded bytes, highest first. */
static inline uint64_t dfile_load_number(const char *bytes, size_t width)
{
    return __builtin_bswap64(tbox_load_word(bytes)) >> (64 - 8 * width);
}

/* Up to 64 full, padded records; and for each, a row of text. */
typedef struct {
    const char *records[64];
    size_t count;
    char *rows;
    size_t row_size;
} dfile_stretch_t;

/* How many digits a column's numbers are written with; or 0 if it has no quick way. */
size_t dfile_quick_digits(const dfile_column_t *column);

/* Writes each record's number in its row, `at` bytes in, and in the file's own encoding: a minus or
 * a space if the column is signed; then all its digits, with a point if it has places. The next 16
 * bytes are spoiled. With `at` negative, it only checks. Returns a bit for each record declined. */
uint64_t dfile_put_quick_numbers(const dfile_fixed_t *fixed, const dfile_column_t *column,
                                 const dfile_stretch_t *stretch, ssize_t at);

#endif
