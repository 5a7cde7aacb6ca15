/* One event of a job log, and its form as a line. dfile_job(5) gives the format. */
#ifndef JOBLOG_EVENT_H
#define JOBLOG_EVENT_H

#include "tbox/memory.h"

typedef enum {
    /* These four belong to an attempt at a unit. */
    JOBLOG_START,
    JOBLOG_COUNT, /* a dfile tool that it ran has read or written a dfile */
    JOBLOG_END,
    JOBLOG_LOST, /* a later runner found that it was over, with its result unknown */

    JOBLOG_STALE,  /* a unit that was done is to run again */
    JOBLOG_RESET,  /* the same for all units of a step */
    JOBLOG_STEP,   /* a runner has reached a step */
    JOBLOG_BEGIN,  /* a runner has taken up a job */
    JOBLOG_FINISH, /* it has done all that it will */
} joblog_action_t;

typedef enum {
    JOBLOG_UNKNOWN, /* in an event that has no outcome, or a FINISH that leaves steps undone */
    JOBLOG_SUCCEEDED,
    JOBLOG_FAILED,
    JOBLOG_TIMED_OUT,
} joblog_outcome_t;

/* The optional fields, each written as NAME=VALUE. */
typedef enum {
    JOBLOG_REASON,      /* END, FINISH: a cause of failure that no exit code or signal tells */
    JOBLOG_STDERR,      /* END: the last lines of a failed attempt's stderr */
    JOBLOG_FINGERPRINT, /* END: of the unit's command and files */
    JOBLOG_UNITS,       /* STEP: how many it has */
    JOBLOG_AFTER,       /* STEP: the steps that it waits for, one on each line */
    JOBLOG_TOOL,        /* COUNT, as are the rest */
    JOBLOG_DFILE,
    JOBLOG_READ,
    JOBLOG_FILTERED,
    JOBLOG_REJECTED,
    JOBLOG_WRITTEN,
    JOBLOG_DETAIL_COUNT,
} joblog_detail_t;

extern const char *const JOBLOG_DETAIL_NAMES[JOBLOG_DETAIL_COUNT];

/* Names the file to which the tools of a unit append their counts, as a line of details each. */
#define JOBLOG_COUNTS_VARIABLE "DFILE_COUNTS"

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
    const char *details[JOBLOG_DETAIL_COUNT]; /* NULL for those that it lacks */
} joblog_event_t;

/* The present, as events have it. */
int64_t joblog_now(void);

/* Replaces `line` with the event, its checksum and a newline. */
int joblog_encode(const joblog_event_t *event, tbox_buffer_t *line);

/* Whether a line, less its line end, has the right checksum. */
bool joblog_is_intact(const char *line, size_t size);

/* Decodes an intact line in place. Returns false for an event that this release does not know. */
bool joblog_decode(char *line, joblog_event_t *event);

/* Decodes tab-separated NAME=VALUE fields in place, and passes over unknown names. */
void joblog_decode_details(char *fields, joblog_event_t *event);

/* Appends one such field, and a tab. */
int joblog_encode_detail(tbox_buffer_t *line, joblog_detail_t detail, const char *value);

/* A detail that is a count, or JOBLOG_NONE. */
int64_t joblog_detail_number(const joblog_event_t *event, joblog_detail_t detail);

#endif
