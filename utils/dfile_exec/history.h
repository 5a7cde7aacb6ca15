/* What the log says of one run of one job, and the additions to it. Without a log nothing has
 * happened yet and nothing is kept. */
#ifndef HISTORY_H
#define HISTORY_H

#include "fingerprint.h"
#include "joblog/log.h"

/* A zeroed one has no log, and may only be added to. */
typedef struct {
    const char *path, *run, *job;
    joblog_t *log;
    tbox_table_t steps, units;
    tbox_buffer_t key;
    tbox_arena_t arena;
    joblog_event_t *unended; /* the STARTs, of any run or job, that have no END or LOST */
    size_t unended_count, unended_capacity;
    struct {
        uint64_t attempt, offset;
        char *file;
    } output;               /* the last OUTPUT, of any run or job */
    uint64_t id;            /* of this run of the job; 0 until it has one */
    tbox_strings_t updated; /* the files that its units have updated, which may have receipts */
    tbox_table_t is_updated;
    uint64_t last_attempt;
    uint64_t last_inherited; /* the last attempt of the runners before */
    bool writes, unsynced;
    bool broken; /* a write has failed and has been reported */
} history_t;

typedef struct control_file {
    const struct control_file *next;
    const char *path;
    uint64_t hash;
} control_file_t;

/* How a unit stands, before this runner makes an attempt at it. */
typedef struct {
    enum { PAST_NONE, PAST_RESET, PAST_STALE, PAST_UNENDED, PAST_FAILED, PAST_SUCCEEDED } state;
    const char *edit; /* what made it reset or stale, or NULL */
    bool has_fingerprint, has_command, only_tools;
    int64_t started;
    fingerprint_t fingerprint;

    /* A file that its tools appended to, or read and replaced, in any attempt at its latest work;
     * or NULL. Until the unit is done, the command and the controls are those that led to that. */
    const char *updated;
    uint64_t command;
    const control_file_t *controls;
} past_t;

typedef struct known_unit {
    const struct known_unit *next;
    const char *partition;
} known_unit_t;

/* `path` may be NULL. Unless it `writes`, the log is neither made nor locked. */
void history_open(history_t *history, const char *path, const char *run, const char *job,
                  bool writes);
void history_close(history_t *history);

bool history_has_begun(history_t *history, const step_t *step);
past_t history_of_unit(history_t *history, const step_t *step, const char *partition);

/* How often the unit has succeeded in this run, whether that has been forgotten or not. */
uint64_t history_completions(history_t *history, const step_t *step, const char *partition);

/* The step's units that the log has, the latest first. */
const known_unit_t *history_units(history_t *history, const step_t *step);

/* Forget what a step or a unit has done. The `edit` that is the cause may be NULL. */
void history_reset(history_t *history, const step_t *step, const char *edit);
void history_outdate(history_t *history, const step_t *step, const char *partition,
                     const char *edit);

/* Gives a unit that is done the command, controls and fingerprint of `past`. */
void history_keep(history_t *history, const step_t *step, const char *partition,
                  const past_t *past);

/* Logs a STEP event, unless the step is in the log already and has nothing left to do. */
void history_reach(history_t *history, const step_t *step, size_t unit_count, bool has_work);

/* An event of the present moment, for the caller to complete. `step` may be NULL. */
joblog_event_t history_event(const history_t *history, joblog_action_t action, const step_t *step);

/* The same, within the attempt that has this START. */
joblog_event_t history_event_of(const joblog_event_t *start, joblog_action_t action);

/* Units may be running, so these do not end the program: they set `broken`. */
void history_add(history_t *history, const joblog_event_t *event);
void history_sync(history_t *history);

/* Reports the current reason, and sets `broken`. */
void history_break(history_t *history);

#endif
