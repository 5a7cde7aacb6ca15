/* The compression that a file's name implies. */
#ifndef DFILE_COMPRESSION_H
#define DFILE_COMPRESSION_H

#include "tbox/slice.h"

typedef struct {
    const char *suffix;
    const char *reader, *writer; /* programs that take -dc and -c; neither for in-process gzip */
    bool unchecked;              /* a stream cut short cannot be told from a whole one */
} dfile_compression_t;

/* NULL for none. */
const dfile_compression_t *dfile_compression_of(tbox_slice_t path);

#endif
