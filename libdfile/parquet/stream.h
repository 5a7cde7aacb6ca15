/* A page's bytes, decompressed a little at a time. The second version's levels are left out. */
#ifndef DFILE_PARQUET_STREAM_H
#define DFILE_PARQUET_STREAM_H

#include "compression.h"
#include "page.h"

typedef struct {
    tbox_slice_t unread; /* is padded; the caller takes bytes off its front */

    parquet_decoder_t decoder;
    int fd;
    uint64_t start, offset, end; /* in the file */
    size_t size, made;           /* of what the page should give, and what it has */
    tbox_buffer_t stored, window;
} parquet_stream_t;

/* Checks the page's checksum. A zeroed stream may be closed too. */
int dfile_parquet_stream_open(parquet_stream_t *stream, const parquet_page_t *page,
                              const parquet_file_t *file);
void dfile_parquet_stream_close(parquet_stream_t *stream);

/* Makes `unread` at least so long, or all that is left. It may move. */
int dfile_parquet_stream_fill(parquet_stream_t *stream, size_t size);

/* Reads to the end, as a codec may find damage only there. */
int dfile_parquet_stream_finish(parquet_stream_t *stream);

#endif
