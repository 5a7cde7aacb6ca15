/* Making the footer of a file that is being written. */
#ifndef DFILE_PARQUET_CONTENTS_H
#define DFILE_PARQUET_CONTENTS_H

#include "chunks.h"

/* The first three are set by its owner, and the rest start as zeros. */
typedef struct {
    const dfile_layout_t *layout;
    const parquet_type_t *types;
    parquet_codec_t codec;
    tbox_buffer_t groups;
    uint64_t group_count, row_count;
} parquet_contents_t;

/* Notes a row group that starts at this place in the file. */
int dfile_parquet_note_group(parquet_contents_t *contents, uint64_t start, size_t row_count,
                             const parquet_summary_t summaries[]);

/* Adds all that follows the last row group. */
int dfile_parquet_put_footer(const parquet_contents_t *contents, tbox_buffer_t *bytes);

#endif
