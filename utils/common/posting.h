/* A tool that appends, or replaces its own input, posts to its files. Within a unit of a job it
 * does so once, however many attempts the unit takes.
 *
 *     posting_prepare -> posting_begin -> posting_announce -> the commit or skip ->
 * posting_complete
 */
#ifndef TOOL_POSTING_H
#define TOOL_POSTING_H

#include "tbox/commit.h"

/* For a new transaction, before any input is opened. */
void posting_prepare(tbox_transaction_t *transaction);

/* For a transaction that has begun. Unless it `has_id` of the user's, it gets one that stands for
 * this call in this unit. Returns TBOX_ALREADY_PUBLISHED if the work is to be skipped, 0 or -1. */
int posting_begin(tbox_transaction_t *transaction, bool has_id);

/* Tells the runner which files are about to change. It comes first, as the tool may be killed. */
void posting_announce(void);

/* Takes that back, for a tool that fails. */
void posting_withdraw(void);

/* Counts the call as made. It is safe in a signal handler. */
void posting_complete(void);

#endif
