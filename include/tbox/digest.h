/* A fast hash of a stream, to tell whether data is the same as before. It is the same in every
 * process, however the stream is cut into pieces. It is no defence against chosen data. */
#ifndef TBOX_DIGEST_H
#define TBOX_DIGEST_H

#include "tbox/slice.h"

enum { TBOX_DIGEST_LANES = 4, TBOX_DIGEST_STRIPE = 16 * TBOX_DIGEST_LANES };

/* A zeroed one has had no bytes. */
typedef struct {
    uint64_t lanes[TBOX_DIGEST_LANES], size;
    char partial[TBOX_DIGEST_STRIPE]; /* the bytes after the last whole stripe */
} tbox_digest_t;

void tbox_digest_add(tbox_digest_t *digest, tbox_slice_t bytes);
void tbox_digest_add_number(tbox_digest_t *digest, uint64_t number);

/* Adds `size` bytes of a file, whatever its position. */
int tbox_digest_add_file(tbox_digest_t *digest, int fd, uint64_t offset, uint64_t size);

uint64_t tbox_digest_value(const tbox_digest_t *digest);

#endif
