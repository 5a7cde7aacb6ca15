/* What the log says of one run of one job, and the additions to it. Without a log nothing has
 * happened yet and nothing is kept. */
#ifndef HISTORY_H
#define HISTORY_H

#include "control.h"
#include "joblog/log.h"
#include "tbox/table.h"

/* A zeroed one has no log, and may only be added to. */
typedef struct {
    const char *path, *run, *job;
    joblog_t *log;
    tbox_table_t steps, units;
    tbox_buffer_t key;
    joblog_event_t *unended; /* the STARTs, of any run or job, that nothing has answered */
    size_t unended_count, unended_capacity;
    uint64_t last_attempt;
    bool writes, unsynced;
    bool broken; /* a write has failed and has been reported */
} history_t;

/* `path` may be NULL. Unless it `writes`, the log is neither made nor locked. */
void history_open(history_t *history, const char *path, const char *run, const char *job,
                  bool writes);
void history_close(history_t *history);

bool history_has_begun(history_t *history, const step_t *step);
bool history_has_succeeded(history_t *history, const step_t *step, const char *partition);

/* Forgets `first` and every step after it. */
void history_reset_from(history_t *history, const step_t *first);

/* An event of the present moment, for the caller to complete. */
joblog_event_t history_event(const history_t *history, joblog_action_t action, const step_t *step);

/* Units may be running, so these do not end the program: they set `broken`. */
void history_add(history_t *history, const joblog_event_t *event);
void history_sync(history_t *history);

#endif
