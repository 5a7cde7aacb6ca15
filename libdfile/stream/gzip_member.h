/* Sized members: gzip members (RFC 1952) that can be found without inflating those before them.
 *
 * A writer makes a series of them. Each has an extra field, "DF", of little-endian numbers:
 *
 *     4 bytes   the size of the whole member
 *     4         the size of its data, once inflated
 *     4         its number in the series, from 0
 *     1         1 if it is the last of the series, or 0
 *
 * A checksum covers only its own member. So the last two are what show that a member has been lost,
 * or that a file was cut between two. */
#ifndef DFILE_GZIP_MEMBER_H
#define DFILE_GZIP_MEMBER_H

#include "tbox/memory.h"

/* Deflate, an extra field, no time, made on Unix; and the start of that field. */
#define DFILE_GZIP_PREFIX "\x1f\x8b\x08\x04\0\0\0\0\0\x03\x11\0DF\x0d\0"

enum {
    DFILE_GZIP_PREFIX_SIZE = sizeof DFILE_GZIP_PREFIX - 1,
    DFILE_GZIP_HEADER_SIZE = DFILE_GZIP_PREFIX_SIZE + 13,
    DFILE_GZIP_MOST_DATA = 256 << 10, /* in a member: one of the reader's blocks */
};

typedef struct {
    uint32_t size, data_size, number;
    bool is_last;
} dfile_gzip_member_t;

/* Whether the bytes, as far as they go, are the start of a sized member. */
bool dfile_gzip_may_be_sized(tbox_slice_t bytes);

/* Reads a whole header, which is padded. Returns false if its numbers cannot be right. */
bool dfile_gzip_parse_header(const char *header, dfile_gzip_member_t *member);

/* Makes `output` a whole member. */
int dfile_gzip_deflate_member(tbox_slice_t data, uint32_t number, bool is_last,
                              tbox_buffer_t *output);

/* Inflates a whole member into `data`, which is padded, and checks its sizes and its checksum. */
int dfile_gzip_inflate_member(tbox_slice_t bytes, char *data, size_t data_size);

#endif
