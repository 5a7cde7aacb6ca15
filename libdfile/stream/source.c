/* The bottom layer of a source: a descriptor, and the programs that feed it. */
#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dfile/compression.h"
#include "dfile/mark.h"
#include "relay.h"
#include "replay.h"
#include "tar.h"
#include "tbox/file.h"
#include "tbox/machine.h"
#include "tbox/process.h"
#include "tbox/text.h"

enum { CANCEL_CHECK_MS = 50 };

typedef struct {
    dfile_source_t source;
    const atomic_bool *cancelled;
    dfile_patience_t *patience;
    bool may_wait;
    off_t end; /* if not 0, where to stop in a regular file that may be added to meanwhile */
    tbox_transaction_t *transaction; /* if it knows that we are reading a pipe */
    char *pipe;                      /* that pipe's path */
    tbox_piped_t *piped;             /* if it wants to know what we read */
    tbox_child_t tar, decompressor;
    dfile_relay_t relay;
} descriptor_t;

/* tar and the decompressors take options from the environment, and some of those drop data. tar's
 * listing must not be translated. bzip2 exits 0 at junk, however many streams follow it. */
static const tbox_child_t unpacker = {
    .settings = (const char *const[]){"TAR_OPTIONS=", "GZIP=", "BZIP=", "BZIP2=", "XZ_OPT=",
                                      "XZ_DEFAULTS=", "LANGUAGE=C", NULL},
    .fatal_complaint = "trailing garbage",
};

static int finish_programs(descriptor_t *self)
{
    int status = tbox_child_finish(&self->decompressor);
    const char *earlier = dfile_relay_stop(&self->relay);
    if (earlier != NULL)
        return tbox_fail("%s", earlier);
    return status < 0 ? -1 : tbox_child_finish(&self->tar);
}

static int await_bytes(const descriptor_t *self)
{
    struct pollfd watched = {.fd = self->source.fd, .events = POLLIN};
    for (;;) {
        bool bounded = self->patience != NULL && self->patience->deadline > 0;
        double left = bounded ? 1000 * (self->patience->deadline - tbox_now()) : CANCEL_CHECK_MS;
        int ready = poll(&watched, 1, left > 0 ? (int)left : 0);
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return 0;
        if (atomic_load(self->cancelled))
            return tbox_fail("reading was cancelled");
        if (ready == 0 && bounded) {
            self->patience->paused = true;
            return -1;
        }
    }
}

static ssize_t read_descriptor(dfile_source_t *source, char *bytes, size_t room)
{
    descriptor_t *self = (descriptor_t *)source;
    if (self->may_wait && await_bytes(self) < 0)
        return -1;

    if (self->end > 0) {
        off_t position = lseek(source->fd, 0, SEEK_CUR);
        if (position >= self->end)
            return 0;
        room = tbox_min(room, (size_t)(self->end - position));
    }
    ssize_t size = tbox_read(source->fd, bytes, room);
    if (size > 0 && self->piped != NULL && !self->piped->is_closed)
        tbox_digest_add(&self->piped->digest, (tbox_slice_t){bytes, (size_t)size});
    return size == 0 ? finish_programs(self) : size;
}

static void close_descriptor(dfile_source_t *source)
{
    descriptor_t *self = (descriptor_t *)source;
    if (self->pipe != NULL)
        tbox_transaction_track_pipe(self->transaction, self->pipe, -1);
    free(self->pipe);
    if (source->fd >= 0)
        close(source->fd);
    tbox_child_abandon(&self->decompressor);
    tbox_child_abandon(&self->tar);
    dfile_relay_stop(&self->relay);
    free(self);
}

/* Starts a program on `input`, which is closed here, and returns the descriptor of its output. */
static int pipe_from(tbox_child_t *child, const char *const argv[], int input)
{
    int ends[2], output = -1;
    if (tbox_pipe(ends) == 0) {
        if (tbox_child_start(child, argv, input, ends[1]) == 0)
            output = ends[0];
        else
            close(ends[0]);
        close(ends[1]);
    }
    if (input >= 0)
        close(input);
    return output;
}

static int read_lines(tbox_child_t child, const char *const argv[], tbox_strings_t *lines)
{
    int fd = pipe_from(&child, argv, -1);
    if (fd < 0)
        return -1;
    tbox_buffer_t text = {0};
    int status = tbox_read_all(fd, TBOX_TEXT_FILE_LIMIT, &text);
    close(fd);
    status = status < 0 ? tbox_fail_within("the output of %s", argv[0]) : tbox_child_finish(&child);
    tbox_child_abandon(&child);

    tbox_lines_t rest = {.rest = tbox_buffer_slice(&text)};
    for (tbox_slice_t line; status == 0 && tbox_next_raw_line(&rest, &line);) {
        line.size -= tbox_ends_ignoring_case(line, "\r");
        if (line.size > 0)
            status = tbox_strings_add(lines, line);
    }
    tbox_buffer_free(&text);
    return status;
}

int dfile_read_lines_of(const char *const argv[], tbox_strings_t *lines)
{
    return read_lines((tbox_child_t){0}, argv, lines);
}

static int open_member(descriptor_t *self, const char *archive, const char *member,
                       const dfile_compression_t **compression)
{
    const char *const list[] = {DFILE_TAR_LIST, archive, NULL};
    tbox_strings_t listing = {0}, argv = {0};
    char *name = NULL;
    if (read_lines(unpacker, list, &listing) == 0 &&
        dfile_tar_command(archive, &listing, member, &argv, &name) == 0) {
        *compression = dfile_compression_of(tbox_slice_of(name));
        self->source.fd = pipe_from(&self->tar, (const char *const *)argv.items, -1);
    }
    free(name);
    tbox_strings_free(&argv);
    tbox_strings_free(&listing);
    return self->source.fd < 0 ? -1 : 0;
}

static int open_file(descriptor_t *self, const char *path)
{
    bool standard = strcmp(path, "-") == 0;
    struct stat file;
    if ((self->source.fd = tbox_transaction_open(self->transaction, path, &file)) < 0)
        return -1;
    if (S_ISDIR(file.st_mode))
        return tbox_fail("cannot read: it is a directory");
    /* Reading a descriptor that faces the wrong way fails at once; polling it might never end. */
    self->may_wait =
        !S_ISREG(file.st_mode) && (fcntl(self->source.fd, F_GETFL) & O_ACCMODE) != O_WRONLY;
    if (S_ISREG(file.st_mode) && !standard)
        self->source.file_size = (uint64_t)file.st_size;
    /* What is added later is not committed yet; or, with >> onto an input, is our own output. */
    struct stat output;
    if (S_ISREG(file.st_mode) &&
        (!standard || (fstat(STDOUT_FILENO, &output) == 0 && tbox_same_file(&file, &output))))
        self->end = file.st_size;
    return 0;
}

static descriptor_t *new_descriptor(int fd, const atomic_bool *cancelled)
{
    descriptor_t *self = tbox_new(1, sizeof *self);
    if (self == NULL)
        return NULL;
    self->source = (dfile_source_t){.read = read_descriptor, .close = close_descriptor, .fd = fd};
    self->cancelled = cancelled;
    self->tar = self->decompressor = unpacker;
    return self;
}

/* A pipe's bytes reach the decompressor by way of us, or we could not see a mark among them. */
static int start_decompressor(descriptor_t *self, const dfile_compression_t *compression)
{
    dfile_source_t *source = &self->source;
    if (self->may_wait) {
        descriptor_t *pipe = new_descriptor(source->fd, &self->relay.stopped);
        if (pipe == NULL)
            return -1;
        pipe->may_wait = true;
        source->fd = dfile_relay_start(&self->relay, dfile_mark_source(&pipe->source, true));
        if (source->fd < 0)
            return -1;
    }
    source->file_size = 0;
    self->end = 0;
    source->unchecked = compression->unchecked;
    const char *const argv[] = {compression->reader, "-dc", NULL};
    return source->fd = pipe_from(&self->decompressor, argv, source->fd);
}

static int track_pipe(descriptor_t *self, const char *path)
{
    if ((self->pipe = tbox_string(tbox_slice_of(path))) == NULL)
        return -1;
    self->piped = tbox_transaction_track_pipe(self->transaction, path, self->source.fd);
    return 0;
}

dfile_source_t *dfile_source_open(const char *path, const dfile_source_options_t *options)
{
    if (options->replay != NULL)
        return dfile_replay_open(path, options);
    descriptor_t *self = new_descriptor(-1, options->cancelled);
    if (self == NULL)
        return NULL;
    self->patience = options->patience;
    self->transaction = options->transaction;
    dfile_source_t *source = &self->source;

    const dfile_compression_t *compression = dfile_compression_of(tbox_slice_of(path));
    int status = options->member != NULL ? open_member(self, path, options->member, &compression)
                                         : open_file(self, path);
    if (status == 0)
        status = dfile_refuse_marked_file(source->fd, source->file_size);
    if (status == 0 && compression != NULL && compression->reader != NULL)
        status = start_decompressor(self, compression);
    if (status >= 0 && self->may_wait && self->transaction != NULL)
        status = track_pipe(self, path);
    if (status < 0) {
        close_descriptor(source);
        return NULL;
    }
    const bool piped = self->may_wait;
    if (source->file_size == 0)
        source = dfile_mark_source(source, piped);
    if (compression != NULL && compression->reader == NULL)
        source = dfile_mark_source(dfile_gzip_source(source), piped);
    return options->encoding != NULL ? dfile_iconv_source(source, options) : source;
}
