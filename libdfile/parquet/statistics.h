/* What a footer's statistics say of a column's values in one row group. */
#ifndef DFILE_PARQUET_STATISTICS_H
#define DFILE_PARQUET_STATISTICS_H

#include "dfile/ranges.h"
#include "file.h"
#include "values.h"

/* Room for the work, which starts zeroed. */
typedef struct {
    tbox_stack_t stack;
    tbox_buffer_t plain;
    parquet_values_t values;
} parquet_statistics_t;

/* The range's texts lie on the room's stack. Statistics that make no sense only leave it unknown.
 */
int dfile_parquet_find_range(const parquet_file_t *file, size_t group, const parquet_node_t *node,
                             parquet_statistics_t *room, dfile_range_t *range);

void dfile_parquet_statistics_free(parquet_statistics_t *room);

#endif
