/* The engine behind .gz files. The library's own is zlib; a program may install a faster one. */
#ifndef DFILE_GZIP_H
#define DFILE_GZIP_H

#include "tbox/memory.h"

typedef struct {
    void *(*new_inflater)(void);
    void (*free_inflater)(void *inflater);

    /* Takes bytes from the front of `input`, and puts *made of them, up to `room`, at `output`.
     * Returns 1 when a member has ended with its checksum right and the next may start; or 0. */
    int (*inflate)(void *inflater, tbox_slice_t *input, char *output, size_t room, size_t *made);

    /* Appends raw deflate blocks that refer to nothing earlier, end on a byte, and are not final.
     * It may run on many threads at once. */
    int (*deflate)(tbox_slice_t input, tbox_buffer_t *output, uint32_t *crc);
} dfile_gzip_engine_t;

extern const dfile_gzip_engine_t dfile_zlib;

/* Set it, if at all, before opening any dfile. */
extern const dfile_gzip_engine_t *dfile_gzip_engine;

#endif
