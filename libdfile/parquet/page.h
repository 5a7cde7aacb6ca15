/* One page of a column.
 *
 *     read_header -> prepare, on any thread -> vector..., on any threads at once
 *
 * Preparing leaves a page so that any stretch of it can be had at once. Codes stay packed until
 * then, so they are unpacked into a core's own cache. */
#ifndef DFILE_PARQUET_PAGE_H
#define DFILE_PARQUET_PAGE_H

#include "compression.h"
#include "encodings.h"
#include "file.h"
#include "runs.h"
#include "values.h"

typedef struct {
    uint64_t type;
    uint64_t size, stored_size; /* the second is in the file */
    uint64_t count;             /* of its entries: values and nulls */
    uint64_t encoding, definition_encoding, repetition_encoding;
    uint64_t definition_size, repetition_size; /* in the second version */
    uint32_t checksum;
    bool has_checksum, is_compressed;
} parquet_header_t;

typedef struct parquet_slicer parquet_slicer_t;

/* A zeroed page is ready, and keeps its memory from one use to the next. */
typedef struct parquet_page {
    const parquet_node_t *node;
    size_t group;
    parquet_header_t header;
    uint64_t offset;                 /* of what follows the header */
    struct parquet_page *dictionary; /* if it has codes; or NULL */
    struct parquet_page *whole;      /* if it is a slice of that; see slices.h */
    parquet_slicer_t *slicer;        /* if it is being cut into slices */
    bool is_last_slice;

    /* Once it is prepared. A level is a byte for each entry. */
    const unsigned char *definitions; /* NULL if no entry is null */
    const unsigned char *repetitions; /* NULL if each entry starts a row */
    size_t value_count;
    parquet_values_t values; /* unless it has codes */
    uint64_t serial;         /* which no other page of the process has had */

    /* For every so many entries, the values before them; and for as many values, their codes. */
    uint32_t *counts;
    parquet_runs_t *codes;
    size_t counts_capacity, codes_capacity;
    tbox_buffer_t bytes, plain, levels[2];

    /* These are its queue's; see queues.c. */
    size_t queue, users, weight;
    char *failure;
    struct parquet_page *next;
} parquet_page_t;

/* Reads the header at `offset`, of a page that must lie before `end`. */
int dfile_parquet_read_header(parquet_page_t *page, const parquet_file_t *file, uint64_t offset,
                              uint64_t end, tbox_buffer_t *scratch);

static inline bool parquet_has_codes(const parquet_header_t *header)
{
    return header->type != PARQUET_DICTIONARY_PAGE &&
           (header->encoding == PARQUET_PLAIN_DICTIONARY ||
            header->encoding == PARQUET_RLE_DICTIONARY);
}

/* About the memory that a page takes once it is prepared, and so the time too. */
static inline size_t parquet_weight_of(const parquet_header_t *header)
{
    return header->size + (parquet_has_codes(header) ? 1 : 8) * header->count;
}

static inline const parquet_values_t *parquet_values_of(const parquet_page_t *page)
{
    return page->dictionary != NULL ? &page->dictionary->values : &page->values;
}

static inline int parquet_codec_of(const parquet_page_t *page, const parquet_file_t *file)
{
    return page->header.is_compressed
               ? parquet_chunk(file, page->group, page->node->first_column)->codec
               : PARQUET_UNCOMPRESSED;
}

static inline int parquet_refuse_checksum(void)
{
    return tbox_fail("a page is damaged: its checksum is wrong");
}

static inline int parquet_refuse_levels(void)
{
    return tbox_fail("a page is damaged: its levels do not match its values");
}

/* Reads the page, checks it and decompresses it; a slice has been cut instead. It has no need of
 * its dictionary yet. */
int dfile_parquet_prepare(parquet_page_t *page, const parquet_file_t *file, tbox_buffer_t *scratch);

/* So many entries from `first` on. The vector lies on the stack, in the page and in its dictionary.
 */
int dfile_parquet_vector(const parquet_page_t *page, size_t first, size_t count,
                         tbox_stack_t *stack, dfile_vector_t *vector);

/* Fails unless each is the number of one of the page's values. */
int dfile_parquet_check_codes(const parquet_page_t *page, const uint32_t codes[], size_t count);

void dfile_parquet_page_free(parquet_page_t *page);

#endif
