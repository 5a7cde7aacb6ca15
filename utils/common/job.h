/* A tool's part in the job that it runs in: what it tells dfile_exec (joblog/report.h). Outside a
 * job these do nothing. */
#ifndef TOOL_JOB_H
#define TOOL_JOB_H

#include "joblog/report.h"
#include "tool.h"

/* Reports the call, and from then on each control file that is read. It must come before getopt
 * reorders the arguments. */
void job_join(const tool_t *tool, int argc, char *const argv[]);

/* A hash of all that the tool has been told to do: its words, control files and variables. */
uint64_t job_command_hash(void);

/* Reports something that the tool's own result does not depend on, so a failure is only noted. */
void job_report(joblog_event_t event);

#endif
