#include "lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "events.h"
#include "tbox/file.h"
#include "tbox/machine.h"

enum { FIRST_PAUSE = 50000, LONGEST_PAUSE = 10000000 }; /* nanoseconds */

static const double STUCK_SECONDS = 1, WARNING_SECONDS = 5;

/* What a lock file holds: "PID START HOST". */
typedef struct {
    char text[160];
} holder_t;

static holder_t describe(pid_t pid, intmax_t start)
{
    holder_t holder;
    struct utsname system;
    snprintf(holder.text, sizeof holder.text, "%ld %jd %s\n", (long)pid, start,
             uname(&system) == 0 ? system.nodename : "-");
    return holder;
}

static int write_holder(const lock_t *lock, holder_t holder)
{
    if (tbox_write_at(lock->fd, holder.text, strlen(holder.text), 0) < 0)
        return tbox_fail_within("%s", lock->path);
    return 0;
}

/* Returns as lock_try does, with any descriptor in *fd. */
static int take(const char *path, bool quasi, int *fd)
{
    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | (quasi ? O_EXCL : 0), 0666);
    if (*fd < 0)
        return errno == EEXIST ? 0 : tbox_fail_errno("%s: cannot open for writing", path);
    if (quasi || flock(*fd, LOCK_EX | LOCK_NB) == 0)
        return 1;
    if (errno == EWOULDBLOCK)
        return 0;
    tbox_set_error_errno("%s: cannot lock", path);
    return tbox_fail_remedy("try --quasilock");
}

int lock_try(lock_t *lock, const char *path, bool quasi)
{
    *lock = (lock_t){0};
    char *copy = tbox_string(tbox_slice_of(path));
    int fd = -1, taken = copy != NULL ? take(path, quasi, &fd) : -1;
    if (taken <= 0) {
        if (fd >= 0)
            close(fd);
        free(copy);
        return taken;
    }
    *lock = (lock_t){copy, fd, quasi};
    if (quasi && write_holder(lock, describe(getpid(), time(NULL))) < 0) {
        lock_release(lock);
        return -1;
    }
    return 1;
}

int lock_wait(lock_t *lock, const char *path, bool quasi)
{
    double since = tbox_now();
    bool warned = false;
    int taken;
    for (long pause = FIRST_PAUSE; (taken = lock_try(lock, path, quasi)) == 0;) {
        double waited = tbox_now() - since;
        if (waited > STUCK_SECONDS && events_stop_pending())
            return tbox_fail("%s: stopped while waiting for the lock", path);
        if (waited > WARNING_SECONDS && !warned) {
            tbox_warn("%s: waiting for the lock%s", path,
                      quasi ? "; remove the file if the process named in it is gone" : "");
            warned = true;
        }
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
        pause = pause < LONGEST_PAUSE ? 2 * pause : pause;
    }
    return taken < 0 ? -1 : 0;
}

/* When a living process began, in clock ticks since boot, which tells it from a later one with the
 * same number. -1 if it is gone, or the system does not say. */
static intmax_t birth_of(pid_t pid)
{
    enum { NAME_FIELD = 2, START_TIME_FIELD = 22 }; /* as in proc(5) */
    char path[32], line[512] = "";
    snprintf(path, sizeof path, "/proc/%ld/stat", (long)pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    const char *at = read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(fd);
    if (at == NULL || strncmp(at, ") Z", 3) == 0)
        return -1;
    for (int field = NAME_FIELD; field < START_TIME_FIELD && at != NULL; field++)
        at = strchr(at + 1, ' ');
    return at != NULL ? strtoll(at, NULL, 10) : -1;
}

static bool command_lives(const lock_t *lock)
{
    holder_t named = {""};
    if (pread(lock->fd, named.text, sizeof named.text - 1, 0) <= 0)
        return false;
    pid_t pid = (pid_t)strtol(named.text, NULL, 10);
    intmax_t birth = birth_of(pid);
    return birth >= 0 && tbox_slice_starts(tbox_slice_of(named.text), describe(pid, birth).text);
}

int lock_try_for_command(lock_t *lock, const char *path, bool quasi)
{
    int taken = lock_try(lock, path, quasi);
    if (taken <= 0 || quasi || !command_lives(lock))
        return taken;
    lock_release(lock);
    return 0;
}

int lock_name_command(const lock_t *lock, pid_t command)
{
    intmax_t birth = lock->quasi ? -1 : birth_of(command);
    return birth < 0 ? 0 : write_holder(lock, describe(command, birth));
}

static void let_go(lock_t *lock, bool remove_file)
{
    if (lock->path == NULL)
        return;
    close(lock->fd);
    if (remove_file && unlink(lock->path) < 0 && errno != ENOENT)
        tbox_warn("%s: cannot remove: %s", lock->path, strerror(errno));
    free(lock->path);
    *lock = (lock_t){0};
}

void lock_release(lock_t *lock)
{
    let_go(lock, lock->quasi);
}

void lock_remove(lock_t *lock)
{
    let_go(lock, true);
}
