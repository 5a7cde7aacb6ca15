/* What the tools of a unit tell its runner.
 *
 * The runner names a file in DFILE_REPORT for each attempt. Any tool that the attempt runs, at any
 * depth, appends events to it, and the runner moves them into the log when the attempt is over. The
 * file lies beside the log, so a cluster's nodes reach it too, and it outlasts a killed runner. */
#ifndef JOBLOG_REPORT_H
#define JOBLOG_REPORT_H

#include "joblog/event.h"

#define JOBLOG_REPORT_VARIABLE "DFILE_REPORT"

/* The report of the unit that this process belongs to, or NULL. */
const char *joblog_report_path(void);

/* Adds an event to that report, if there is one. Only its action and details count, and the
 * time of a CONTROL, which is when the file was last changed. With a relative `file`, it adds the
 * `directory`. Reasons start with the report's path. */
int joblog_report(joblog_event_t event);

/* Visits the events of a report, whose strings last for the visit. A missing file has none. */
int joblog_read_report(const char *path, void (*visit)(void *context, joblog_event_t *event),
                       void *context);

#endif
