/* Making a row group's chunks from its records. */
#ifndef DFILE_PARQUET_CHUNKS_H
#define DFILE_PARQUET_CHUNKS_H

#include "compression.h"
#include "types.h"

enum { PARQUET_GROUP_ROWS = 128 << 10, PARQUET_LONGEST_BOUND = 128 };

/* What the footer will say of a chunk. Places count from the start of its row group. */
typedef struct {
    size_t start, data_start; /* the same if it has no dictionary */
    size_t size, stored_size;
    size_t null_count;
    bool has_bounds;
    struct parquet_bound {
        size_t size;
        char bytes[PARQUET_LONGEST_BOUND];
    } least, greatest;
} parquet_summary_t;

/* One thread's room for the work. */
typedef struct parquet_chunker parquet_chunker_t;

/* The types are borrowed. */
parquet_chunker_t *dfile_parquet_chunker_new(const parquet_type_t types[], size_t column_count,
                                             parquet_codec_t codec);
void dfile_parquet_chunker_free(parquet_chunker_t *chunker);

/* Replaces so many records, in the form of records.h, with their pages; and fills in a summary for
 * each column. */
int dfile_parquet_make_chunks(parquet_chunker_t *chunker, tbox_buffer_t *bytes, size_t row_count,
                              parquet_summary_t summaries[]);

/* Sets the summary's bounds, from padded plain values. */
void dfile_parquet_find_bounds(const parquet_type_t *type, tbox_slice_t plain,
                               parquet_summary_t *summary);

#endif
