/* The hidden files that belong to one attempt at a unit.
 *
 * They lie beside the log, where a cluster's nodes and the next runner find them. A job without a
 * log has a private directory for them, if it needs any. */
#ifndef ATTEMPT_FILES_H
#define ATTEMPT_FILES_H

#include "control.h"

#define ATTEMPT_REPORT "report"

/* `log_path` may be NULL. Closing removes the private directory. */
void attempt_files_open(const job_t *job, const char *log_path);
void attempt_files_close(void);

/* The absolute path of the attempt's file of this kind, to free; or NULL if the job has none. */
char *attempt_file(const char *kind, uint64_t attempt);

#endif
