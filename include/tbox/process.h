/* Child processes: the one way that the libraries and the tools start a program. */
#ifndef TBOX_PROCESS_H
#define TBOX_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const char *const *argv;        /* argv[0] is looked for in PATH; no shell is involved */
    const char *const *environment; /* NULL for this process's own */
    int fds[3];                     /* its stdin, stdout and stderr; -1 leaves ours */
    bool grouped;                   /* put it in process group `group`; 0 starts a new one */
    pid_t group;
} tbox_command_t;

/* Starts the command with no signal blocked, and SIGPIPE and SIGXFSZ at their defaults. Returns
 * its pid, or -1 with errno set too. */
pid_t tbox_spawn(const tbox_command_t *command);

/* The exit codes that a shell gives a command that it could not start, or that a signal ended. */
enum { TBOX_CANNOT_RUN = 126, TBOX_NOT_FOUND = 127, TBOX_BY_SIGNAL = 128 };

/* A pipe whose ends no child inherits by accident. */
int tbox_pipe(int ends[2]);

/* A copy of `fd` that children inherit, above those that shell scripts reuse; or -1 and errno. */
int tbox_dup_inheritable(int fd);

/* A program that works for us, such as a decompressor. What it says on stderr becomes the reason
 * if it fails. A zeroed one is not running. */
typedef struct {
    /* These may be set before it starts. */
    const char *const *settings; /* NAME=VALUE, up to a NULL, over our own environment */
    const char *fatal_complaint; /* if it says this on stderr, it has failed even with exit 0 */

    pid_t pid;
    int complaints;
    char name[32];
} tbox_child_t;

/* `input` and `output` stay the caller's to close. An `input` of -1 is /dev/null. */
int tbox_child_start(tbox_child_t *child, const char *const argv[], int input, int output);

/* Waits for it, and fails unless it exited with 0. */
int tbox_child_finish(tbox_child_t *child);

/* Ends it if it is still running. */
void tbox_child_abandon(tbox_child_t *child);

#endif
