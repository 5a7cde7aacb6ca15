/* A run: sorted pairs that wait to be merged, and are read once, a page at a time. */
#ifndef TBOX_SORT_RUN_H
#define TBOX_SORT_RUN_H

#include "gather.h"
#include "tbox/appender.h"

/* File systems let one thread at a time write to a file, so a run is spread over several:
 * one for each thread, up to this many or a small part of the limit on descriptors. */
enum { SCRATCH_FILES = 64 };

typedef struct {
    int fd;
    uint64_t start, offset, end; /* it has been read up to the offset */
} extent_t;

typedef struct {
    enum { RUN_ON_DISK, RUN_IN_MEMORY, RUN_FROM_SOURCE } kind;
    pair_sizes_t pair_sizes; /* of a source, only those read so far */
    union {
        extent_t extents[SCRATCH_FILES]; /* in order */
        stream_t *stream;
        tbox_sorted_source_t source;
    };
} run_t;

typedef struct page {
    struct page *next;
    tbox_buffer_t bytes;
    const char **pairs; /* the start of each, and then the end of the last */
    size_t count, capacity;
} page_t;

/* The files that runs are written to, each made when it is first needed. Zeroed, it has none. */
typedef struct {
    struct scratch_file {
        tbox_appender_t *appender; /* NULL until it is made */
        uint64_t size;
    } files[SCRATCH_FILES];
} scratch_t;

/* Sorts the held pairs and writes them out. */
int tbox_run_spill(run_t *run, scratch_t *scratch, const held_t *held,
                   const tbox_sort_plan_t *plan);

/* Writes out a stream of whole pairs, and frees it. A NULL stream passes its failure on. */
int tbox_run_write(run_t *run, scratch_t *scratch, stream_t *stream);

int tbox_run_open(const run_t *run);
void tbox_run_close(const run_t *run);

/* Reads the next pairs: from disk, about `size` bytes of them. At the end there are none. */
int tbox_run_read(run_t *run, page_t *page, size_t size);

/* Gives the file system back the space of a run that has been read, where it can take it. */
void tbox_run_discard(const run_t *run);

void tbox_scratch_close(scratch_t *scratch);

/* Frees a list. */
void tbox_pages_free(page_t *pages);

#endif
