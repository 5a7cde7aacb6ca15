/* Starting a command's processes on this machine, and learning how they ended. */
#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "signals.h"
#include "tbox/file.h"
#include "tbox/process.h"
#include "tool.h"

#define GRACE_VARIABLE "DFILE_GRACE"

/* The wait status of a process that exited so. musl lacks the macro. */
#ifndef W_EXITCODE
#define W_EXITCODE(code, signal) ((code) << 8 | (signal))
#endif

/* A nested runner gets less, so that it has killed its units before it is killed itself. */
static const double NESTED_SHARE_OF_GRACE = 0.8;

static double grace = 5;

static void read_grace(void)
{
    const char *setting = getenv(GRACE_VARIABLE);
    if (setting != NULL && setting[0] != '\0' && parse_seconds(setting, &grace) < 0)
        tool_fail(GRACE_VARIABLE ": %s", tbox_error());
    char text[32];
    snprintf(text, sizeof text, "%.3f", grace * NESTED_SHARE_OF_GRACE);
    if (setenv(GRACE_VARIABLE, text, true) < 0)
        tool_fail("out of memory");
}

void launch_prepare(void)
{
    read_grace();
    /* A group lasts until its dead are collected, and a container's init may never do that. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signals_catch();
    signals_catch_sent_interrupt();
}

double launch_grace(void)
{
    return grace;
}

/* Returns 1, 0 or -1. */
static int is_regular(const char *path, struct stat *file)
{
    int exists = path != NULL ? tbox_stat(path, file) : 0;
    return exists < 0 ? tbox_fail_within("%s", path) : exists && S_ISREG(file->st_mode);
}

static int check_apart_from_input(const command_t *command, int fd)
{
    struct stat input, output;
    int both = is_regular(command->files[STDIN_FILENO], &input);
    if (both <= 0 || (both = is_regular(command->files[fd], &output)) <= 0)
        return both;
    if (input.st_dev == output.st_dev && input.st_ino == output.st_ino)
        return tbox_fail("%s is both stdin and an output; write to another file",
                         command->files[fd]);
    return 0;
}

int launch_empty_shared(const command_t *command)
{
    struct stat file;
    for (int fd = STDOUT_FILENO; fd < STREAM_COUNT; fd++) {
        int regular = command->shared[fd] ? is_regular(command->files[fd], &file) : 0;
        if (regular == 0)
            continue;
        if (regular < 0 || check_apart_from_input(command, fd) < 0)
            return -1;
        if (truncate(command->files[fd], 0) < 0)
            return tbox_fail_errno("cannot empty %s", command->files[fd]);
    }
    return 0;
}

int launch_sync_output(const command_t *command)
{
    struct stat file;
    const char *path = command_file(command, STDOUT_FILENO);
    int regular = is_regular(path, &file);
    if (regular <= 0)
        return regular;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return tbox_fail_errno("cannot open %s", path);
    int status = tbox_sync(fd);
    close(fd);
    return status < 0 ? tbox_fail_within("%s", path) : 0;
}

/* Outputs are opened for appending, so that stdout and stderr may be one file. */
static int open_files(const command_t *command, int fds[STREAM_COUNT])
{
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        const char *path = command_file(command, fd);
        /* Outside the terminal's foreground group, a read of it would stop the unit for ever. */
        if (path == NULL && fd == STDIN_FILENO && isatty(fd))
            path = "/dev/null";
        if (path == NULL)
            continue;
        int flags = O_RDONLY;
        if (fd != STDIN_FILENO) {
            flags = O_WRONLY | O_CREAT | O_APPEND | (command_appends(command, fd) ? 0 : O_TRUNC);
            if (check_apart_from_input(command, fd) < 0 || tbox_make_parents(path) < 0)
                return -1;
        }
        if ((fds[fd] = open(path, flags | O_CLOEXEC, 0666)) < 0)
            return tbox_fail_errno("cannot open %s", path);
    }
    return 0;
}

static void close_if_open(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* The program is looked for in the PATH that it will get, which setenv may have changed. */
static pid_t spawn_in(const scope_t *scope, const tbox_command_t *process)
{
    char **own = environ, **list = scope_environment(scope);
    environ = list;
    pid_t pid = tbox_spawn(process);
    int cause = errno;
    environ = own;
    free(list);
    errno = cause;
    return pid;
}

/* The descriptors of a launch, each -1 unless it is open. Pipe i leads from stage i to the next. */
typedef struct {
    int streams[STREAM_COUNT];
    int *read_ends, *write_ends;
    size_t pipe_count;
} plumbing_t;

static int make_pipes(plumbing_t *plumbing, size_t count)
{
    plumbing->read_ends = tool_need(tbox_new(count + 1, sizeof(int)));
    plumbing->write_ends = tool_need(tbox_new(count + 1, sizeof(int)));
    for (int ends[2]; plumbing->pipe_count < count; plumbing->pipe_count++) {
        if (tbox_pipe(ends) < 0)
            return -1;
        plumbing->read_ends[plumbing->pipe_count] = ends[0];
        plumbing->write_ends[plumbing->pipe_count] = ends[1];
    }
    return 0;
}

static void close_plumbing(plumbing_t *plumbing)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        close_if_open(&plumbing->streams[fd]);
    for (size_t i = 0; i < plumbing->pipe_count; i++) {
        close(plumbing->read_ends[i]);
        close(plumbing->write_ends[i]);
    }
    free(plumbing->read_ends);
    free(plumbing->write_ends);
}

/* With `keeps_stderr`, it puts a pipe to the monitor in the place of the stages' stderr. */
static int start_monitor(launch_t *launch, plumbing_t *plumbing, bool keeps_stderr)
{
    int *file = &plumbing->streams[STDERR_FILENO], pipe = -1;
    monitor_duties_t duties = {plumbing->write_ends, plumbing->pipe_count, -1, grace};
    if (!keeps_stderr)
        return duties.pipe_count > 0 ? monitor_start(&launch->monitor, &duties, NULL) : 0;

    duties.stderr_to = *file >= 0 ? *file : STDERR_FILENO;
    int status = monitor_start(&launch->monitor, &duties, &pipe);
    close_if_open(file);
    *file = pipe;
    return status;
}

static int start_next_stage(launch_t *launch, const command_t *command, const plumbing_t *plumbing,
                            bool grouped)
{
    const size_t index = launch->running;
    const int *streams = plumbing->streams;
    tbox_command_t process = {
        .argv = (const char *const *)command->stages[index].items,
        .fds = {index > 0 ? plumbing->read_ends[index - 1] : streams[STDIN_FILENO],
                index < plumbing->pipe_count ? plumbing->write_ends[index] : streams[STDOUT_FILENO],
                streams[STDERR_FILENO]},
        .grouped = grouped,
        .group = launch->leader};
    pid_t pid = spawn_in(&command->scope, &process);
    if (pid < 0) {
        if (errno == ENOENT)
            launch->stages[index].status = W_EXITCODE(TBOX_NOT_FOUND, 0);
        return -1;
    }
    if (launch->leader == 0) {
        launch->leader = pid;
        monitor_set_group(&launch->monitor, grouped ? pid : getpgrp());
    }
    launch->stages[launch->running++].pid = pid;
    return 0;
}

void launch_start(launch_t *launch, const command_t *command, unsigned flags)
{
    *launch = (launch_t){.stages = tool_need(tbox_new(command->stage_count, sizeof(stage_t))),
                         .stage_count = command->stage_count,
                         .successful_exits = command->successful_exits};
    for (size_t i = 0; i < launch->stage_count; i++)
        launch->stages[i].status = LAUNCH_NO_STATUS;

    plumbing_t plumbing = {.streams = {-1, -1, -1}};
    bool failed = open_files(command, plumbing.streams) < 0 ||
                  make_pipes(&plumbing, launch->stage_count - 1) < 0 ||
                  start_monitor(launch, &plumbing, flags & LAUNCH_KEEPS_STDERR) < 0;
    while (!failed && launch->running < launch->stage_count)
        failed = start_next_stage(launch, command, &plumbing, flags & LAUNCH_NEW_GROUP) < 0;
    close_plumbing(&plumbing);
    if (failed) {
        launch_note_trouble(launch);
        if (launch->stages[launch->running].status == LAUNCH_NO_STATUS)
            launch->stages[launch->running].status = W_EXITCODE(TBOX_CANNOT_RUN, 0);
    }
}

static bool has_succeeded(const launch_t *launch, const stage_t *stage)
{
    return stage->status != LAUNCH_NO_STATUS && WIFEXITED(stage->status) &&
           (stage->status == 0 || launch->successful_exits[WEXITSTATUS(stage->status)]);
}

static bool died_of(int status, int signal)
{
    return status != LAUNCH_NO_STATUS && WIFSIGNALED(status) && WTERMSIG(status) == signal;
}

/* Whether a stage's end is only the result of being stopped for another's failure. A broken pipe
 * is the exception: the stage that closed it may be collected later, and is the real cause. */
static bool is_consequence(const launch_t *launch, int status)
{
    if (!launch->broken || !launch->stopping)
        return false;
    for (size_t i = 0; i < launch->stage_count; i++)
        if (died_of(launch->stages[i].status, SIGPIPE))
            return died_of(status, SIGTERM) || died_of(status, SIGKILL);
    return true;
}

static void note_stage_end(launch_t *launch, size_t index, int status)
{
    launch->stages[index] =
        (stage_t){.status = is_consequence(launch, status) ? LAUNCH_NO_STATUS : status};
    launch->running--;
    if (launch->stopping || signals_count() > 0)
        return;

    size_t succeeded = 0;
    while (succeeded < launch->stage_count - 1 && has_succeeded(launch, &launch->stages[succeeded]))
        succeeded++;
    monitor_release(&launch->monitor, succeeded);
    if (index + 1 < launch->stage_count && !has_succeeded(launch, &launch->stages[index]))
        for (size_t later = index + 1; later < launch->stage_count; later++)
            launch->broken |= launch->stages[later].pid > 0;
}

bool launch_note_end(launch_t *launch, pid_t pid, int status)
{
    if (pid == launch->monitor.pid) {
        launch->monitor.pid = 0;
        if (status != 0 && launch->running > 0) {
            tbox_set_error("the process that watched its pipes ended early");
            launch_note_trouble(launch);
        }
        return true;
    }
    for (size_t i = 0; i < launch->stage_count; i++) {
        if (launch->stages[i].pid == pid) {
            note_stage_end(launch, i, status);
            return true;
        }
    }
    return false;
}

/* A stage that has made a group of its own is signalled with that group. */
void launch_signal_stages(const launch_t *launch, int signal, pid_t except)
{
    for (size_t i = 0; i < launch->stage_count; i++) {
        pid_t pid = launch->stages[i].pid, group = pid > 0 ? getpgid(pid) : except;
        if (group != except)
            kill(group == pid ? -pid : pid, signal);
    }
}

void launch_note_trouble(launch_t *launch)
{
    if (launch->trouble == NULL)
        launch->trouble = tool_need(tbox_string(tbox_slice_of(tbox_error())));
}

void launch_free(launch_t *launch)
{
    monitor_free(&launch->monitor);
    free(launch->stages);
    free(launch->trouble);
    *launch = (launch_t){0};
}
