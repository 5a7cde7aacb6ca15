/* A run: sorted pairs that wait to be merged, and are read once, a page at a time. */
#ifndef TBOX_SORT_RUN_H
#define TBOX_SORT_RUN_H

#include "pair.h"
#include "stream.h"
#include "tbox/memory.h"

typedef struct {
    enum { RUN_ON_DISK, RUN_IN_MEMORY, RUN_FROM_SOURCE } kind;
    size_t largest_pair; /* so far as is known */
    union {
        struct {
            int fd;
            uint64_t offset, end;
        } disk;
        stream_t *stream;
        tbox_sorted_source_t source;
    };
} run_t;

typedef struct page {
    struct page *next;
    tbox_buffer_t bytes;
    const char **pairs; /* and then the end of the last */
    size_t count, capacity;
} page_t;

/* A file that runs are written to, one after another. It is made when first needed. */
typedef struct {
    int fd; /* -1 until then */
    uint64_t size;
} scratch_t;

/* Writes out a stream of whole pairs, and frees it. A NULL stream passes its failure on. */
int tbox_run_write(run_t *run, scratch_t *scratch, stream_t *stream);

int tbox_run_open(const run_t *run);
void tbox_run_close(const run_t *run);

/* Reads the next pairs: from disk, about `size` bytes of them. At the end there are none. */
int tbox_run_read(run_t *run, page_t *page, size_t size);

void tbox_scratch_close(scratch_t *scratch);

/* Frees a list. */
void tbox_pages_free(page_t *pages);

#endif
