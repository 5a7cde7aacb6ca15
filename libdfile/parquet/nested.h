/* Lists, maps and structs as JSON text, put together from the levels of their columns. */
#ifndef DFILE_PARQUET_NESTED_H
#define DFILE_PARQUET_NESTED_H

#include "queues.h"

typedef struct parquet_nested parquet_nested_t;

/* The node's columns have been added to the queues. */
parquet_nested_t *dfile_parquet_nested_new(const parquet_file_t *file, const parquet_node_t *node,
                                           parquet_queues_t *queues);
void dfile_parquet_nested_free(parquet_nested_t *nested);

/* A new page of strings, for some of the rows from this one of the row group on. Rows are asked
 * for in order, from the first of each row group. */
parquet_page_t *dfile_parquet_assemble(parquet_nested_t *nested, size_t group, uint64_t row);

#endif
