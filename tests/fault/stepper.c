/* Runs a command, and stands between it and the kernel at every system call.
 *
 * usage: stepper MANNER CALL N COMMAND...
 *
 *     kill      SIGKILL comes in place of the Nth call of that name
 *     term      SIGTERM comes just before it
 *     once      it fails
 *     onward    so does every call after it
 *     watch     before each call that may change a file, a byte is awaited on descriptor 3
 *
 * Descriptor 3 gets a line for each call, or in watching for each of those: its name, 1 if it can
 * fail, and its first argument as a path in /proc. The calls named in STEPPER_LACKS are refused,
 * as by a file system that lacks them. A sync is counted but not done, since no power will be lost.
 * The exit status is the command's, as a shell gives it.
 *
 * Unlike shim.c, this sees the calls that the C library makes by itself. See seccomp_unotify(2). */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REPORT_FD = 3, OWN_FAILURE = 125, SIGNALLED = 128 };

typedef struct {
    long number;
    const char *name;
    int error; /* 0 if it cannot fail */
    bool may_change;
} call_t;

/* clang-format off */
#define SURE(name) {SYS_##name, #name, 0, false}
#define LOOKS(name, error) {SYS_##name, #name, error, false}
#define CHANGES(name, error) {SYS_##name, #name, error, true}

/* A call that is not here is taken to change files, and to be able to fail. */
static const call_t CALLS[] = {
    SURE(brk), SURE(execve), SURE(exit), SURE(exit_group), SURE(getegid),
    SURE(geteuid), SURE(getpid), SURE(gettid), SURE(getuid), SURE(mprotect), SURE(munmap),
    SURE(prlimit64), SURE(rseq), SURE(rt_sigaction), SURE(rt_sigprocmask), SURE(rt_sigreturn),
    SURE(set_robust_list), SURE(set_tid_address), SURE(sysinfo), SURE(tgkill), SURE(umask),
    LOOKS(close, EIO), LOOKS(faccessat, EIO), LOOKS(fcntl, ENOLCK), LOOKS(fstat, EIO),
    LOOKS(getcwd, ENOMEM), LOOKS(getdents64, EIO), LOOKS(getrandom, ENOSYS), LOOKS(lseek, EIO),
    LOOKS(madvise, ENOMEM), LOOKS(mmap, ENOMEM), LOOKS(newfstatat, EIO), LOOKS(pread64, EIO),
    LOOKS(read, EIO), LOOKS(readlinkat, EIO), LOOKS(faccessat2, EIO), LOOKS(listxattr, EIO),
    LOOKS(clone3, EAGAIN), CHANGES(fchown, EIO), CHANGES(fremovexattr, EIO),
    CHANGES(copy_file_range, ENOSPC), CHANGES(fchmod, EIO), CHANGES(fdatasync, EIO),
    CHANGES(fsync, EIO), CHANGES(ftruncate, EIO), CHANGES(linkat, ENOSPC), CHANGES(mkdirat, ENOSPC),
    CHANGES(openat, EMFILE), CHANGES(pwrite64, ENOSPC), CHANGES(renameat, EIO),
    CHANGES(renameat2, EIO), CHANGES(unlinkat, EIO), CHANGES(utimensat, EIO), CHANGES(write, ENOSPC),
#ifdef __x86_64__
    SURE(arch_prctl), LOOKS(access, EIO), LOOKS(readlink, EIO), CHANGES(link, ENOSPC),
    CHANGES(mkdir, ENOSPC), CHANGES(rename, EIO), CHANGES(rmdir, EIO), CHANGES(unlink, EIO),
    SURE(poll),
#endif
};
/* clang-format on */

static call_t identify(const struct seccomp_data *data)
{
    static char digits[sizeof "-2147483648"];
    snprintf(digits, sizeof digits, "%d", data->nr);
    call_t call = {data->nr, digits, EIO, true};
    for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
        if (CALLS[i].number == data->nr)
            call = CALLS[i];
    if (call.number == SYS_openat && !(data->args[2] & (O_CREAT | O_TRUNC)))
        call.may_change = false;
    if (call.number == SYS_fcntl && data->args[1] == F_GETFD)
        call.error = 0;
    return call;
}

static bool is_lacking(const char *name)
{
    const char *lacks = getenv("STEPPER_LACKS");
    char word[32];
    snprintf(word, sizeof word, " %s ", name);
    return lacks != NULL && strstr(lacks, word) != NULL;
}

/* The child shares our descriptors until it runs the command, and so makes the listener for us. It
 * says that it has by stopping, so kill is not held up. Nor is futex, whose count varies. */
static pid_t start(char *const command[], int *listener)
{
    if ((*listener = dup(REPORT_FD)) < 0 || close(*listener) < 0)
        err(OWN_FAILURE, "descriptor %d", REPORT_FD);
    const pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        struct sock_filter rules[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 1, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_kill, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)};
        const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
        const pid_t self = getpid();
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
            syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                    &filter) != *listener)
            err(OWN_FAILURE, "cannot listen to system calls");
        kill(self, SIGSTOP);
        execv(command[0], command);
        err(OWN_FAILURE, "%s", command[0]);
    }
    int status;
    if (child < 0 || waitpid(child, &status, WUNTRACED) < 0 || !WIFSTOPPED(status) ||
        kill(child, SIGCONT) < 0)
        errx(OWN_FAILURE, "cannot start %s", command[0]);
    return child;
}

/* Returns false once the command has ended. */
static bool receive(int listener, int process, struct seccomp_notif *notice)
{
    for (;;) {
        struct pollfd watched[] = {{listener, POLLIN, 0}, {process, POLLIN, 0}};
        if (poll(watched, 2, -1) < 0)
            err(OWN_FAILURE, "poll");
        if (!(watched[0].revents & POLLIN))
            return false;
        *notice = (struct seccomp_notif){0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, notice) == 0)
            return true;
        if (errno != ENOENT)
            err(OWN_FAILURE, "cannot receive a call");
    }
}

static void report(FILE *file, const call_t *call, const struct seccomp_notif *notice, bool waits)
{
    char byte;
    fprintf(file, "%s %d /proc/%u/fd/%d\n", call->name, call->error != 0, notice->pid,
            (int)notice->data.args[0]);
    if (waits && (fflush(file) != 0 || read(REPORT_FD, &byte, 1) != 1))
        errx(OWN_FAILURE, "the watcher has gone");
}

/* A signal may have cut the call short meanwhile. */
static void answer(int listener, const struct seccomp_notif *notice, int error)
{
    const bool is_sync = notice->data.nr == SYS_fsync || notice->data.nr == SYS_fdatasync;
    struct seccomp_notif_resp response = {notice->id, .error = -error};
    if (error == 0 && !is_sync)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) < 0 && errno != ENOENT)
        err(OWN_FAILURE, "cannot answer a call");
}

/* Only one of the two processes runs at a time, and they take turns far quicker on one processor.
 */
static void keep_to_one_processor(void)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    sched_setaffinity(0, sizeof set, &set);
}

int main(int argc, char *argv[])
{
    FILE *file = fdopen(REPORT_FD, "w");
    if (argc < 5 || file == NULL || fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC) < 0)
        errx(OWN_FAILURE, "usage: stepper MANNER CALL N COMMAND... 3>REPORT");
    const char *manner = argv[1], *name = argv[2];
    const long moment = strtol(argv[3], NULL, 10);
    const bool watches = strcmp(manner, "watch") == 0, goes_on = strcmp(manner, "onward") == 0;
    const bool fails = goes_on || strcmp(manner, "once") == 0;

    keep_to_one_processor();
    int listener, status;
    const pid_t child = start(argv + 4, &listener);
    const int process = (int)syscall(SYS_pidfd_open, child, 0);
    if (process < 0)
        err(OWN_FAILURE, "pidfd_open");
    struct seccomp_notif notice;
    for (long count = 0; receive(listener, process, &notice);) {
        const call_t call = identify(&notice.data);
        if (!watches || call.may_change)
            report(file, &call, &notice, watches);
        const bool strikes = strcmp(call.name, name) == 0 && ++count == moment;
        if (strikes && !fails)
            kill(child, strcmp(manner, "term") == 0 ? SIGTERM : SIGKILL);
        if (strikes && strcmp(manner, "kill") == 0)
            break;
        const bool is_due = fails && (strikes || (goes_on && count >= moment));
        answer(listener, &notice, is_due ? call.error : is_lacking(call.name) ? EOPNOTSUPP : 0);
    }
    if (waitpid(child, &status, 0) < 0 || fclose(file) != 0)
        err(OWN_FAILURE, "cannot finish");
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}
