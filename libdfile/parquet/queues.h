/* The pages of the columns that are being read, each column's in a queue. The calls here go one at
 * a time. */
#ifndef DFILE_PARQUET_QUEUES_H
#define DFILE_PARQUET_QUEUES_H

#include "page.h"

typedef struct parquet_queues parquet_queues_t;

/* `wanted` says which row groups are read, and must outlive the queues. Pages that are not needed
 * yet are prepared too, on so many threads, until they take about `memory`. A page of many times
 * `block_size` comes as slices. */
parquet_queues_t *dfile_parquet_queues_new(const parquet_file_t *file, const bool wanted[],
                                           unsigned threads, size_t memory, size_t block_size);
void dfile_parquet_queues_free(parquet_queues_t *queues);

/* Has a column be read. All are added before any page is asked for. */
int dfile_parquet_add_queue(parquet_queues_t *queues, size_t column);

/* The column's first page that has not been dropped, prepared; or NULL. There must be one, by the
 * footer's counts. */
parquet_page_t *dfile_parquet_front(parquet_queues_t *queues, size_t column);
void dfile_parquet_drop_front(parquet_queues_t *queues, size_t column);

/* A page that is to be filled for a column, with one user. */
parquet_page_t *dfile_parquet_new_page(parquet_queues_t *queues, size_t column);

/* Takes a user from a page. The last leaves it to any file's queues for use again, or frees it if
 * they are NULL. */
void dfile_parquet_release(parquet_queues_t *queues, parquet_page_t *page);

#endif
