/* A sink for bytes, in layers: iconv, gzip, descriptor (perhaps by way of a compressor).
 * Reasons give the cause; the caller adds the file's name. */
#ifndef DFILE_SINK_H
#define DFILE_SINK_H

#include "pipe.h"

typedef struct dfile_sink dfile_sink_t;

struct dfile_sink {
    int (*write)(dfile_sink_t *sink, tbox_slice_t bytes);

    /* Ends the stream. Every compression here reads streams laid end to end as one, so another
     * sink may go on in the same file. */
    int (*finish)(dfile_sink_t *sink);
    void (*close)(dfile_sink_t *sink);

    /* As tbox_appender_give; or NULL, if it has no use for the buffer. */
    int (*give)(dfile_sink_t *sink, tbox_buffer_t *bytes);
};

/* In place of a number of threads: one, and no buffer that the sink can do without. */
enum { DFILE_FRUGAL = 0 };

typedef struct {
    const char *path;     /* for its suffix */
    const char *encoding; /* or NULL */
    bool resumed;         /* bytes come before these, so no byte-order mark is due */
    unsigned threads;
    dfile_pipe_t *pipe; /* if the descriptor is one */
    bool is_private;    /* it is a temporary file */
} dfile_sink_options_t;

/* Fails if no such sink could be written, without writing anything. */
int dfile_sink_check(const dfile_sink_options_t *options, bool appending);

/* About what a sink for that path takes. */
size_t dfile_sink_memory(const char *path, unsigned threads);
size_t dfile_gzip_sink_memory(unsigned threads);

/* The descriptor stays the caller's. */
dfile_sink_t *dfile_sink_open(int fd, const dfile_sink_options_t *options);

/* A layer owns the sink below it, even if it fails; and fails if that is NULL. */
dfile_sink_t *dfile_gzip_sink(dfile_sink_t *below, unsigned threads);
dfile_sink_t *dfile_iconv_sink(dfile_sink_t *below, const char *encoding, bool resumed);

/* Converts a short text, with no byte-order mark. Returns its size, or 0 if that cannot be done. */
size_t dfile_convert_text(const char *encoding, tbox_slice_t text, char *converted, size_t room);

/* Returns 1 if text in this encoding starts with a byte-order mark, 0 if not, or -1. */
int dfile_encoding_has_mark(const char *encoding);

#endif
