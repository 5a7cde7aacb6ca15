/* Copies buffers into a file on many threads, through a mapping. */
#ifndef TBOX_MAPPER_H
#define TBOX_MAPPER_H

#include "tbox/memory.h"

typedef struct tbox_mapper tbox_mapper_t;

tbox_mapper_t *tbox_mapper_new(int fd, unsigned threads);

/* Starts a copy, and leaves an empty buffer in the place of `bytes`. Offsets never fall, and the
 * file has its blocks there already. */
int tbox_mapper_copy(tbox_mapper_t *mapper, tbox_buffer_t *bytes, uint64_t offset);
int tbox_mapper_wait(tbox_mapper_t *mapper);
void tbox_mapper_free(tbox_mapper_t *mapper);

#endif
