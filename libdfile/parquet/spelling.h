/* The text of values that are neither strings nor exact numbers, both ways. */
#ifndef DFILE_PARQUET_SPELLING_H
#define DFILE_PARQUET_SPELLING_H

#include "types.h"

/* Room for the text of a value of so many bytes. */
static inline size_t parquet_text_room(size_t size)
{
    return 4 * size + 64;
}

/* Writes a plain value, which is padded. Returns the end of the text. */
char *dfile_parquet_spell(const parquet_type_t *type, tbox_slice_t value, char *to);

/* The reverse, for padded text; only bytes may be empty. The value takes no more than the text's
 * size, or its type's. Returns its size, or -1 if the column cannot hold it. */
ssize_t dfile_parquet_read_spelling(const parquet_type_t *type, tbox_slice_t text, char *to);

/* The same two for floats alone. */
char *dfile_parquet_spell_float(const parquet_type_t *type, const char *value, char *to);
int dfile_parquet_read_float(const parquet_type_t *type, tbox_slice_t text, char *to);

/* The number that a plain float or double is. */
double dfile_parquet_load_float(const parquet_type_t *type, const char *value);

/* Gives doubles as units of the least scale that holds them all, and returns that; or -1 unless
 * each has at most 15 digits there, and is spelled with no exponent and no sign on a zero. */
int dfile_parquet_scale_doubles(const char *values, size_t count, int64_t units[]);

#endif
