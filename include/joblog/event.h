/* One event of a job log, and its form as a line. dfile_job(5) gives the format. */
#ifndef JOBLOG_EVENT_H
#define JOBLOG_EVENT_H

#include <time.h>

#include "tbox/memory.h"

typedef enum {
    /* These belong to an attempt at a unit. */
    JOBLOG_START,
    JOBLOG_CALL,     /* it has started a DFILE tool; only a report has this */
    JOBLOG_CONTROL,  /* such a tool has read a control file */
    JOBLOG_UPDATE,   /* it is about to append to a file, or to replace one that it read */
    JOBLOG_WITHDRAW, /* it has failed instead; only a report has this */
    JOBLOG_COUNT,    /* it has read or written a dfile */
    JOBLOG_OUTPUT,   /* the attempt's stdout is about to be added to a shared file */
    JOBLOG_END,
    JOBLOG_LOST, /* a later runner found that it was over, with its result unknown */

    JOBLOG_STALE,  /* a unit that was done is to run again */
    JOBLOG_RESET,  /* the same for all units of a step */
    JOBLOG_KEEP,   /* a unit stays done, though it has been edited */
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
    JOBLOG_REASON,      /* END, FINISH: what no exit code tells; STALE, RESET: the edit */
    JOBLOG_STDERR,      /* END: the last lines of a failed attempt's stderr */
    JOBLOG_FINGERPRINT, /* END, KEEP: of the unit's declared files; CONTROL: of the file */
    JOBLOG_COMMAND,     /* START, KEEP, CALL: its hash */
    JOBLOG_ONLY_TOOLS,  /* END: there if every stage was a DFILE tool */
    JOBLOG_FILE,        /* CONTROL, UPDATE, OUTPUT */
    JOBLOG_DIRECTORY,   /* in a report: what a relative file is relative to */
    JOBLOG_OFFSET,      /* OUTPUT: the size of the file until then */
    JOBLOG_ID,          /* BEGIN: of this run of the job; in a report: of an UPDATE's tool */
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

/* A time, and the present, as events have them. */
int64_t joblog_time(struct timespec time);
int64_t joblog_now(void);

/* Replaces `line` with the event, its checksum and a newline. */
int joblog_encode(const joblog_event_t *event, tbox_buffer_t *line);

/* Whether a line, less its line end, has the right checksum. */
bool joblog_is_intact(const char *line, size_t size);

/* Decodes an intact line in place. Returns false for an event that this release does not know. */
bool joblog_decode(char *line, joblog_event_t *event);

/* A detail that is a count, or JOBLOG_NONE. */
int64_t joblog_detail_number(const joblog_event_t *event, joblog_detail_t detail);

#endif
