/* Reading, writing, copying and syncing descriptors in full, and making the directories of a path.
 */
#include "tbox/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_STEP = 16 << 10, COPY_STEP = 1 << 20 };

ssize_t tbox_read(int fd, void *bytes, size_t size)
{
    ssize_t got;
    while ((got = read(fd, bytes, size)) < 0)
        if (errno != EINTR)
            return tbox_fail_errno("cannot read");
    return got;
}

int tbox_read_all(int fd, size_t limit, tbox_buffer_t *buffer)
{
    for (size_t total = 0; total <= limit;) {
        if (tbox_buffer_reserve(buffer, READ_STEP) < 0)
            return -1;
        ssize_t got = tbox_read(fd, buffer->data + buffer->size, READ_STEP);
        if (got <= 0) {
            buffer->data[buffer->size] = '\0';
            return (int)got;
        }
        buffer->size += (size_t)got;
        total += (size_t)got;
    }
    return tbox_fail("it is larger than the limit of %zu MiB", limit >> 20);
}

int tbox_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return tbox_fail("the file shrank while it was being read");
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return tbox_fail_errno("cannot read");
    }
    return 0;
}

/* A negative offset means the file's own position. */
static int write_fully(int fd, const char *bytes, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = offset < 0 ? write(fd, bytes + done, size - done)
                                 : pwrite(fd, bytes + done, size - done, offset + (off_t)done);
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EINTR)
            return tbox_fail_errno("cannot write");
    }
    return 0;
}

int tbox_write(int fd, const void *bytes, size_t size)
{
    return write_fully(fd, bytes, size, -1);
}

int tbox_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    return write_fully(fd, bytes, size, (off_t)offset);
}

int tbox_send(int socket, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EINTR)
            return tbox_fail_errno("cannot write");
    }
    return 0;
}

int tbox_copy_range(int from, uint64_t start, uint64_t size, int to)
{
    off_t offset = (off_t)start, end = (off_t)(start + size);
#ifdef __linux__
    /* The kernel may share the blocks in place of copying them. Where it declines or fails, the
     * loop below goes on from there and finds the cause. */
    while (offset < end && copy_file_range(from, &offset, to, NULL, (size_t)(end - offset), 0) > 0)
        continue;
#endif
    if (offset == end)
        return 0;

    char *bytes = tbox_new(tbox_min(COPY_STEP, (size_t)(end - offset)), 1);
    int status = bytes != NULL ? 0 : -1;
    for (; status == 0 && offset < end; offset += COPY_STEP) {
        size_t step = tbox_min(COPY_STEP, (size_t)(end - offset));
        status = tbox_read_at(from, bytes, step, (uint64_t)offset);
        if (status == 0)
            status = tbox_write(to, bytes, step);
    }
    free(bytes);
    return status;
}

int tbox_copy_file(int from, int to)
{
    struct stat source;
    if (fstat(from, &source) < 0)
        return tbox_fail_errno("cannot read");
    return tbox_copy_range(from, 0, (uint64_t)source.st_size, to);
}

int tbox_sync(int fd)
{
    const char *setting = getenv("DFILE_SYNC");
    if (setting != NULL && strcmp(setting, "0") == 0)
        return 0;
    /* EINVAL: this kind of file has nothing to sync. */
    return fsync(fd) < 0 && errno != EINVAL ? tbox_fail_errno("cannot sync") : 0;
}

int tbox_stat(const char *path, struct stat *file)
{
    if (stat(path, file) == 0)
        return 1;
    return errno == ENOENT ? 0 : tbox_fail_errno("cannot examine");
}

char *tbox_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (slash == NULL)
        return tbox_string(tbox_slice_of("."));
    return tbox_string((tbox_slice_t){path, tbox_max((size_t)(slash - path), 1)});
}

int tbox_make_parents(const char *path)
{
    char *parent = tbox_parent(path);
    if (parent == NULL)
        return -1;
    int status = 0;
    if (access(parent, F_OK) < 0 && errno == ENOENT && strcmp(parent, path) != 0) {
        status = tbox_make_parents(parent);
        if (status == 0 && mkdir(parent, 0777) < 0 && errno != EEXIST)
            status = tbox_fail_errno("cannot make the directory %s", parent);
    }
    free(parent);
    return status;
}
