/* Reading a Parquet file, a stretch of rows at a time.
 *
 *     open -> narrow, for a share -> start -> next... -> close
 *
 * Those calls go one at a time. A stretch is then decoded on any thread. */
#ifndef DFILE_PARQUET_SCAN_H
#define DFILE_PARQUET_SCAN_H

#include "../stream/source.h"
#include "dfile/frame.h"
#include "dfile/ranges.h"

typedef struct dfile_scan dfile_scan_t;

/* Reads the footer, and adds the file's fields; see dfile_parquet_list_fields. The source and the
 * fields are borrowed. */
dfile_scan_t *dfile_scan_open(dfile_source_t *source, const dfile_layout_t *wanted,
                              dfile_layout_t *fields);

/* Closes its copy of the file, if it made one. Stretches can still be decoded. */
void dfile_scan_close_file(dfile_scan_t *scan);
void dfile_scan_free(dfile_scan_t *scan);

/* Keeps the row groups of the share from one byte of the file up to another. Returns how many rows
 * come before them. */
uint64_t dfile_scan_narrow(dfile_scan_t *scan, uint64_t from, uint64_t to);

/* Of the row groups that are kept. */
uint64_t dfile_scan_row_count(const dfile_scan_t *scan);
size_t dfile_scan_group_count(const dfile_scan_t *scan);

typedef struct {
    const dfile_layout_t *layout; /* whose fields are filled, by name */
    const bool *used;             /* by field of that; or NULL for all */
    unsigned threads;
    size_t memory;     /* for pages that are not needed yet */
    size_t block_size; /* about what a stretch will take */

    /* For passing over row groups. The ranges have what is known of the fields that the file lacks;
     * the scan fills in the others. */
    dfile_range_test_t test;
    dfile_range_t *ranges;
} dfile_scan_options_t;

int dfile_scan_start(dfile_scan_t *scan, const dfile_scan_options_t *options);

/* Rows that lie within one page of each column. A zeroed stretch is ready, and keeps its memory
 * from one use to the next. */
typedef struct {
    size_t row_count;
    uint64_t skipped; /* the rows just before it that were passed over */
    bool is_last;

    struct dfile_piece {
        struct parquet_page *page;
        size_t first; /* of its entries */
        size_t field;
    } * pieces;
    size_t piece_count, piece_capacity;
} dfile_stretch_t;

/* The next rows, whose values come to about `size` bytes. The last stretch may have none. */
int dfile_scan_next(dfile_scan_t *scan, size_t size, dfile_stretch_t *stretch);

/* Sets the vector of each field that is read. They last until the stretch is next filled. */
int dfile_stretch_decode(const dfile_stretch_t *stretch, tbox_stack_t *stack,
                         dfile_vector_t vectors[]);

void dfile_stretch_free(dfile_stretch_t *stretch);

#endif
