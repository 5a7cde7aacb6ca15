/* The job log, which dfile_exec appends to and exec_log reads. dfile_job(5) gives the format.
 *
 * Each attempt at a unit has a START event and then an END or, if its runner died, a LOST. Who is
 * alive is told by locks on the file, which vanish with their holders: the runner holds one, and
 * each attempt's processes inherit a "claim" on its number. Reasons start with the path. */
#ifndef JOBLOG_H
#define JOBLOG_H

#include "tbox/memory.h"

typedef enum {
    JOBLOG_START,
    JOBLOG_END,
    JOBLOG_LOST,  /* a later runner found that the attempt was over, with its result unknown */
    JOBLOG_RESET, /* the step is to be run afresh; has only time, run, job and step */
} joblog_action_t;

typedef enum {
    JOBLOG_UNKNOWN, /* in every event but END */
    JOBLOG_SUCCEEDED,
    JOBLOG_FAILED,
    JOBLOG_TIMED_OUT,
} joblog_outcome_t;

enum { JOBLOG_NONE = -1, JOBLOG_SECOND = 1000000 };

typedef struct {
    joblog_action_t action;
    int64_t time, started; /* of the event and of its attempt, in microseconds since 1970 */
    uint64_t attempt;      /* counts the file's attempts from 1, and so pairs their events */
    const char *run;       /* "" without -r */
    const char *job, *step;
    const char *partition; /* "" in a step that has none */
    long pid;              /* 0 if the command could not be started */
    int exit_code, signal; /* an END has at most one; otherwise JOBLOG_NONE */
    joblog_outcome_t outcome;
} joblog_event_t;

typedef struct joblog joblog_t;

joblog_t *joblog_open(const char *path);

/* Opens a log, which it makes if need be, as its one runner; fails if it has another. */
joblog_t *joblog_open_as_runner(const char *path);
void joblog_close(joblog_t *log);

/* Returns 1 with the next event, whose strings last until the next call; 0 at the end; or -1.
 * Torn lines and events of later releases are passed over, damaged lines with a warning. */
int joblog_read(joblog_t *log, joblog_event_t *event);

/* The present, as events have it. */
int64_t joblog_now(void);

/* For the runner. An event outlives a power cut only once it is synced. */
int joblog_append(joblog_t *log, const joblog_event_t *event);
int joblog_sync(joblog_t *log);

/* A descriptor that children inherit. The attempt is claimed until its last copy is closed. */
int joblog_claim(const joblog_t *log, uint64_t attempt);

/* Each returns 1, 0 or -1. An attempt with neither END nor LOST is running if either holds. */
int joblog_is_claimed(const joblog_t *log, uint64_t attempt);
int joblog_has_runner(const joblog_t *log);

#endif
