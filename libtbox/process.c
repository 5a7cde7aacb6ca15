/* Starting child processes, with their pipes, and waiting for them. */
#include "tbox/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tbox/memory.h"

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

static bool is_among(const char *variable, const char *const settings[])
{
    for (; *settings != NULL; settings++)
        if (strncmp(variable, *settings, strcspn(*settings, "=") + 1) == 0)
            return true;
    return false;
}

/* Free the array, but not its strings. */
static const char **environment_with(const char *const settings[])
{
    size_t ours = 0, count = 0;
    while (environ != NULL && environ[ours] != NULL)
        ours++;
    while (settings[count] != NULL)
        count++;
    const char **environment = tbox_new(count + ours + 1, sizeof *environment);
    if (environment == NULL)
        return NULL;
    memcpy(environment, settings, count * sizeof *settings);
    for (size_t i = 0; i < ours; i++)
        if (!is_among(environ[i], settings))
            environment[count++] = environ[i];
    return environment;
}

static pid_t spawn_with_settings(tbox_command_t command, const char *const settings[])
{
    const char **environment = NULL;
    if (settings != NULL && (environment = environment_with(settings)) == NULL)
        return -1;
    command.environment = environment;
    pid_t pid = tbox_spawn(&command);
    free(environment);
    return pid;
}

int tbox_child_start(tbox_child_t *child, const char *const argv[], int input, int output)
{
    /* Nobody reads the complaints until the end, so writing them must never block. */
    int complaints[2];
    if (pipe2(complaints, O_CLOEXEC | O_NONBLOCK) < 0)
        return tbox_fail_errno("cannot make a pipe");

    int nothing = input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
    tbox_command_t command = {argv, .fds = {input < 0 ? nothing : input, output, complaints[1]}};
    pid_t pid = command.fds[0] < 0 ? tbox_fail_errno("cannot open /dev/null")
                                   : spawn_with_settings(command, child->settings);
    if (nothing >= 0)
        close(nothing);
    close(complaints[1]);
    if (pid < 0) {
        close(complaints[0]);
        return -1;
    }
    child->pid = pid;
    child->complaints = complaints[0];
    snprintf(child->name, sizeof child->name, "%s", argv[0]);
    return 0;
}

static int judge_end(const tbox_child_t *child, int status)
{
    if (WIFSIGNALED(status))
        return tbox_fail("%s was killed by signal %d", child->name, WTERMSIG(status));
    char text[512] = "";
    ssize_t size = read(child->complaints, text, sizeof text - 1);
    const char *line = text + strspn(text, "\n");
    const int length = (int)strcspn(line, "\n");
    if (status != 0)
        return tbox_fail("%s failed with exit code %d%s%.*s", child->name, WEXITSTATUS(status),
                         size > 0 ? ": " : "", length, line);
    if (child->fatal_complaint != NULL && strstr(text, child->fatal_complaint) != NULL)
        return tbox_fail("%s left data unread: %.*s", child->name, length, line);
    return 0;
}

int tbox_child_finish(tbox_child_t *child)
{
    if (child->pid == 0)
        return 0;
    int status, result = wait_for(child->pid, &status);
    if (result == 0)
        result = judge_end(child, status);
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
