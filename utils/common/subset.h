/* Some of a batch's records, as a batch that shares its text. A zeroed subset is ready to start. */
#ifndef SUBSET_H
#define SUBSET_H

#include "dfile/batch.h"

typedef struct {
    dfile_batch_t batch; /* it has no keys */
    size_t capacity;
} subset_t;

/* With none of them yet. */
static inline int subset_start(subset_t *subset, const dfile_batch_t *whole)
{
    uint32_t *rows = subset->batch.rows;
    if (TBOX_RESERVE(rows, subset->capacity, whole->count + 1) < 0)
        return -1;
    subset->batch = *whole;
    subset->batch.rows = rows;
    subset->batch.count = 0;
    subset->batch.keys = (dfile_keys_t){0};
    return 0;
}

/* Positions must rise. */
static inline void subset_add(subset_t *subset, const dfile_batch_t *whole, size_t position)
{
    subset->batch.rows[subset->batch.count++] = whole->rows[position];
}

static inline void subset_free(subset_t *subset)
{
    free(subset->batch.rows);
}

#endif
