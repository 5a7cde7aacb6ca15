/* Most of a write's time goes in the kernel's finding pages and blocks for it. Once a file has
 * shown itself to be large, three things lessen that:
 *
 * - Its blocks are allocated ahead, many at once.
 * - Writes end at multiples of 64 KiB, so that the page cache can use large pages. What is over,
 * the tail, waits for the next.
 * - With enough threads, the bytes are copied in through a mapping (mapper.h), since a file system
 *   lets only one thread at a time write to a file. */
#include "tbox/appender.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/vfs.h>
#endif

#include "mapper.h"
#include "tbox/file.h"

enum { LARGE_FILE = 1 << 20, ALIGNMENT = 64 << 10, MOST_AHEAD = 32 << 20 };

struct tbox_appender {
    int fd;
    unsigned threads;
    uint64_t start, written, allocated; /* offsets in the file; the tail comes at `written` */
    bool is_large, allocates;
    tbox_buffer_t tail;
    tbox_mapper_t *mapper;
};

tbox_appender_t *tbox_appender_new(int fd, unsigned threads)
{
    const off_t position = lseek(fd, 0, SEEK_CUR);
    if (position < 0) {
        tbox_fail_errno("cannot write");
        return NULL;
    }
    const uint64_t start = (uint64_t)position;
    tbox_appender_t *appender = tbox_new(1, sizeof *appender);
    if (appender != NULL)
        *appender = (tbox_appender_t){fd, threads, start, start, start, .is_large = false};
    return appender;
}

/* Only where blocks are overwritten in place does allocating them promise that a write will fit.
 * And under a limit on a file's size, it would raise SIGXFSZ for bytes that may never come. */
static bool can_allocate(int fd)
{
#ifdef __linux__
    enum { EXT4 = 0xef53, XFS = 0x58465342 };
    struct statfs system;
    struct rlimit limit;
    return fstatfs(fd, &system) == 0 && (system.f_type == EXT4 || system.f_type == XFS) &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
#else
    (void)fd;
    return false;
#endif
}

/* Returns whether `size` more bytes have their blocks. If the disk is too full for those ahead,
 * plain writes will find out whether it is too full for the file. */
static bool allocate(tbox_appender_t *self, size_t size)
{
    const uint64_t end = self->written + self->tail.size + size;
    if (!self->is_large && end - self->start >= LARGE_FILE) {
        self->is_large = true;
        self->allocates = can_allocate(self->fd);
    }
#ifdef __linux__
    if (self->allocates && end > self->allocated) {
        const uint64_t from = tbox_max(self->allocated, self->written);
        self->allocated = end + tbox_min(tbox_max(end / 8, LARGE_FILE), MOST_AHEAD);
        self->allocates = fallocate(self->fd, 0, (off_t)from, (off_t)(self->allocated - from)) == 0;
    }
#endif
    return self->allocates;
}

static int put(tbox_appender_t *self, tbox_slice_t bytes)
{
    self->written += bytes.size;
    return tbox_write_at(self->fd, bytes.data, bytes.size, self->written - bytes.size);
}

static int put_tail(tbox_appender_t *self)
{
    const tbox_slice_t tail = tbox_buffer_slice(&self->tail);
    self->tail.size = 0;
    return put(self, tail);
}

int tbox_appender_write(tbox_appender_t *self, tbox_slice_t bytes)
{
    allocate(self, bytes.size);
    if (!self->is_large)
        return put(self, bytes);

    const size_t gap = ALIGNMENT - (self->written + self->tail.size) % ALIGNMENT;
    if (bytes.size < gap)
        return tbox_buffer_add(&self->tail, bytes);
    if (self->tail.size > 0) {
        if (tbox_buffer_add(&self->tail, (tbox_slice_t){bytes.data, gap}) < 0 || put_tail(self) < 0)
            return -1;
        bytes = tbox_slice_from(bytes, gap);
    }
    const size_t over = (self->written + bytes.size) % ALIGNMENT;
    assert(over <= bytes.size);
    if (put(self, (tbox_slice_t){bytes.data, bytes.size - over}) < 0)
        return -1;
    return tbox_buffer_add(&self->tail, tbox_slice_from(bytes, bytes.size - over));
}

int tbox_appender_give(tbox_appender_t *self, tbox_buffer_t *bytes)
{
    const tbox_slice_t slice = tbox_buffer_slice(bytes);
    if (!tbox_giving_pays(self->threads, slice.size) || !allocate(self, slice.size)) {
        bytes->size = 0;
        return tbox_appender_write(self, slice);
    }
    if (put_tail(self) < 0 ||
        (self->mapper == NULL && !(self->mapper = tbox_mapper_new(self->fd, self->threads))))
        return -1;
    self->written += slice.size;
    return tbox_mapper_copy(self->mapper, bytes, self->written - slice.size);
}

int tbox_appender_flush(tbox_appender_t *self)
{
    return put_tail(self) < 0 || (self->mapper && tbox_mapper_wait(self->mapper) < 0) ? -1 : 0;
}

int tbox_appender_finish(tbox_appender_t *self)
{
    if (tbox_appender_flush(self) < 0)
        return -1;
    const off_t end = (off_t)self->written;
    if ((self->allocated > self->written && ftruncate(self->fd, end) < 0) ||
        lseek(self->fd, end, SEEK_SET) < 0)
        return tbox_fail_errno("cannot write");
    return 0;
}

void tbox_appender_free(tbox_appender_t *self)
{
    if (self == NULL)
        return;
    tbox_mapper_free(self->mapper);
    tbox_buffer_free(&self->tail);
    free(self);
}
