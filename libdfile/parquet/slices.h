/* A huge page is read as a series of small ones, its slices, so that it need never be held whole.
 * DuckDB writes pages of 100 MB. */
#ifndef DFILE_PARQUET_SLICES_H
#define DFILE_PARQUET_SLICES_H

#include "page.h"

/* Whether a page is cut, when a stretch of records takes about `block_size` bytes. */
bool dfile_parquet_is_sliced(const parquet_page_t *page, size_t block_size);

/* Gives a slice its header, for the next entries of its whole page. Nothing is read yet. */
void dfile_parquet_list_slice(parquet_page_t *slice, uint64_t entries_left, size_t block_size);

/* Fills a slice's bytes. The slices of one page are cut in order, by one thread at a time. */
int dfile_parquet_cut_slice(parquet_page_t *slice, const parquet_file_t *file);

void dfile_parquet_slicer_free(parquet_slicer_t *slicer);

#endif
