/* The stdout file that all units of a step share. It gets the output of attempts that succeed, each
 * in one piece, and once.
 *
 *     gather_begin -> the attempt writes to its spool -> gather_add -> END is logged -> gather_end
 *
 * Before adding, the runner logs the size of the shared file. If it dies before the END, the unit
 * will run again, so the next runner calls gather_undo to cut the spool's bytes off again. */
#ifndef GATHER_H
#define GATHER_H

#include "history.h"

/* Makes the shared file if it is missing, and gives the command a spool. */
int gather_begin(command_t *command, uint64_t attempt);

/* On failure the shared file is as it was. */
int gather_add(const command_t *command, history_t *history, const joblog_event_t *start);

/* Removes the spool, once the log no longer needs it. */
void gather_end(command_t *command, history_t *history);

/* Both are for a runner's start: the first comes before an attempt is logged as lost, and the
 * second removes the spool of an attempt that is over. */
int gather_undo(const history_t *history, uint64_t attempt);
void gather_discard(uint64_t attempt);

#endif
