/* Lock files, of two kinds. A real lock is flock(2) on the file, and ends with the last process
 * that has it open. A quasi lock is the file's existence, and outlives a holder that is killed.
 * Reasons start with the path. */
#ifndef LOCK_H
#define LOCK_H

#include <stdbool.h>
#include <sys/types.h>

/* A zeroed one is not held. */
typedef struct {
    char *path;
    int fd;
    bool quasi;
} lock_t;

/* Makes the file if need be, and waits for the lock; it gives up only if we are told to stop while
 * it is stuck. */
int lock_wait(lock_t *lock, const char *path, bool quasi);

/* For a lock that stands for a command. The first returns 1 with the lock held, 0 if another has
 * it, or -1. It also finds the lock taken while the process last named by the second is alive: some
 * programs close what they inherit. */
int lock_try_for_command(lock_t *lock, const char *path, bool quasi);
int lock_name_command(const lock_t *lock, pid_t command);

/* Lets go. The file of a real lock stays, with any share in it that children have. */
void lock_release(lock_t *lock);

/* Lets go and removes the file. No other process may be trying the lock meanwhile. */
void lock_remove(lock_t *lock);

#endif
