/* Taking and releasing lock files, real and quasi. */
#include "lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "signals.h"
#include "tbox/file.h"
#include "tbox/machine.h"
#include "tbox/procfs.h"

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

/* Returns as lock_try_for_command does, with any descriptor in *fd. */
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

static int lock_try(lock_t *lock, const char *path, bool quasi)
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
        if (waited > STUCK_SECONDS && signals_count() > 0)
            return tbox_fail("%s: stopped while waiting for the lock", path);
        if (waited > WARNING_SECONDS && !warned) {
            tbox_notify("%s: waiting for the lock%s", path,
                        quasi ? "; remove the file if the process named in it is gone" : "");
            warned = true;
        }
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
        pause = pause < LONGEST_PAUSE ? 2 * pause : pause;
    }
    return taken < 0 ? -1 : 0;
}

static bool command_lives(const lock_t *lock)
{
    holder_t named = {""};
    if (pread(lock->fd, named.text, sizeof named.text - 1, 0) <= 0)
        return false;
    pid_t pid = (pid_t)strtol(named.text, NULL, 10);
    tbox_proc_t process;
    return tbox_proc_find(pid, &process) &&
           tbox_slice_starts(tbox_slice_of(named.text), describe(pid, process.birth).text);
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
    tbox_proc_t process;
    if (lock->quasi || !tbox_proc_find(command, &process))
        return 0;
    return write_holder(lock, describe(command, process.birth));
}

static void let_go(lock_t *lock, bool remove_file)
{
    if (lock->path == NULL)
        return;
    close(lock->fd);
    if (remove_file && unlink(lock->path) < 0 && errno != ENOENT)
        tbox_notify("%s: cannot remove: %s", lock->path, strerror(errno));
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
