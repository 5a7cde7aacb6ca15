/* The job log, which dfile_exec appends to and exec_log reads.
 *
 * Each attempt at a unit has a START event and then an END or, if its runner died, a LOST. Locks on
 * the file show who is alive, since a lock ends with its holder. The runner holds one, and the
 * processes of each attempt inherit another, which is called the attempt's claim.
 *
 * A function that fails leaves a reason that starts with the path. */
#ifndef JOBLOG_LOG_H
#define JOBLOG_LOG_H

#include "joblog/event.h"

typedef struct joblog joblog_t;

joblog_t *joblog_open(const char *path);

/* Opens a log, which it makes if need be, as its one runner; fails if it has another. */
joblog_t *joblog_open_as_runner(const char *path);
void joblog_close(joblog_t *log);

/* Returns 1 with the next event, whose strings last until the next call; 0 at the end; or -1.
 * Torn lines and events of later releases are passed over, damaged lines with a warning. */
int joblog_read(joblog_t *log, joblog_event_t *event);

/* For the runner. An event outlives a power cut only once it is synced. */
int joblog_append(joblog_t *log, const joblog_event_t *event);
int joblog_sync(joblog_t *log);

/* A descriptor that children inherit. The attempt is claimed until its last copy is closed. */
int joblog_claim(const joblog_t *log, uint64_t attempt);

/* Each returns 1, 0 or -1. An attempt with neither END nor LOST is running if either holds. */
int joblog_is_claimed(const joblog_t *log, uint64_t attempt);
int joblog_has_runner(const joblog_t *log);

#endif
