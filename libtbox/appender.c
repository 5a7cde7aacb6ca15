/* Most of a write's time goes in the kernel's finding pages and blocks for it. Once a file has
 * shown itself to be large, three things lessen that:
 *
 * - Its blocks are allocated ahead, many at once.
 * - Writes end at multiples of 64 KiB, so that the page cache can use large pages. What is over,
 * the tail, waits for the next.
 * - With enough threads, the bytes are copied in through a mapping (mapper.h), since a file system
 *   lets only one thread at a time write to a file. Small writes are gathered for that in the tail.
 */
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
#include "tbox/tempfile.h"

enum { LARGE_FILE = 1 << 20, ALIGNMENT = 64 << 10, MOST_AHEAD = 32 << 20 };

/* Gathering is one more copy, so it takes more threads to pay than giving does. */
enum { GATHERED = 256 << 10, THREADS_TO_GATHER = 8 };

struct tbox_appender {
    int fd;
    unsigned threads;
    uint64_t start, written, allocated; /* offsets in the file; the tail comes at `written` */
    bool is_large, allocates, owns_fd;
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

tbox_appender_t *tbox_appender_new_scratch(void)
{
    const int fd = tbox_scratch_file();
    tbox_appender_t *appender = fd >= 0 ? tbox_appender_new(fd, 1) : NULL;
    if (appender != NULL)
        appender->owns_fd = true;
    else if (fd >= 0)
        close(fd);
    return appender;
}

int tbox_appender_fd(const tbox_appender_t *appender)
{
    return appender->fd;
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
static bool allocate(tbox_appender_t *appender, size_t size)
{
    const uint64_t end = appender->written + appender->tail.size + size;
    if (!appender->is_large && end - appender->start >= LARGE_FILE) {
        appender->is_large = true;
        appender->allocates = can_allocate(appender->fd);
    }
#ifdef __linux__
    if (appender->allocates && end > appender->allocated) {
        const uint64_t from = tbox_max(appender->allocated, appender->written);
        appender->allocated = end + tbox_min(tbox_max(end / 8, LARGE_FILE), MOST_AHEAD);
        appender->allocates =
            fallocate(appender->fd, 0, (off_t)from, (off_t)(appender->allocated - from)) == 0;
    }
#endif
    return appender->allocates;
}

static int put(tbox_appender_t *appender, tbox_slice_t bytes)
{
    appender->written += bytes.size;
    return tbox_write_at(appender->fd, bytes.data, bytes.size, appender->written - bytes.size);
}

static int put_tail(tbox_appender_t *appender)
{
    const tbox_slice_t tail = tbox_buffer_slice(&appender->tail);
    appender->tail.size = 0;
    return put(appender, tail);
}

static int put_mapped(tbox_appender_t *appender, tbox_buffer_t *bytes)
{
    if (appender->mapper == NULL &&
        !(appender->mapper = tbox_mapper_new(appender->fd, appender->threads)))
        return -1;
    const uint64_t offset = appender->written;
    appender->written += bytes->size;
    return tbox_mapper_copy(appender->mapper, bytes, offset);
}

static int gather(tbox_appender_t *appender, tbox_slice_t bytes)
{
    tbox_buffer_t *tail = &appender->tail;
    for (size_t size; bytes.size > 0; bytes = tbox_slice_from(bytes, size)) {
        size = tbox_min(bytes.size, GATHERED - tail->size);
        if (tbox_buffer_add(tail, (tbox_slice_t){bytes.data, size}) < 0 ||
            (tail->size == GATHERED && put_mapped(appender, tail) < 0))
            return -1;
    }
    return 0;
}

int tbox_appender_write(tbox_appender_t *appender, tbox_slice_t bytes)
{
    if (allocate(appender, bytes.size) && appender->threads >= THREADS_TO_GATHER)
        return gather(appender, bytes);
    if (!appender->is_large)
        return put(appender, bytes);

    const size_t gap = ALIGNMENT - (appender->written + appender->tail.size) % ALIGNMENT;
    if (bytes.size < gap)
        return tbox_buffer_add(&appender->tail, bytes);
    if (appender->tail.size > 0) {
        if (tbox_buffer_add(&appender->tail, (tbox_slice_t){bytes.data, gap}) < 0 ||
            put_tail(appender) < 0)
            return -1;
        bytes = tbox_slice_from(bytes, gap);
    }
    const size_t over = (appender->written + bytes.size) % ALIGNMENT;
    assert(over <= bytes.size);
    if (put(appender, (tbox_slice_t){bytes.data, bytes.size - over}) < 0)
        return -1;
    return tbox_buffer_add(&appender->tail, tbox_slice_from(bytes, bytes.size - over));
}

int tbox_appender_give(tbox_appender_t *appender, tbox_buffer_t *bytes)
{
    const tbox_slice_t slice = tbox_buffer_slice(bytes);
    if (!tbox_giving_pays(appender->threads, slice.size) || !allocate(appender, slice.size)) {
        bytes->size = 0;
        return tbox_appender_write(appender, slice);
    }
    return put_tail(appender) < 0 ? -1 : put_mapped(appender, bytes);
}

int tbox_appender_flush(tbox_appender_t *appender)
{
    return put_tail(appender) < 0 || (appender->mapper && tbox_mapper_wait(appender->mapper) < 0)
               ? -1
               : 0;
}

int tbox_appender_finish(tbox_appender_t *appender)
{
    if (tbox_appender_flush(appender) < 0)
        return -1;
    const off_t end = (off_t)appender->written;
    if ((appender->allocated > appender->written && ftruncate(appender->fd, end) < 0) ||
        lseek(appender->fd, end, SEEK_SET) < 0)
        return tbox_fail_errno("cannot write");
    return 0;
}

void tbox_appender_free(tbox_appender_t *appender)
{
    if (appender == NULL)
        return;
    tbox_mapper_free(appender->mapper);
    if (appender->owns_fd)
        close(appender->fd);
    tbox_buffer_free(&appender->tail);
    free(appender);
}
