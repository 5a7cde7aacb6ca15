/* The compression of pages. Any thread may call these. */
#ifndef DFILE_PARQUET_COMPRESSION_H
#define DFILE_PARQUET_COMPRESSION_H

#include "tbox/memory.h"

/* The numbers are the format's. */
typedef enum {
    PARQUET_UNCOMPRESSED,
    PARQUET_SNAPPY,
    PARQUET_GZIP,
    PARQUET_LZO,
    PARQUET_BROTLI,
    PARQUET_HADOOP_LZ4,
    PARQUET_ZSTD,
    PARQUET_LZ4,
} parquet_codec_t;

/* The codec that the option compression= names, or the usual one for NULL; or -1. */
int dfile_parquet_choose_codec(const char *name);

/* Both append to `output`. Decompressing fails unless the input gives exactly `size` bytes. */
int dfile_parquet_compress(parquet_codec_t codec, tbox_slice_t input, tbox_buffer_t *output);
int dfile_parquet_decompress(int codec, tbox_slice_t input, size_t size, tbox_buffer_t *output);

/* Decompresses one page in steps. Start with the codec, and the rest zeroed. */
typedef struct {
    int codec;
    bool has_begun, is_at_end; /* of a frame, a member or a block */
    void *state;
} parquet_decoder_t;

/* Takes bytes off the front of `input`, and appends about `room` bytes at most. Returns 1; or 0 if
 * it can go no further, and the page must be decompressed whole; or -1. */
int dfile_parquet_decode(parquet_decoder_t *decoder, tbox_slice_t *input, size_t room,
                         tbox_buffer_t *output);
void dfile_parquet_decoder_free(parquet_decoder_t *decoder);

#endif
