/* The runner's part in having each unit publish once (joblog/unit.h, utils/common/posting.c).
 *
 *     receipts_begin -> receipts_offer, for each attempt -> receipts_end
 */
#ifndef RECEIPTS_H
#define RECEIPTS_H

#include "history.h"

/* Gives the history an id for this run of the job, unless its log has one. That must be on disk
 * before any unit starts. */
void receipts_begin(history_t *history);

/* Tells a command which work it is an attempt at. */
void receipts_offer(history_t *history, const step_t *step, const char *partition,
                    command_t *command);

/* Takes the job's ids out of the receipts, if no restart can need them. */
void receipts_end(history_t *history, bool is_done);

#endif
