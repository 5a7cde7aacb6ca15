/* The runner's end of an attempt's report (joblog/report.h). */
#ifndef REPORT_H
#define REPORT_H

#include "history.h"

/* Removes any old report of this attempt, and names the new one in the command's variables. */
void report_offer(const history_t *history, uint64_t attempt, command_t *command);

/* Moves the events of the attempt's report into the log, and removes it. `began` is the start by
 * the file system's clock. Returns whether each stage of `command`, which may be NULL, has shown
 * itself to be a DFILE tool. */
bool report_collect(history_t *history, const joblog_event_t *start, int64_t began,
                    const command_t *command);

#endif
