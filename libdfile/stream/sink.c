/* The bottom layer of a sink: a temporary file, any other descriptor, or a compressor. */
#include "sink.h"

#include <sys/socket.h>
#include <unistd.h>

#include "dfile/compression.h"
#include "tbox/appender.h"
#include "tbox/file.h"
#include "tbox/process.h"

typedef struct {
    dfile_sink_t sink;
    int fd; /* the caller's, or our own end of the compressor's input */
    dfile_pipe_t *pipe;
    tbox_appender_t *appender;
    tbox_child_t compressor;
} descriptor_t;

static int write_descriptor(dfile_sink_t *sink, tbox_slice_t bytes)
{
    const descriptor_t *self = (descriptor_t *)sink;
    return self->pipe != NULL ? dfile_pipe_write(self->pipe, bytes)
                              : tbox_write(self->fd, bytes.data, bytes.size);
}

static int finish_descriptor(dfile_sink_t *sink)
{
    (void)sink;
    return 0;
}

static void close_descriptor(dfile_sink_t *sink)
{
    free(sink);
}

static int write_file(dfile_sink_t *sink, tbox_slice_t bytes)
{
    return tbox_appender_write(((descriptor_t *)sink)->appender, bytes);
}

static int give_to_file(dfile_sink_t *sink, tbox_buffer_t *bytes)
{
    return tbox_appender_give(((descriptor_t *)sink)->appender, bytes);
}

static int finish_file(dfile_sink_t *sink)
{
    return tbox_appender_finish(((descriptor_t *)sink)->appender);
}

static void close_file(dfile_sink_t *sink)
{
    tbox_appender_free(((descriptor_t *)sink)->appender);
    free(sink);
}

static int start_file(descriptor_t *self, unsigned threads)
{
    self->sink = (dfile_sink_t){write_file, finish_file, close_file, give_to_file};
    return (self->appender = tbox_appender_new(self->fd, threads)) != NULL ? 0 : -1;
}

static int finish_compressor(dfile_sink_t *sink)
{
    descriptor_t *self = (descriptor_t *)sink;
    shutdown(self->fd, SHUT_WR);
    int status = tbox_child_finish(&self->compressor);
    dfile_pipe_set_compressor(self->pipe, 0);
    return status;
}

/* Its input is a socket, not a pipe, so that its death is an error here and no SIGPIPE. */
static int write_compressor(dfile_sink_t *sink, tbox_slice_t bytes)
{
    const descriptor_t *self = (descriptor_t *)sink;
    if (tbox_send(self->fd, bytes.data, bytes.size) == 0)
        return 0;
    tbox_prefix_error("%s", self->compressor.name);
    finish_compressor(sink); /* its own reason is the better one */
    return -1;
}

static void close_compressor(dfile_sink_t *sink)
{
    descriptor_t *self = (descriptor_t *)sink;
    dfile_pipe_set_compressor(self->pipe, 0);
    tbox_child_abandon(&self->compressor);
    close(self->fd);
    free(self);
}

static int start_compressor(descriptor_t *self, const char *program)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return tbox_fail_errno("cannot connect to %s", program);
    int status = tbox_child_start(&self->compressor, (const char *[]){program, "-c", NULL}, ends[0],
                                  self->fd);
    dfile_pipe_set_compressor(self->pipe, self->compressor.pid);
    close(ends[0]);
    self->fd = ends[1];
    self->sink = (dfile_sink_t){write_compressor, finish_compressor, close_compressor, NULL};
    return status;
}

int dfile_sink_check(const dfile_sink_options_t *options, bool appending)
{
    const dfile_compression_t *compression = dfile_compression_of(tbox_slice_of(options->path));
    if (compression != NULL && compression->reader != NULL && compression->writer == NULL)
        return tbox_fail("%s files can be read but not written; use .gz", compression->suffix);
    int marked = options->encoding != NULL ? dfile_encoding_has_mark(options->encoding) : 0;
    if (marked > 0 && appending)
        return tbox_fail("cannot append in %s, whose byte order may differ from the file's; name "
                         "the order, as in encoding=UTF-16LE",
                         options->encoding);
    return marked < 0 ? -1 : 0;
}

size_t dfile_sink_memory(const char *path, unsigned threads)
{
    enum { APPENDER_MEMORY = 96 << 10, GIVEN_BUFFER = 256 << 10 };
    const dfile_compression_t *compression = dfile_compression_of(tbox_slice_of(path));
    const size_t appender = threads != DFILE_FRUGAL ? APPENDER_MEMORY : 0;
    if (compression != NULL)
        return compression->writer == NULL ? appender + dfile_gzip_sink_memory(threads) : 0;
    return appender + (tbox_giving_pays(threads, GIVEN_BUFFER) ? threads * GIVEN_BUFFER : 0);
}

dfile_sink_t *dfile_sink_open(int fd, const dfile_sink_options_t *options)
{
    descriptor_t *self = tbox_new(1, sizeof *self);
    if (self == NULL)
        return NULL;
    self->sink = (dfile_sink_t){write_descriptor, finish_descriptor, close_descriptor, NULL};
    self->fd = fd;
    self->pipe = options->pipe;
    dfile_sink_t *sink = &self->sink;

    const dfile_compression_t *compression = dfile_compression_of(tbox_slice_of(options->path));
    const char *program = compression != NULL ? compression->writer : NULL;
    const bool has_appender = options->is_private && options->threads != DFILE_FRUGAL;
    if (program != NULL ? start_compressor(self, program) < 0
                        : has_appender && start_file(self, options->threads) < 0) {
        sink->close(sink);
        return NULL;
    }
    if (compression != NULL && program == NULL)
        sink = dfile_gzip_sink(sink, options->threads);
    return options->encoding ? dfile_iconv_sink(sink, options->encoding, options->resumed) : sink;
}
