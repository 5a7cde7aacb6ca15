/* Which piece of a job's work a process is doing, and the calls that it makes for it.
 *
 * A runner tells each attempt this in DFILE_UNIT. From it a tool derives an id that is the same in
 * every attempt at that work, and so can find out that an earlier attempt has made its call.
 *
 * A script may make the very same call twice on purpose. So identical calls are numbered within an
 * attempt, and the second is matched only with an earlier attempt's second. A call that fails
 * leaves its number to the next. */
#ifndef JOBLOG_UNIT_H
#define JOBLOG_UNIT_H

#include "joblog/hash.h"

#define JOBLOG_UNIT_VARIABLE "DFILE_UNIT"

typedef struct {
    uint64_t job;     /* one run of a job, through all its restarts */
    uint64_t work;    /* one unit of it, through all its attempts until one succeeds */
    uint64_t attempt; /* one of those */
    uint64_t console; /* the runner's own stdout, as joblog_stream_identity gives it */
} joblog_unit_t;

/* False if this process belongs to no unit. */
bool joblog_find_unit(joblog_unit_t *unit);

/* The value of the variable. */
typedef struct {
    char text[4 * sizeof(joblog_hex_t)];
} joblog_unit_text_t;

joblog_unit_text_t joblog_print_unit(const joblog_unit_t *unit);

/* A number that is never 0, and that no other call gives. */
uint64_t joblog_new_id(void);

struct stat;
uint64_t joblog_stream_identity(const struct stat *file);

typedef struct {
    uint64_t id;
    int fd; /* holds its number against calls that run beside it */
} joblog_call_t;

/* `what` is a hash of what the call does, and is part of its id. `where` is not: it only has the
 * calls on different files numbered apart, so that a job's directory can be moved. */
int joblog_begin_call(joblog_call_t *call, const joblog_unit_t *unit, uint64_t what,
                      uint64_t where);

/* Uses up the number of a call that has succeeded. It is safe in a signal handler. */
bool joblog_complete_call(const joblog_call_t *call);

/* Whether this attempt has begun a call with that id. */
bool joblog_has_call(const joblog_unit_t *unit, uint64_t id);

/* For the runner: forgets the calls of the attempt that has this report. */
void joblog_forget_calls(const char *report);

/* The same for every report whose path has this start, which is absolute. No attempt is running. */
void joblog_forget_all_calls(const char *start);

#endif
