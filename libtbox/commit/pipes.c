/* A run's input pipes. The program at the other end may hold a lock that we want, and cannot let go
 * of it until we have taken what it writes. So a run that locks before it reads saves its pipes
 * first, and one that waits to commit throws away what it did not need of them. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "tbox/tempfile.h"
#include "transaction.h"

enum { COPY_STEP = 256 << 10 };

tbox_piped_t *tbox_transaction_track_pipe(tbox_transaction_t *transaction, const char *path, int fd)
{
    tbox_source_t *source;
    if (transaction == NULL || tbox_find_source(transaction, path, false, &source) <= 0)
        return NULL;
    source->reader = fd;
    return transaction->hashes_pipes ? &source->piped : NULL;
}

/* The descriptor that the process was started with, if the path stands for one; or -1. */
static int inherited_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0)
        return STDIN_FILENO;
    return tbox_named_descriptor(path);
}

static const char *name_of(const tbox_source_t *source)
{
    return strcmp(source->shown.path, "-") == 0 ? "standard input" : source->shown.path;
}

/* One that was opened, and has been closed, was read as far as the run cares to. */
static bool is_unread_pipe(const tbox_source_t *source)
{
    return tbox_is_pipe(&source->shown.file) && source->shown.saved < 0 &&
           (source->reader >= 0 || source->opened.st_mode == 0);
}

/* A FIFO is opened without waiting for its writer, who may be busy with another of our pipes. */
static int open_pipe(tbox_source_t *source, bool saves)
{
    const int held =
        source->reader >= 0 ? source->reader : inherited_descriptor(source->shown.path);
    if (saves && (source->shown.saved = tbox_scratch_file()) < 0)
        return -1;
    const int fd = held >= 0 ? fcntl(held, F_DUPFD_CLOEXEC, 0)
                             : open(source->shown.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? tbox_fail_errno("%s: cannot open", name_of(source)) : fd;
}

/* Returns 1 if there may be more. */
static int take_some(tbox_source_t *source, int fd, char *bytes)
{
    const ssize_t size = read(fd, bytes, COPY_STEP);
    if (size < 0)
        return errno == EINTR || errno == EAGAIN
                   ? 1
                   : tbox_fail_errno("%s: cannot read", name_of(source));
    if (!source->piped.is_closed)
        tbox_digest_add(&source->piped.digest, (tbox_slice_t){bytes, (size_t)size});
    source->piped.is_closed |= size == 0;
    const int saved = source->shown.saved;
    if (saved >= 0 && tbox_write(saved, bytes, (size_t)size) < 0)
        return tbox_fail_within("%s: its copy in %s", name_of(source), tbox_scratch_directory());
    if (saved >= 0 && size == 0 &&
        (lseek(saved, 0, SEEK_SET) < 0 ||
         (source->reader >= 0 && dup3(saved, source->reader, O_CLOEXEC) < 0)))
        return tbox_fail_errno("%s: cannot read its copy", name_of(source));
    return size > 0;
}

/* All are read together, as one program may be writing several of them. */
static int take_all(tbox_source_t *const sources[], struct pollfd watched[], size_t count)
{
    char *bytes = tbox_new(COPY_STEP, 1);
    int status = bytes != NULL ? 0 : -1;
    for (size_t open = count; open > 0 && status >= 0;) {
        if (poll(watched, count, -1) < 0) {
            status = errno == EINTR ? 0 : tbox_fail_errno("cannot wait for input");
            continue;
        }
        for (size_t i = 0; i < count && status >= 0; i++) {
            if (watched[i].revents == 0 ||
                (status = take_some(sources[i], watched[i].fd, bytes)) != 0)
                continue;
            close(watched[i].fd);
            watched[i].fd = -1;
            open--;
        }
    }
    free(bytes);
    return status < 0 ? -1 : 0;
}

static int read_to_end(tbox_transaction_t *transaction, bool saves)
{
    size_t count = 0;
    for (size_t i = 0; i < transaction->input_count; i++)
        count += is_unread_pipe(transaction->inputs[i]);
    if (count == 0)
        return 0;
    tbox_source_t **sources = tbox_new(count, sizeof *sources);
    struct pollfd *watched = tbox_new(count, sizeof *watched);
    int status = sources != NULL && watched != NULL ? 0 : -1;
    count = 0;
    for (size_t i = 0; i < transaction->input_count && status >= 0; i++) {
        tbox_source_t *source = transaction->inputs[i];
        if (!is_unread_pipe(source) || (status = open_pipe(source, saves)) < 0)
            continue;
        source->piped.is_closed |= !transaction->hashes_pipes;
        sources[count] = source;
        watched[count++] = (struct pollfd){status, POLLIN, 0};
    }
    if (status >= 0)
        status = take_all(sources, watched, count);
    while (count-- > 0)
        if (watched[count].fd >= 0)
            close(watched[count].fd);
    free(watched);
    free(sources);
    return status;
}

int tbox_transaction_save_pipes(tbox_transaction_t *transaction)
{
    return read_to_end(transaction, true);
}

/* The run may have read some of a pipe and closed it. An inherited one is open all the same. */
int tbox_transaction_drain_pipes(tbox_transaction_t *transaction)
{
    for (size_t i = 0; i < transaction->input_count; i++) {
        tbox_source_t *source = transaction->inputs[i];
        if (source->reader < 0)
            source->reader = inherited_descriptor(source->shown.path);
    }
    return read_to_end(transaction, false);
}

/* A FIFO that the run opened by name is closed by now, and so holds nobody up. */
int tbox_drain_while_waiting(tbox_transaction_t *transaction)
{
    tbox_wait_t *wait = &transaction->wait;
    wait->pipe_count = 0;
    wait->pipes = tbox_arena_new(&transaction->arena, transaction->input_count + 1, sizeof(int));
    for (size_t i = 0; i < transaction->input_count && wait->pipes != NULL; i++) {
        const tbox_source_t *source = transaction->inputs[i];
        if (tbox_is_pipe(&source->shown.file))
            wait->pipes[wait->pipe_count++] = inherited_descriptor(source->shown.path);
    }
    return wait->pipes != NULL ? 0 : -1;
}
