/* A job log gathered into jobs, steps and attempts. A unit counts as its last attempt does. */
#ifndef SUMMARY_H
#define SUMMARY_H

#include "joblog/log.h"

/* LOST: the attempt started, and its runner died before it could log the end. */
typedef enum { DONE, FAILED, RUNNING, LOST, STATE_COUNT } state_t;

extern const char *const STATE_NAMES[STATE_COUNT];

/* The names of a job's states. It is LOST if it has stopped short of its end without a failure. */
extern const char *const JOB_STATE_NAMES[STATE_COUNT];

/* The figures of a count, in the order of the log's details. */
enum { READ, FILTERED, REJECTED, WRITTEN, FIGURE_COUNT };

/* What one tool did with one dfile or, in a step's list, the sum of many such counts. */
typedef struct count {
    struct count *next;
    const char *tool, *dfile;
    int64_t figures[FIGURE_COUNT]; /* JOBLOG_NONE for those that do not apply */
    unsigned position;             /* in a sum: which of the tool's inputs or outputs it is */
    size_t more_dfiles;            /* in a sum: how many counts name another dfile than the first */
} count_t;

typedef struct attempt {
    uint64_t number;
    size_t job, step;
    const char *partition;
    int64_t start, end; /* a lost one ends with the last event that its runner logged */
    state_t state;
    int exit_code, signal;
    bool timed_out;
    bool is_current; /* it is its unit's last, and has not been reset or found stale since */
    const char *reason, *stderr_tail; /* or NULL */
    count_t *counts, *last_count;
    const struct attempt *next_unit; /* the step's next current attempt */
} attempt_t;

/* The time in which at least one attempt was running. */
typedef struct {
    int64_t total, until;
} busy_time_t;

/* Of steps and jobs alike. */
typedef struct {
    size_t units[STATE_COUNT];
    busy_time_t elapsed;
    const attempt_t *slowest; /* of the current attempts; NULL if there is none */
} totals_t;

#define NO_STEP SIZE_MAX

/* Steps are known by their index in the summary. */
typedef struct {
    const char *name;
    size_t next; /* the job's next step, or NO_STEP */
    const size_t *after;
    size_t after_count;
    size_t planned_units; /* 0 if the log does not say */
    uint64_t reset_at;    /* attempts up to this number came before its last reset */
    bool has_started;

    totals_t totals;
    const attempt_t *first_unit;
    count_t *counts;
    int64_t path_time;    /* of the longest chain of steps that ends with this one */
    size_t path_previous; /* in that chain, or NO_STEP */
    bool is_critical;
} step_t;

/* One job in one run. */
typedef struct {
    const char *run, *name;
    size_t first_step, last_step; /* NO_STEP if it has none */
    const attempt_t *attempts;    /* in order of their start */
    size_t attempt_count;
    int64_t start;
    enum { RUNNER_UNLOGGED, RUNNER_BEGAN, RUNNER_FINISHED } runner; /* its latest */
    state_t state;
    const char *reason; /* for its failure, or NULL */

    totals_t totals;
    int64_t critical_time;
} job_t;

/* Jobs and steps are in the order in which they first appear. */
typedef struct {
    job_t *jobs;
    step_t *steps;
    attempt_t *attempts;
    size_t job_count, step_count, attempt_count;
    size_t job_capacity, step_capacity, attempt_capacity;
    size_t latest_job; /* the one with the last event */
    bool has_runner;
    tbox_arena_t arena;
} summary_t;

/* The next event of `run`, or of any run if that is NULL. Fails at the end if `run` had none. */
bool read_event(joblog_t *log, const char *run, joblog_event_t *event);

/* Fills in a zeroed summary, but for what totals_add_up then works out. */
void summary_read(summary_t *summary, joblog_t *log, const char *run);
void summary_free(summary_t *summary);

static inline int64_t attempt_duration(const attempt_t *attempt)
{
    return attempt->end - attempt->start;
}

#endif
