/* The counts of the dfile tools that a unit runs.
 *
 * Each attempt finds the name of a file in DFILE_COUNTS, and each tool that succeeds appends its
 * counts there, as details of the log. The file is hidden beside the log, where a cluster's nodes
 * reach it too. The runner moves the lines into the log when the attempt ends. */
#ifndef UNIT_COUNTS_H
#define UNIT_COUNTS_H

#include "history.h"

/* Removes any old file of this attempt, and names the file in the command's variables. */
void unit_counts_offer(const history_t *history, uint64_t attempt, command_t *command);

/* Logs a COUNT event for each line of the attempt's file, and removes the file. */
void unit_counts_collect(history_t *history, const joblog_event_t *start);

#endif
