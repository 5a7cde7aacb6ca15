/* A source of bytes, in layers: descriptor (perhaps from tar or a decompressor), gzip, iconv.
 * Reasons give the cause; the caller adds the file's name. */
#ifndef DFILE_SOURCE_H
#define DFILE_SOURCE_H

#include <stdatomic.h>
#include <sys/types.h>

#include "tbox/commit.h"
#include "tbox/memory.h"

typedef struct dfile_source dfile_source_t;
typedef struct dfile_gzip_source dfile_gzip_source_t;
typedef struct dfile_replay dfile_replay_t;

struct dfile_source {
    /* Gives some bytes, or 0 at an end that is known to be the true one. */
    ssize_t (*read)(dfile_source_t *source, char *bytes, size_t room);
    void (*close)(dfile_source_t *source);

    uint64_t
        file_size; /* not 0 only if the bytes are those of the regular file `fd`, as they lie */
    int fd;
    dfile_gzip_source_t *gzip; /* if the bytes are that layer's, and its members can be claimed */
    bool unchecked;            /* see dfile_compression_t */
};

/* Bounds the wait for a slow pipe. A read that has waited until the deadline sets `paused` and
 * returns -1 with no reason. So every layer must be ready to be read again after such a -1. */
typedef struct {
    double deadline; /* by tbox_now, or 0 for none */
    bool paused;
} dfile_patience_t;

typedef struct {
    const char *member, *encoding;   /* or NULL */
    const atomic_bool *cancelled;    /* ends the wait for a slow pipe */
    dfile_patience_t *patience;      /* or NULL */
    bool nl_ends_lines;              /* in EBCDIC, NL is read as LF */
    bool has_folder_fields;          /* for a member: it is an input, whose path may give fields */
    dfile_replay_t *replay;          /* for a pipe that may be read again; or NULL */
    bool *is_cut_off;                /* set if it is read again, and the kept bytes run out */
    tbox_transaction_t *transaction; /* as for tbox_transaction_open */
} dfile_source_options_t;

/* "-" is standard input. */
dfile_source_t *dfile_source_open(const char *path, const dfile_source_options_t *options);

/* A layer owns the source below it, even if it fails; and fails if that is NULL. */
dfile_source_t *dfile_mark_source(dfile_source_t *below, bool anywhere); /* or only at the end */
dfile_source_t *dfile_gzip_source(dfile_source_t *below);
dfile_source_t *dfile_iconv_source(dfile_source_t *below, const dfile_source_options_t *options);

/* The same, where the first bytes, up to 64 KiB, have been read already; and perhaps the end. */
dfile_source_t *dfile_iconv_source_after(dfile_source_t *below,
                                         const dfile_source_options_t *options, tbox_slice_t read,
                                         bool has_ended);

/* For a format that is read from its end: copies the rest of the source to a scratch file, and
 * returns that file's descriptor. */
int dfile_source_save(dfile_source_t *source, uint64_t *size);

/* Adds the lines that a program prints, less the empty ones. */
int dfile_read_lines_of(const char *const argv[], tbox_strings_t *lines);

#endif
