/* Parquet's hybrid of run lengths and bit packing, for levels and for a dictionary's codes. */
#ifndef DFILE_PARQUET_RUNS_H
#define DFILE_PARQUET_RUNS_H

#include "thrift.h"

/* A place among padded runs. It is plain data, so a copy can go on from the same place. */
typedef struct {
    thrift_input_t input; /* the runs that follow this one */
    unsigned width;       /* of each number, up to 32 bits */
    size_t left;          /* in this run */
    const char *packed;   /* its bits, or NULL if it repeats `value` */
    size_t bit;
    uint32_t value;
} parquet_runs_t;

static inline parquet_runs_t parquet_runs(tbox_slice_t bytes, unsigned width)
{
    return (parquet_runs_t){thrift_input(bytes), .width = width};
}

/* Bits with no header, as one run. */
static inline parquet_runs_t parquet_bits(tbox_slice_t bytes)
{
    return (parquet_runs_t){thrift_input(tbox_slice_from(bytes, bytes.size)), 1, 8 * bytes.size,
                            .packed = bytes.data};
}

/* The bits that numbers up to this one need. */
static inline unsigned parquet_width_of(uint32_t greatest)
{
    return greatest > 0 ? 32 - (unsigned)__builtin_clz(greatest) : 0;
}

/* Reads so many numbers, or passes them if `numbers` is NULL. Returns false if there are fewer. */
bool dfile_parquet_read_runs(parquet_runs_t *runs, uint32_t numbers[], size_t count);

/* Whether the next so many numbers are all plainly this one. */
bool dfile_parquet_runs_repeat(parquet_runs_t runs, uint32_t value, size_t count);

/* Appends the numbers. */
int dfile_parquet_put_runs(tbox_buffer_t *bytes, const uint32_t numbers[], size_t count,
                           unsigned width);

#endif
