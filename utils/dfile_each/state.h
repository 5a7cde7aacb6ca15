/* The state file: for each item, three characters and a newline, so that any item's status is
 * read or written in one step. Items past its end have not begun. Reasons start with the path. */
#ifndef STATE_H
#define STATE_H

#include <stdint.h>

#include "lock.h"

typedef enum { PENDING, RUNNING, SUCCEEDED, FAILED, PHASE_COUNT } phase_t;

enum { STATUS_SIZE = 4, STATUSES_READ_AHEAD = 1024 };

typedef struct {
    char text[STATUS_SIZE + 1];
} status_t;

#define STATUS_PENDING ((status_t){"   \n"})
#define STATUS_RUNNING ((status_t){"...\n"})

status_t status_of_exit(int code);
status_t status_of_signal(int number);

typedef struct {
    char *path, *lock_path;
    bool quasi;
    lock_t lock;

    /* The rest holds only under the lock. */
    int fd;
    uint64_t size;
    uint64_t ahead_first, ahead_count;
    char ahead[STATUSES_READ_AHEAD * STATUS_SIZE];
} state_t;

int state_init(state_t *state, const char *input_path, bool quasi);
void state_free(state_t *state);

int state_lock(state_t *state);

/* Passes on `status`, unless the file turns out not to have been written. */
int state_unlock(state_t *state, int status);

/* These need the lock. state_get returns a phase_t, or -1. */
uint64_t state_count(const state_t *state);
int state_get(state_t *state, uint64_t number, status_t *status);
int state_set(state_t *state, uint64_t number, status_t status);

/* Makes what has been set outlive a power cut. It needs no lock, and keeps nobody waiting. */
int state_sync(const state_t *state);

#endif
