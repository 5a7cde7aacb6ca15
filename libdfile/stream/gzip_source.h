/* Inflating a gzip file on many threads. Between reads of its source, the reader may claim the next
 * sized member. The source passes over that, and any thread can load it while the file is open. */
#ifndef DFILE_GZIP_SOURCE_H
#define DFILE_GZIP_SOURCE_H

#include "source.h"

typedef struct {
    uint64_t offset;
    size_t size, data_size; /* in the file, and once inflated; 0 if nothing is claimed */
    tbox_buffer_t bytes;    /* kept from claim to claim; the caller frees it */
} dfile_gzip_claim_t;

/* The bytes that must be read before a claim can succeed, as far as is known. */
size_t dfile_gzip_pending(const dfile_gzip_source_t *gzip);

/* Claims a member that fits the room, if one is next. Any damage is left for a read to report. */
int dfile_gzip_claim(dfile_gzip_source_t *gzip, size_t room, dfile_gzip_claim_t *claim);

/* The room at `data` is padded. */
int dfile_gzip_load(const dfile_gzip_source_t *gzip, dfile_gzip_claim_t *claim, char *data);

#endif
