/* A command's processes on this machine: its files, its pipes and how each stage ended.
 *
 *     launch_start -> launch_note_end, for each child that ends -> monitor_finish -> launch_free
 *
 * A stage sees the end of its input only when all stages before it have succeeded. If one fails,
 * the launch is `broken`, and the caller must stop the others. */
#ifndef LAUNCH_H
#define LAUNCH_H

#include <sys/types.h>

#include "command.h"
#include "monitor.h"

enum { LAUNCH_NO_STATUS = -1 };

typedef struct {
    pid_t pid;  /* 0 unless it is running */
    int status; /* as waitpid(2) gives it, or LAUNCH_NO_STATUS */
} stage_t;

enum {
    LAUNCH_NEW_GROUP = 1,    /* the processes form a group under the leader */
    LAUNCH_KEEPS_STDERR = 2, /* the monitor keeps the end of stderr */
};

/* A zeroed one has no processes. */
typedef struct {
    stage_t *stages;
    size_t stage_count, running;
    const bool *successful_exits; /* the command's */
    pid_t leader;                 /* the first process, or 0 */
    monitor_t monitor;
    bool broken;   /* a stage has failed while a later one was running */
    bool stopping; /* the stages have been told to end, so not even exit code 0 is a success */
    char *trouble; /* a reason for failure that no status tells, or NULL */
} launch_t;

/* Comes once, before any start. From then on, signals to stop are only counted. */
void launch_prepare(void);

/* The seconds that a unit has between being asked to end and being killed. */
double launch_grace(void);

/* Starts as much as it can. If that is not all, `trouble` says why, and the stage that was next
 * has a shell's exit code: 127 if there is no such command, otherwise 126. */
void launch_start(launch_t *launch, const command_t *command, unsigned flags);

/* Notes that a child has ended, if it is one of these. */
bool launch_note_end(launch_t *launch, pid_t pid, int status);

/* Signals the running stages that are not in process group `except`. */
void launch_signal_stages(const launch_t *launch, int signal, pid_t except);

/* Takes the current reason as the trouble, unless there is some already. */
void launch_note_trouble(launch_t *launch);

void launch_free(launch_t *launch);

/* Empties the outputs that launch_start will not, because they are shared. */
int launch_empty_shared(const command_t *command);

/* Puts the command's stdout file, if it has one, safely on disk. */
int launch_sync_output(const command_t *command);

#endif
