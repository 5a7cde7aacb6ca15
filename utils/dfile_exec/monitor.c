/* The runner and the monitor share a page of memory. The runner writes its orders there and sends
 * WAKE_SIGNAL, which the kernel also sends when the runner dies. The monitor writes the tail there.
 *
 * The monitor exits when it has no descriptor left to look after. If it is told to finish before
 * that, because the unit has left a daemon behind, a child of its own takes the rest over. One that
 * can be used again goes idle instead of exiting, and keeps the read end of its pipe. The runner
 * then gets a new write end by opening that descriptor in /proc. */
#include "monitor.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdnoreturn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tbox/file.h"
#include "tbox/machine.h"
#include "tbox/process.h"

enum { WAKE_SIGNAL = SIGUSR1, COPY_SIZE = 64 << 10, KILL_POLL_MILLISECONDS = 20 };

/* The places in the monitor's list of descriptors. */
enum { WAKE, STDERR, FIRST_PIPE };

struct monitor_shared {
    _Atomic pid_t group;
    _Atomic size_t released;
    _Atomic bool finishing, idle;
    int stderr_from; /* the read end in the monitor, or -1 */
    size_t tail_size;
    char tail[MONITOR_TAIL_SIZE];
};

typedef struct {
    const monitor_duties_t *duties;
    struct monitor_shared *shared;
    struct pollfd *watched; /* a closed one is -1 */
    size_t watched_count;
    pid_t runner;
    bool detached;  /* the runner has been answered, and no longer waits for this process */
    double kill_at; /* infinity unless the unit has been sent TERM */
} watch_t;

static struct {
    monitor_t *items;
    size_t count, capacity;
} spares;

static bool is_reusable(const monitor_duties_t *duties)
{
    return duties->pipe_count == 0 && duties->stderr_to == STDERR_FILENO;
}

static bool is_needed(const watch_t *watch, int fd)
{
    for (size_t i = 0; i < watch->watched_count; i++)
        if (watch->watched[i].fd == fd)
            return true;
    return fd == watch->duties->stderr_to;
}

/* The others include the runner's lock on the log and the read ends of the pipes. */
static int close_other_descriptors(const watch_t *watch)
{
    DIR *open_files = opendir("/proc/self/fd");
    if (open_files == NULL)
        return -1;
    for (const struct dirent *entry; (entry = readdir(open_files)) != NULL;) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != dirfd(open_files) && !is_needed(watch, fd))
            close(fd);
    }
    return closedir(open_files);
}

static void stop_watching(struct pollfd *watched)
{
    if (watched->fd >= 0)
        close(watched->fd);
    watched->fd = -1;
}

static void add_to_tail(struct monitor_shared *shared, const char *bytes, size_t size)
{
    size_t added = tbox_min(size, MONITOR_TAIL_SIZE);
    size_t kept = tbox_min(shared->tail_size, MONITOR_TAIL_SIZE - added);
    memmove(shared->tail, shared->tail + shared->tail_size - kept, kept);
    memcpy(shared->tail + kept, bytes + size - added, added);
    shared->tail_size = kept + added;
}

/* Copies what is in the pipe now, and returns whether more may come. A failure to pass it on must
 * not hold the unit up. */
static bool copy_stderr(watch_t *watch)
{
    static char bytes[COPY_SIZE];
    const struct pollfd *source = &watch->watched[STDERR];
    int waiting = 0;
    if (source->fd < 0 || ioctl(source->fd, FIONREAD, &waiting) < 0)
        return false;
    for (ssize_t size; waiting > 0 && (size = read(source->fd, bytes, sizeof bytes)) > 0;) {
        if (!watch->detached)
            add_to_tail(watch->shared, bytes, (size_t)size);
        tbox_write(watch->duties->stderr_to, bytes, (size_t)size);
        waiting -= (int)size;
    }
    return !(source->revents & POLLHUP);
}

/* Closes the pipes that are released or have no reader, and returns whether any is still held. */
static bool tend_pipes(watch_t *watch)
{
    bool held = false;
    for (size_t i = 0; i < watch->duties->pipe_count; i++) {
        struct pollfd *pipe = &watch->watched[FIRST_PIPE + i];
        if (i < watch->shared->released || (pipe->revents & POLLERR))
            stop_watching(pipe);
        held |= pipe->fd >= 0;
    }
    return held;
}

/* Without the runner nobody learns whether a stage succeeded, so the pipeline cannot go on. */
static void stop_pipeline(watch_t *watch)
{
    pid_t group = watch->shared->group;
    if (group > 0 && isinf(watch->kill_at)) {
        kill(-group, SIGTERM);
        watch->kill_at = tbox_now() + watch->duties->grace;
    } else if (group > 0 && tbox_now() >= watch->kill_at) {
        kill(-group, SIGKILL);
        watch->detached = true;
    }
}

static void take_wake_signal(const watch_t *watch)
{
    struct signalfd_siginfo wake;
    tbox_read(watch->watched[WAKE].fd, &wake, sizeof wake);
}

static void await_next_unit(const watch_t *watch)
{
    watch->shared->idle = true;
    if (getppid() == watch->runner)
        kill(watch->runner, SIGCHLD);
    for (; watch->shared->idle; take_wake_signal(watch))
        if (getppid() != watch->runner)
            _exit(EXIT_SUCCESS);
}

static noreturn void serve(watch_t *watch)
{
    for (int pause = 0;;) {
        /* It is read before the poll, which therefore sees all that the unit wrote. */
        const bool finishing = watch->shared->finishing && !watch->detached;
        if (poll(watch->watched, watch->watched_count, finishing ? 0 : pause) < 0)
            continue;
        if (watch->watched[WAKE].revents != 0)
            take_wake_signal(watch);
        const bool copying = copy_stderr(watch), held = tend_pipes(watch);
        if (!copying && is_reusable(watch->duties) && !watch->detached) {
            await_next_unit(watch);
            continue;
        }
        if (!copying)
            stop_watching(&watch->watched[STDERR]);
        if ((!held && !copying) || (finishing && fork() != 0))
            _exit(EXIT_SUCCESS);
        watch->detached |= finishing;

        bool orphaned = held && !watch->detached && getppid() != watch->runner;
        if (orphaned)
            stop_pipeline(watch);
        pause = orphaned ? KILL_POLL_MILLISECONDS : -1;
    }
}

/* Every signal stays blocked: only KILL may end the monitor before its work is done. */
static noreturn void become_monitor(const monitor_duties_t *duties, struct monitor_shared *shared,
                                    pid_t runner)
{
    watch_t watch = {duties, shared, .watched_count = FIRST_PIPE + duties->pipe_count,
                     .runner = runner, .kill_at = INFINITY};
    if ((watch.watched = tbox_new(watch.watched_count, sizeof *watch.watched)) == NULL)
        _exit(EXIT_FAILURE);
    watch.watched[WAKE] = (struct pollfd){.fd = -1, .events = POLLIN};
    watch.watched[STDERR] = (struct pollfd){.fd = shared->stderr_from, .events = POLLIN};
    for (size_t i = 0; i < duties->pipe_count; i++)
        watch.watched[FIRST_PIPE + i].fd = duties->pipes[i];

    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    if (setpgid(0, 0) < 0 || prctl(PR_SET_PDEATHSIG, WAKE_SIGNAL) < 0 ||
        close_other_descriptors(&watch) < 0 ||
        (watch.watched[WAKE].fd = signalfd(-1, &wake, 0)) < 0)
        _exit(EXIT_FAILURE);
    serve(&watch);
}

static int start_process(monitor_t *monitor, const monitor_duties_t *duties, int stderr_from)
{
    struct monitor_shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return tbox_fail("out of memory");
    monitor->shared = shared;
    shared->stderr_from = stderr_from;

    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    pid_t runner = getpid(), pid = fork();
    if (pid == 0)
        become_monitor(duties, shared, runner);
    int status = pid < 0 ? tbox_fail_errno("cannot start a process") : 0;
    sigprocmask(SIG_SETMASK, &usual, NULL);
    monitor->pid = pid > 0 ? pid : 0;
    return status;
}

static void end_spare(monitor_t *spare)
{
    if (spare->pid > 0 && kill(spare->pid, SIGKILL) == 0)
        waitpid(spare->pid, NULL, 0);
    spare->pid = 0;
    monitor_free(spare);
}

static bool take_spare(monitor_t *monitor, int *stderr_fd)
{
    *monitor = spares.items[--spares.count];
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/fd/%d", (long)monitor->pid,
             monitor->shared->stderr_from);
    if (monitor->pid == 0 || (*stderr_fd = open(path, O_WRONLY | O_CLOEXEC)) < 0) {
        end_spare(monitor);
        return false;
    }
    monitor->shared->tail_size = 0;
    monitor->shared->finishing = false;
    monitor->shared->idle = false;
    kill(monitor->pid, WAKE_SIGNAL);
    return true;
}

int monitor_start(monitor_t *monitor, const monitor_duties_t *duties, int *stderr_fd)
{
    if (is_reusable(duties) && spares.count > 0 && take_spare(monitor, stderr_fd))
        return 0;
    if (duties->stderr_to < 0)
        return start_process(monitor, duties, -1);
    int ends[2];
    if (tbox_pipe(ends) < 0)
        return -1;
    int status = start_process(monitor, duties, ends[0]);
    close(ends[0]);
    *stderr_fd = ends[1];
    return status;
}

void monitor_set_group(monitor_t *monitor, pid_t group)
{
    if (monitor->pid > 0)
        monitor->shared->group = group;
}

void monitor_release(monitor_t *monitor, size_t count)
{
    if (monitor->pid > 0 && count > monitor->shared->released) {
        monitor->shared->released = count;
        kill(monitor->pid, WAKE_SIGNAL);
    }
}

bool monitor_finish(monitor_t *monitor)
{
    if (monitor->pid == 0 || monitor->shared->idle)
        return true;
    if (!monitor->shared->finishing) {
        monitor->shared->finishing = true;
        kill(monitor->pid, WAKE_SIGNAL);
    }
    return false;
}

tbox_slice_t monitor_tail(const monitor_t *monitor)
{
    if (monitor->shared == NULL)
        return tbox_slice_of("");
    return (tbox_slice_t){monitor->shared->tail, monitor->shared->tail_size};
}

void monitor_free(monitor_t *monitor)
{
    if (monitor->pid > 0 && TBOX_RESERVE(spares.items, spares.capacity, spares.count + 1) == 0)
        spares.items[spares.count++] = *monitor;
    else if (monitor->shared != NULL)
        munmap(monitor->shared, sizeof *monitor->shared);
    *monitor = (monitor_t){0};
}

void monitor_forget_spare(pid_t pid)
{
    for (size_t i = 0; i < spares.count; i++)
        if (spares.items[i].pid == pid)
            spares.items[i].pid = 0;
}

void monitor_end_spares(void)
{
    while (spares.count > 0)
        end_spare(&spares.items[--spares.count]);
}
