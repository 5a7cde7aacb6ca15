#include "tbox/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tbox/error.h"

/* These return an error number, as posix_spawn(3) does. */
static int redirect(posix_spawn_file_actions_t *actions, const tbox_command_t *command)
{
    int error = 0;
    for (int fd = 0; fd < 3 && error == 0; fd++)
        if (command->fds[fd] >= 0)
            error = posix_spawn_file_actions_adddup2(actions, command->fds[fd], fd);
    return error;
}

static int describe(posix_spawnattr_t *attributes, const tbox_command_t *command)
{
    sigset_t none, defaults;
    sigemptyset(&none);
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    sigaddset(&defaults, SIGXFSZ);
    int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    if (command->grouped)
        flags |= POSIX_SPAWN_SETPGROUP;

    int error = posix_spawnattr_setflags(attributes, (short)flags);
    if (error == 0)
        error = posix_spawnattr_setsigmask(attributes, &none);
    if (error == 0)
        error = posix_spawnattr_setsigdefault(attributes, &defaults);
    return error != 0 ? error : posix_spawnattr_setpgroup(attributes, command->group);
}

static int spawn_with(const posix_spawn_file_actions_t *actions, const tbox_command_t *command,
                      pid_t *pid)
{
    posix_spawnattr_t attributes;
    int error = posix_spawnattr_init(&attributes);
    if (error != 0)
        return error;
    char *const *environment =
        command->environment != NULL ? (char *const *)command->environment : environ;
    if ((error = describe(&attributes, command)) == 0)
        error = posix_spawnp(pid, command->argv[0], actions, &attributes,
                             (char *const *)command->argv, environment);
    posix_spawnattr_destroy(&attributes);
    return error;
}

pid_t tbox_spawn(const tbox_command_t *command)
{
    pid_t pid = -1;
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error == 0) {
        if ((error = redirect(&actions, command)) == 0)
            error = spawn_with(&actions, command, &pid);
        posix_spawn_file_actions_destroy(&actions);
    }
    /* POSIX lets the child lag, and a later one may be about to join its group. */
    if (error == 0 && command->grouped)
        setpgid(pid, command->group);
    errno = error;
    return error != 0 ? tbox_fail_errno("cannot run %s", command->argv[0]) : pid;
}

static int reap(pid_t pid, int *status)
{
    while (waitpid(pid, status, 0) < 0)
        if (errno != EINTR)
            return -1;
    return 0;
}

static int wait_for(pid_t pid, int *status)
{
    return reap(pid, status) < 0 ? tbox_fail_errno("cannot wait for process %ld", (long)pid) : 0;
}

int tbox_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC) < 0 ? tbox_fail_errno("cannot make a pipe") : 0;
}

int tbox_dup_inheritable(int fd)
{
    enum { FIRST_BEYOND_SCRIPTS = 10 };
    return fcntl(fd, F_DUPFD, FIRST_BEYOND_SCRIPTS);
}

int tbox_child_start(tbox_child_t *child, const char *const argv[], int input, int output)
{
    /* Nobody reads the complaints until the end, so writing them must never block. */
    int complaints[2];
    if (pipe2(complaints, O_CLOEXEC | O_NONBLOCK) < 0)
        return tbox_fail_errno("cannot make a pipe");

    int nothing = input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
    tbox_command_t command = {argv, .fds = {input < 0 ? nothing : input, output, complaints[1]}};
    pid_t pid =
        command.fds[0] < 0 ? tbox_fail_errno("cannot open /dev/null") : tbox_spawn(&command);
    if (nothing >= 0)
        close(nothing);
    close(complaints[1]);
    if (pid < 0) {
        close(complaints[0]);
        return -1;
    }
    *child = (tbox_child_t){.pid = pid, .complaints = complaints[0]};
    snprintf(child->name, sizeof child->name, "%s", argv[0]);
    return 0;
}

static int fail_with_complaint(const tbox_child_t *child, int status)
{
    if (WIFSIGNALED(status))
        return tbox_fail("%s was killed by signal %d", child->name, WTERMSIG(status));
    char text[256] = "";
    ssize_t size = read(child->complaints, text, sizeof text - 1);
    const char *line = text + strspn(text, "\n");
    return tbox_fail("%s failed with exit code %d%s%.*s", child->name, WEXITSTATUS(status),
                     size > 0 ? ": " : "", (int)strcspn(line, "\n"), line);
}

int tbox_child_finish(tbox_child_t *child)
{
    if (child->pid == 0)
        return 0;
    int status, result = wait_for(child->pid, &status);
    if (result == 0 && status != 0)
        result = fail_with_complaint(child, status);
    close(child->complaints);
    child->pid = 0;
    return result;
}

void tbox_child_abandon(tbox_child_t *child)
{
    if (child->pid == 0)
        return;
    int status;
    kill(child->pid, SIGKILL);
    reap(child->pid, &status);
    close(child->complaints);
    child->pid = 0;
}
