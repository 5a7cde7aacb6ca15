/* What the log says of one run of one job, and the additions to it. Without a log nothing has
 * happened yet and nothing is kept. */
#ifndef HISTORY_H
#define HISTORY_H

#include "fingerprint.h"
#include "joblog/log.h"

/* A zeroed one has no log, and may only be added to. */
typedef struct {
    const char *path, *run, *job;
    char *counts_prefix; /* see unit_counts.h; NULL unless the log is written */
    joblog_t *log;
    tbox_table_t steps, units;
    tbox_buffer_t key;
    joblog_event_t *unended; /* the STARTs, of any run or job, that have no END or LOST */
    size_t unended_count, unended_capacity;
    uint64_t last_attempt;
    bool writes, unsynced;
    bool broken; /* a write has failed and has been reported */
} history_t;

/* How a unit stood when the log was opened. */
typedef struct {
    enum { PAST_NONE, PAST_RESET, PAST_STALE, PAST_UNENDED, PAST_FAILED, PAST_SUCCEEDED } state;
    bool has_fingerprint;
    int64_t started;
    fingerprint_t fingerprint;
} past_t;

/* `path` may be NULL. Unless it `writes`, the log is neither made nor locked. */
void history_open(history_t *history, const char *path, const char *run, const char *job,
                  bool writes);
void history_close(history_t *history);

bool history_has_begun(history_t *history, const step_t *step);
past_t history_of_unit(history_t *history, const step_t *step, const char *partition);

/* Forgets what the step has done. */
void history_reset(history_t *history, const step_t *step);

/* Logs a STEP event, unless the step is in the log already and has nothing left to do. */
void history_reach(history_t *history, const step_t *step, size_t unit_count, bool has_work);

/* An event of the present moment, for the caller to complete. `step` may be NULL. */
joblog_event_t history_event(const history_t *history, joblog_action_t action, const step_t *step);

/* Units may be running, so these do not end the program: they set `broken`. */
void history_add(history_t *history, const joblog_event_t *event);
void history_sync(history_t *history);

#endif
