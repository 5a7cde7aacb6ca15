/* The hash of fingerprints: FNV-1a of 64 bits. Job logs hold its values, so it must never change.
 * Start with JOBLOG_EMPTY_HASH, and add each part. */
#ifndef JOBLOG_HASH_H
#define JOBLOG_HASH_H

#include "tbox/slice.h"

#define JOBLOG_EMPTY_HASH UINT64_C(0xcbf29ce484222325)

void joblog_hash_number(uint64_t *hash, uint64_t number);
void joblog_hash_text(uint64_t *hash, const char *text);
void joblog_hash_words(uint64_t *hash, char *const words[], size_t count);

/* The fingerprint of a control file, from its text as tbox_text_load gives it. */
uint64_t joblog_hash_control(tbox_slice_t text);

/* A hash as the log has it. */
typedef struct {
    char text[17];
} joblog_hex_t;

joblog_hex_t joblog_hex(uint64_t hash);

/* `text` may be NULL, which is no hash. */
bool joblog_parse_hex(const char *text, uint64_t *hash);

#endif
