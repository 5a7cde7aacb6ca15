/* Plain values in the form that frames take: exact numbers as integers, and the rest as text. */
#ifndef DFILE_PARQUET_VALUES_H
#define DFILE_PARQUET_VALUES_H

#include "dfile/frame.h"
#include "types.h"

/* The vector has one row more than `count`, which is what a null is read as. Its texts have a
 * stride of 2, so that strings can stay where they lie in their page. Zeroed values are ready, and
 * keep their memory from one use to the next. */
typedef struct {
    dfile_vector_t vector;
    size_t count;
    size_t longest, total; /* of the texts, in bytes */
    tbox_buffer_t items, text;
} parquet_values_t;

/* Strings stay in `plain`, which is padded, and whose lengths are overwritten. */
int dfile_parquet_read_values(parquet_values_t *values, const parquet_type_t *type,
                              tbox_slice_t plain, size_t count);

/* Makes a vector of the values that have these numbers. */
int dfile_parquet_gather(const parquet_values_t *values, const uint32_t numbers[], size_t count,
                         tbox_stack_t *stack, dfile_vector_t *vector);

/* A vector of the values from this one on. */
dfile_vector_t dfile_parquet_values_from(const parquet_values_t *values, size_t first);

/* Sets *text to one value's, which is padded. It may lie on the stack. */
int dfile_parquet_value_text(const parquet_values_t *values, size_t number, tbox_stack_t *stack,
                             tbox_slice_t *text);

void dfile_parquet_values_free(parquet_values_t *values);

#endif
