/* A job log gathered into jobs, steps and attempts. A unit counts as its last attempt does. */
#ifndef SUMMARY_H
#define SUMMARY_H

#include "joblog/log.h"

/* LOST: the attempt started, and its runner died before it could log the end. */
typedef enum { DONE, FAILED, RUNNING, LOST, STATE_COUNT } state_t;

extern const char *const STATE_NAMES[STATE_COUNT];

typedef struct {
    uint64_t number;
    size_t job, step;
    const char *partition;
    int64_t start, end; /* a lost one ends with the last event that its runner logged */
    state_t state;
    int exit_code, signal;
    bool timed_out;
    bool counts; /* it is its unit's last, and the step has not been reset since */
} attempt_t;

/* The time in which at least one attempt was running. */
typedef struct {
    int64_t total, until;
} busy_time_t;

/* Of steps and jobs alike. */
typedef struct {
    size_t units[STATE_COUNT];
    busy_time_t elapsed;
    const attempt_t *slowest; /* of those that count; NULL if none does */
} totals_t;

typedef struct {
    const char *name;
    size_t next;       /* the job's next step, or NO_STEP */
    uint64_t reset_at; /* attempts up to this number came before its last reset */
    totals_t totals;
} step_t;

#define NO_STEP SIZE_MAX

/* One job in one run. It has a step and an attempt at least. */
typedef struct {
    const char *run, *name;
    size_t first_step, last_step;
    const attempt_t *attempts; /* in order of their start */
    size_t attempt_count;
    totals_t totals;
} job_t;

/* Jobs and steps are in the order in which they first appear. */
typedef struct {
    job_t *jobs;
    step_t *steps;
    attempt_t *attempts;
    size_t job_count, step_count, attempt_count;
    size_t job_capacity, step_capacity, attempt_capacity;
    tbox_arena_t names;
} summary_t;

/* The next event of `run`, or of any run if that is NULL. Fails at the end if `run` had none. */
bool read_event(joblog_t *log, const char *run, joblog_event_t *event);

void summary_read(summary_t *summary, joblog_t *log, const char *run);
void summary_free(summary_t *summary);

static inline int64_t attempt_duration(const attempt_t *attempt)
{
    return attempt->end - attempt->start;
}

#endif
