#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "signals.h"
#include "tbox/file.h"
#include "tbox/process.h"
#include "tool.h"

#define GRACE_VARIABLE "DFILE_GRACE"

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
    const char *path = command->files[STDOUT_FILENO];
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
        const char *path = command->files[fd];
        /* Outside the terminal's foreground group, a read of it would stop the unit for ever. */
        if (path == NULL && fd == STDIN_FILENO && isatty(fd))
            path = "/dev/null";
        if (path == NULL)
            continue;
        int flags = O_RDONLY;
        if (fd != STDIN_FILENO) {
            flags = O_WRONLY | O_CREAT | O_APPEND | (command->shared[fd] ? 0 : O_TRUNC);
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
static pid_t spawn_in(const tbox_strings_t *environment, const tbox_command_t *process)
{
    char **own = environ;
    if (environment->items != NULL)
        environ = environment->items;
    pid_t pid = tbox_spawn(process);
    environ = own;
    return pid;
}

/* Starts the next stage, and leaves in fds[0] what the one after it is to read. */
static int start_stage(launch_t *launch, const command_t *command, int fds[STREAM_COUNT],
                       bool grouped)
{
    int pipe[2] = {-1, -1};
    bool last = launch->running + 1 == command->stage_count;
    if (!last && tbox_pipe(pipe) < 0)
        return -1;
    tbox_command_t process = {.argv = (const char *const *)command->stages[launch->running].items,
                              .fds = {fds[0], last ? fds[1] : pipe[1], fds[2]},
                              .grouped = grouped,
                              .group = launch->leader};
    pid_t pid = spawn_in(&command->environment, &process);
    if (pid < 0 && errno == ENOENT)
        launch->stages[launch->running].status = W_EXITCODE(TBOX_NOT_FOUND, 0);
    close_if_open(&pipe[1]);
    close_if_open(&fds[0]);
    fds[0] = pipe[0];
    if (pid < 0)
        return -1;
    if (launch->leader == 0)
        launch->leader = pid;
    launch->stages[launch->running++].pid = pid;
    return 0;
}

void launch_start(launch_t *launch, const command_t *command, bool grouped)
{
    *launch = (launch_t){.stages = tool_need(tbox_new(command->stage_count, sizeof(stage_t))),
                         .stage_count = command->stage_count};
    for (size_t i = 0; i < launch->stage_count; i++)
        launch->stages[i].status = LAUNCH_NO_STATUS;

    int fds[STREAM_COUNT] = {-1, -1, -1};
    int status = open_files(command, fds);
    while (status == 0 && launch->running < launch->stage_count)
        status = start_stage(launch, command, fds, grouped);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        close_if_open(&fds[fd]);
    if (status < 0) {
        launch_note_trouble(launch);
        if (launch->stages[launch->running].status == LAUNCH_NO_STATUS)
            launch->stages[launch->running].status = W_EXITCODE(TBOX_CANNOT_RUN, 0);
    }
}

bool launch_note_end(launch_t *launch, pid_t pid, int status)
{
    for (size_t i = 0; i < launch->stage_count; i++) {
        if (launch->stages[i].pid == pid) {
            launch->stages[i] = (stage_t){.status = status};
            launch->running--;
            return true;
        }
    }
    return false;
}

void launch_note_trouble(launch_t *launch)
{
    if (launch->trouble == NULL)
        launch->trouble = tool_need(tbox_string(tbox_slice_of(tbox_error())));
}

void launch_free(launch_t *launch)
{
    free(launch->stages);
    free(launch->trouble);
    *launch = (launch_t){0};
}
