/* The rarer encodings of values. Each is turned into the plain one, which is all that the rest of
 * the reader knows besides dictionaries. */
#ifndef DFILE_PARQUET_ENCODINGS_H
#define DFILE_PARQUET_ENCODINGS_H

#include "types.h"

/* The numbers are the format's. */
typedef enum {
    PARQUET_PLAIN,
    PARQUET_PLAIN_DICTIONARY = 2,
    PARQUET_RLE,
    PARQUET_BIT_PACKED,
    PARQUET_DELTA_BINARY_PACKED,
    PARQUET_DELTA_LENGTH_BYTE_ARRAY,
    PARQUET_DELTA_BYTE_ARRAY,
    PARQUET_RLE_DICTIONARY,
    PARQUET_BYTE_STREAM_SPLIT,
} parquet_encoding_t;

typedef enum {
    PARQUET_DATA_PAGE,
    PARQUET_INDEX_PAGE,
    PARQUET_DICTIONARY_PAGE,
    PARQUET_DATA_PAGE_V2,
} parquet_page_type_t;

/* Of a page, once it is decompressed, and once it is plain. */
enum { PARQUET_LARGEST_PAGE = 512 << 20 };

/* Fills `plain` with so many values, from padded bytes. A boolean becomes a byte. */
int dfile_parquet_make_plain(uint64_t encoding, const parquet_type_t *type, tbox_slice_t bytes,
                             size_t count, tbox_buffer_t *plain);

static inline int parquet_refuse_values(void)
{
    return tbox_fail("a page is damaged: it lacks some of its values");
}

static inline int parquet_refuse_page_size(void)
{
    return tbox_fail("a page is larger than the limit of %d MiB", PARQUET_LARGEST_PAGE >> 20);
}

#endif
