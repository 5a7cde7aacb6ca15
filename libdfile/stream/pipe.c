/* Writing the mark of a failed stream, perhaps from a signal handler.
 *
 * The pipes are on a list that only grows, so it can be walked without a lock, and whoever moves a
 * pipe's state to MARKING owns it. The usual victim of a signal is blocked on a full pipe, perhaps
 * in another thread. So the pipe is first enlarged. That lets the write under way finish, and
 * leaves room for the mark; the next write sees the state, and never starts. */
#include "pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dfile/mark.h"
#include "sink.h"
#include "tbox/file.h"
#include "tbox/outfile.h"

enum { LONGEST_WRITE = 256 << 10, ENLARGED_SIZE = 1 << 20, ENCODED_ROOM = 256 };
enum { STEP_MS = 10, STEPS_FOR_READER = 100, STEPS_AFTER_SIGNAL = 500 };

/* After part of a record, within quotes or not, this leads to the start of a CSV field. */
#define OUT_OF_RECORD ",\"x\"x,"

typedef enum { UNUSED, PREPARING, EXPECTED, OPEN, MARKING, DONE } state_t;

struct dfile_pipe {
    _Atomic state_t state;
    pid_t owner; /* a child of fork has the list too */
    struct stat file;
    int fd;     /* -1 for an expected FIFO, which is opened only to be marked */
    char *path; /* of that */
    char encoded[ENCODED_ROOM];
    size_t encoded_size;

    _Atomic pid_t compressor;
    atomic_bool in_write, in_record;
    dfile_pipe_t *next;
};

static dfile_pipe_t *_Atomic pipes;
static _Thread_local const dfile_pipe_t *volatile written_here;

static bool change_state(dfile_pipe_t *pipe, state_t from, state_t to)
{
    return atomic_compare_exchange_strong(&pipe->state, &from, to);
}

static bool is_pipe(const struct stat *file)
{
    return S_ISFIFO(file->st_mode) || S_ISSOCK(file->st_mode);
}

static void mark_at_exit(void)
{
    atexit(dfile_mark_pipes);
}

static dfile_pipe_t *new_pipe(const struct stat *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    dfile_pipe_t *pipe = pipes;
    while (pipe != NULL && !change_state(pipe, UNUSED, PREPARING))
        pipe = pipe->next;
    if (pipe == NULL) {
        if ((pipe = tbox_new(1, sizeof *pipe)) == NULL)
            return NULL;
        pthread_once(&once, mark_at_exit);
        pipe->state = PREPARING;
        while (!atomic_compare_exchange_weak(&pipes, &pipe->next, pipe))
            continue;
    }
    pipe->owner = getpid();
    pipe->file = *file;
    pipe->fd = -1;
    pipe->encoded_size = 0;
    pipe->in_record = false;
    return pipe;
}

void dfile_pipe_expect(const char *path)
{
    struct stat file;
    int fd = tbox_named_descriptor(path);
    if ((fd >= 0 ? fstat(fd, &file) : stat(path, &file)) < 0 || !is_pipe(&file))
        return;
    dfile_pipe_t *pipe = new_pipe(&file);
    if (pipe == NULL)
        return;
    pipe->fd = fd;
    free(pipe->path);
    pipe->path = tbox_string(tbox_slice_of(path));
    pipe->state = pipe->path != NULL ? EXPECTED : UNUSED;
}

void dfile_forget_expected_outputs(void)
{
    for (dfile_pipe_t *pipe = pipes; pipe != NULL; pipe = pipe->next)
        change_state(pipe, EXPECTED, UNUSED);
}

int dfile_pipe_open(dfile_pipe_t **opened, int fd, const char *encoding)
{
    struct stat file;
    *opened = NULL;
    if (fstat(fd, &file) < 0)
        return tbox_fail_errno("cannot examine");
    if (!is_pipe(&file))
        return 0;
    dfile_pipe_t *pipe = new_pipe(&file);
    if (pipe == NULL)
        return -1;
    if ((pipe->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0) {
        pipe->state = UNUSED;
        return tbox_fail_errno("cannot open for writing");
    }
    const tbox_slice_t plain = tbox_slice_of(DFILE_MARK);
    size_t size = encoding ? dfile_convert_text(encoding, plain, pipe->encoded, ENCODED_ROOM) : 0;
    if (!tbox_slice_equal((tbox_slice_t){pipe->encoded, size}, plain))
        pipe->encoded_size = size;
    pipe->state = OPEN;

    for (dfile_pipe_t *other = pipes; other != NULL; other = other->next)
        if (other->state == EXPECTED && tbox_same_file(&other->file, &file))
            change_state(other, EXPECTED, UNUSED);
    *opened = pipe;
    return 0;
}

/* Another thread is marking the pipe, and will then end the process. */
static void wait_if_marking(dfile_pipe_t *pipe)
{
    while (pipe->state == MARKING) {
        pipe->in_write = false;
        poll(NULL, 0, STEP_MS);
    }
}

int dfile_pipe_write(dfile_pipe_t *pipe, tbox_slice_t bytes)
{
    int status = 0;
    written_here = pipe;
    while (bytes.size > 0 && status == 0) {
        size_t size = tbox_min(bytes.size, LONGEST_WRITE);
        pipe->in_write = true;
        wait_if_marking(pipe);
        pipe->in_record = true;
        status = tbox_write(pipe->fd, bytes.data, size);
        bytes = tbox_slice_from(bytes, size);
    }
    pipe->in_record = status < 0;
    pipe->in_write = false;
    written_here = NULL;
    return status;
}

void dfile_pipe_set_compressor(dfile_pipe_t *pipe, pid_t compressor)
{
    if (pipe != NULL)
        pipe->compressor = compressor;
}

static bool signal_is_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < SIGRTMIN; number++)
        if (number != SIGCHLD && sigismember(&pending, number) == 1)
            return true;
    return false;
}

/* False if the reader has gone, or we may wait no longer. */
static bool wait_for_room(const dfile_pipe_t *pipe)
{
    for (int steps = 0; steps < STEPS_AFTER_SIGNAL; steps += signal_is_pending()) {
        bool ours = !pipe->in_write || written_here == pipe;
        struct pollfd watched = {.fd = pipe->fd, .events = ours ? POLLOUT : 0};
        if (poll(&watched, 1, STEP_MS) > 0)
            return watched.revents == POLLOUT;
#ifdef F_SETPIPE_SZ
        if (fcntl(pipe->fd, F_GETPIPE_SZ) < ENLARGED_SIZE)
            fcntl(pipe->fd, F_SETPIPE_SZ, ENLARGED_SIZE);
#endif
    }
    return false;
}

/* One write, and small enough that the reader gets all of it or none. */
static void write_mark(const dfile_pipe_t *pipe)
{
    char text[sizeof OUT_OF_RECORD + ENCODED_ROOM + sizeof DFILE_MARK];
    if (!wait_for_room(pipe))
        return;
    size_t size = pipe->encoded_size;
    memcpy(text, pipe->encoded, size);
    char *end = stpcpy(text + size, pipe->in_record && size == 0 ? OUT_OF_RECORD : "");
    end = stpcpy(end, DFILE_MARK);
    while (write(pipe->fd, text, (size_t)(end - text)) < 0 && (errno == EINTR || errno == EAGAIN))
        if (!wait_for_room(pipe))
            return;
}

/* The FIFO's reader may have been started a moment after us. */
static void open_fifo(dfile_pipe_t *pipe)
{
    for (int steps = 0; steps < STEPS_FOR_READER; steps++) {
        if ((pipe->fd = open(pipe->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) >= 0 || errno != ENXIO)
            return;
        poll(NULL, 0, STEP_MS);
    }
}

/* Several writers may share a pipe; one mark is enough, and a second would close its quote. */
static bool is_marked_already(const dfile_pipe_t *pipe)
{
    for (const dfile_pipe_t *other = pipes; other != pipe; other = other->next)
        if (other->state == MARKING && tbox_same_file(&other->file, &pipe->file))
            return true;
    return false;
}

void dfile_mark_pipes(void)
{
    for (dfile_pipe_t *pipe = pipes; pipe != NULL; pipe = pipe->next) {
        if (!(change_state(pipe, OPEN, MARKING) || change_state(pipe, EXPECTED, MARKING)) ||
            pipe->owner != getpid())
            continue;
        pid_t compressor = pipe->compressor;
        if (compressor > 0 && kill(compressor, SIGKILL) == 0)
            waitpid(compressor, NULL, 0);
        if (is_marked_already(pipe))
            continue;
        if (pipe->fd < 0)
            open_fifo(pipe);
        if (pipe->fd >= 0)
            write_mark(pipe);
    }
}

void dfile_pipe_complete(dfile_pipe_t *pipe)
{
    if (pipe != NULL && change_state(pipe, OPEN, DONE)) {
        close(pipe->fd);
        pipe->fd = -1;
    }
}

void dfile_pipe_close(dfile_pipe_t *pipe)
{
    if (pipe == NULL)
        return;
    if (pipe->state == OPEN && pipe->owner == getpid())
        write_mark(pipe);
    dfile_pipe_complete(pipe);
    change_state(pipe, DONE, UNUSED);
}
