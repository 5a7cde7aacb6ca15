/* Taking one lock, waiting for it, and taking a set of them without deadlock. */
#include "lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recover.h"
#include "tbox/machine.h"

static const off_t FIRST_BYTE = (off_t)1 << 62;
static const double QUIET_SECONDS = 1.0;

/* Linux allows a process 65,530 mappings unless it is told otherwise. */
enum { MOST_KEPT_LOCKS = 30000, LONGEST_PAUSE_MS = 8, DRAIN_STEP = 16 << 10 };

/* With TBOX_SHARED: the lock counts only if nobody else shares it. */
enum { ALONE = TBOX_SHARED << 1 };

/* The bits above these choose among a folder's bytes, and are 0 for a file. */
enum { NAME_SHIFT = 8, NAME_COUNT = 1 << 23 };

static atomic_size_t kept_locks;

unsigned tbox_byte_for_name(const char *name)
{
    const unsigned number = tbox_checksum(TBOX_CHECKSUM_START, tbox_slice_of(name)) % NAME_COUNT;
    return (number + 1) << NAME_SHIFT | TBOX_WRITE;
}

static struct flock range_of(unsigned bytes)
{
    const unsigned covered = bytes & (TBOX_SHARED - 1);
    return (struct flock){.l_type = bytes & TBOX_SHARED ? F_RDLCK : F_WRLCK,
                          .l_start = FIRST_BYTE + (bytes >> NAME_SHIFT) + __builtin_ctz(covered),
                          .l_len = __builtin_popcount(covered)};
}

/* Whether another's lock is in the way of this one. */
static bool is_contested(int fd, unsigned bytes)
{
    struct flock range = range_of(bytes);
    return fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/* As fcntl(2). */
static int set_lock(int fd, unsigned bytes, bool blocks)
{
    struct flock range = range_of(bytes);
    if (fcntl(fd, blocks ? F_OFD_SETLKW : F_OFD_SETLK, &range) < 0)
        return -1;
    if (!(bytes & ALONE) || !is_contested(fd, bytes & ~(unsigned)TBOX_SHARED))
        return 0;
    range.l_type = F_UNLCK;
    if (fcntl(fd, F_OFD_SETLK, &range) == 0)
        errno = EAGAIN;
    return -1;
}

static bool has_open_pipe(const tbox_wait_t *wait)
{
    for (size_t i = 0; i < wait->pipe_count; i++)
        if (wait->pipes[i] >= 0)
            return true;
    return false;
}

/* The lock's holder may be blocked on a pipe that we have stopped reading. */
static bool drain_some(const tbox_wait_t *wait)
{
    bool drained = false;
    for (size_t i = 0; i < wait->pipe_count; i++) {
        char bytes[DRAIN_STEP];
        if (poll(&(struct pollfd){wait->pipes[i], POLLIN, 0}, 1, 0) <= 0)
            continue;
        drained = true;
        if (read(wait->pipes[i], bytes, sizeof bytes) <= 0)
            wait->pipes[i] = -1;
    }
    return drained;
}

static void report_long_wait(tbox_wait_t *wait, const char *path)
{
    if (wait->since == 0)
        wait->since = tbox_now();
    if (wait->reported || tbox_now() < wait->since + QUIET_SECONDS)
        return;
    wait->reported = true;
    tbox_notify("%s: waiting for another run to finish with it", path);
}

/* A run that does not want the WRITE byte has it already, and so the UPDATE lock is its own. */
static bool awaits_other_turn(int fd, unsigned bytes)
{
    return bytes & TBOX_WRITE && bytes >> NAME_SHIFT == 0 &&
           is_contested(fd, TBOX_UPDATE | TBOX_SHARED);
}

/* A blocking fcntl has no time limit, so it is used only once there is nothing else to watch. */
int tbox_lock_descriptor(int fd, const char *path, unsigned bytes, tbox_wait_t *wait)
{
    for (int pause = 1;; pause += pause < LONGEST_PAUSE_MS) {
        const bool blocks =
            wait != NULL && wait->reported && !wait->has_turn && !has_open_pipe(wait);
        if (set_lock(fd, bytes, blocks) == 0)
            return TBOX_LOCKED;
        if (errno == ENOLCK || errno == ENOSYS || errno == ENOTSUP || errno == EINVAL)
            return TBOX_NO_LOCKS;
        if (errno != EAGAIN && errno != EACCES && errno != EINTR)
            return tbox_fail_errno("%s: cannot lock", path);
        if (wait == NULL)
            return TBOX_BUSY;
        report_long_wait(wait, path);
        if (wait->has_turn && wait->reported && awaits_other_turn(fd, bytes))
            return TBOX_BUSY;
        if (!drain_some(wait))
            poll(NULL, 0, pause);
    }
}

bool tbox_may_keep_lock(void)
{
    return kept_locks < MOST_KEPT_LOCKS;
}

/* A lock lasts until its file is closed, and a mapping keeps the file open. So there may be more
 * locks than a process has descriptors. */
int tbox_lock_keep(tbox_lock_t *lock, int fd)
{
    void *mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (mapping != MAP_FAILED) {
        madvise(mapping, 1, MADV_DONTFORK); /* or a child could hold the lock for ever */
        *lock = (tbox_lock_t){getpid(), mapping, -1};
    } else if ((fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) >= 0) {
        *lock = (tbox_lock_t){getpid(), NULL, fd};
    } else {
        return tbox_fail_errno("cannot keep a lock");
    }
    kept_locks++;
    return 0;
}

void tbox_unlock(tbox_lock_t *lock)
{
    if (lock->holder == 0 || lock->holder != getpid())
        return;
    if (lock->mapping != NULL)
        munmap(lock->mapping, 1);
    else
        close(lock->fd);
    *lock = (tbox_lock_t){0};
    kept_locks--;
}

static bool is_denial(int error)
{
    return error == EACCES || error == EPERM || error == EROFS || error == ETXTBSY ||
           error == EISDIR;
}

/* An exclusive lock needs a descriptor that can write. Failing that, a shared one is held alone. */
static int open_to_lock(const char *path, unsigned *bytes)
{
    const int flags = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    if (!(*bytes & TBOX_SHARED)) {
        int fd = open(path, O_RDWR | flags);
        if (fd >= 0 || !is_denial(errno) || (fd = open(path, O_WRONLY | flags)) >= 0)
            return fd;
        *bytes |= TBOX_SHARED | ALONE;
    }
    return open(path, O_RDONLY | flags);
}

int tbox_lock(tbox_lock_t *lock, const char *path, unsigned bytes, tbox_wait_t *wait,
              struct stat *file)
{
    if (tbox_look(path, file) < 0)
        return -1;
    if (bytes >> NAME_SHIFT ? !S_ISDIR(file->st_mode) : !S_ISREG(file->st_mode))
        return TBOX_GONE;
    const int fd = open_to_lock(path, &bytes);
    if (fd < 0 && (errno == ENOENT || errno == ELOOP))
        return TBOX_GONE;
    if (fd < 0)
        return is_denial(errno) ? TBOX_NO_LOCKS : tbox_fail_errno("%s: cannot open", path);

    int status = fstat(fd, file) < 0 ? tbox_fail_errno("%s: cannot examine", path)
                                     : tbox_lock_descriptor(fd, path, bytes, wait);
    /* The run that held the lock before may have put another file in this one's place. */
    struct stat named;
    if (status == TBOX_LOCKED && tbox_look(path, &named) < 0)
        status = -1;
    if (status == TBOX_LOCKED && !tbox_same_file(&named, file))
        status = TBOX_GONE;
    if (status == TBOX_LOCKED && tbox_lock_keep(lock, fd) < 0)
        status = tbox_fail_within("%s", path);
    const int error = errno;
    close(fd);
    errno = error;
    return status;
}

/* Two names may be hard links to one file, whose lock we then hold already. */
static bool is_covered(const tbox_claim_t claims[], size_t count, const tbox_claim_t *claim)
{
    for (const tbox_claim_t *other = claims; other < claims + count; other++)
        if (other->lock.holder != 0 && tbox_same_file(&other->file, &claim->file) &&
            !(other->bytes & TBOX_SHARED) &&
            other->bytes >> NAME_SHIFT == claim->bytes >> NAME_SHIFT)
            return true;
    return false;
}

/* A file that is gone by now is noticed when the names are checked. */
static int claim_one(tbox_claim_t *claim, tbox_wait_t *wait)
{
    const int status = tbox_lock(&claim->lock, claim->path, claim->bytes, wait, &claim->file);
    if (status == TBOX_NO_LOCKS && claim->is_vital)
        return tbox_fail_errno("%s: cannot lock", claim->path);
    if (status == TBOX_GONE && S_ISREG(claim->file.st_mode))
        claim->file = (struct stat){0};
    if (!claim->is_vital && !tbox_may_keep_lock())
        tbox_unlock(&claim->lock);
    return status == TBOX_GONE || status == TBOX_NO_LOCKS ? TBOX_LOCKED : status;
}

int tbox_claims_hold(tbox_claim_t claims[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tbox_claim_t *claim = &claims[i];
        struct stat named;
        if (tbox_settle(claim->path, !(claim->bytes & TBOX_SHARED)) < 0 ||
            tbox_look(claim->path, &named) < 0)
            return -1;
        if (!tbox_same_file(&named, &claim->file))
            return 0;
        claim->file = named;
    }
    return 1;
}

/* Only the first lock is waited for. If another is busy, all are let go and it becomes the first.
 */
int tbox_claim_all(tbox_claim_t claims[], size_t count, tbox_wait_t *wait)
{
    for (size_t first = 0; count > 0;) {
        int status = claim_one(&claims[first], wait);
        size_t busy = count;
        for (size_t i = 0; i < count && status == TBOX_LOCKED && busy == count; i++) {
            if (i == first || (status = claim_one(&claims[i], NULL)) != TBOX_BUSY)
                continue;
            status = TBOX_LOCKED;
            busy = is_covered(claims, count, &claims[i]) ? count : i;
        }
        const int held =
            status == TBOX_LOCKED && busy == count ? tbox_claims_hold(claims, count) : 0;
        if (held > 0)
            break;
        tbox_release_all(claims, count);
        if (status != TBOX_LOCKED || held < 0)
            return held < 0 ? -1 : status;
        first = busy < count ? busy : first;
    }
    return TBOX_LOCKED;
}

void tbox_release_all(tbox_claim_t claims[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        tbox_unlock(&claims[i].lock);
}
