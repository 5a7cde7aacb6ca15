/* A tool's one commit: skipping it under --once, and the exit status after it. None of these
 * returns a failure: it ends the program.
 *
 *     tbox_transaction_begin -> once_begun -> ... -> once_expect_commit -> once_check(tbox_commit)
 */
#ifndef TOOL_ONCE_H
#define TOOL_ONCE_H

#include "tbox/commit.h"

/* The point at which the run's inputs and outputs are known, it has its turn, and it has read no
 * record. Gives the transaction its id, if there is one, and exits 0 if that has been published. */
void once_begun(tbox_transaction_t *transaction);

/* Says that the next commit completes the tool's work. From its commit point on, the exit status is
 * 0 whatever happens, or the caller would run the tool again. */
void once_expect_commit(void);

/* Puts another status in place of that 0, for a tool whose status is a result. */
void once_set_status(int status);

/* Exits if that point has passed. It is safe in a signal handler, after
 * tbox_tempfiles_remove_all. */
void once_exit_if_committed(void);

/* Takes the result of a call that may return TBOX_ALREADY_PUBLISHED. */
void once_check(tbox_transaction_t *transaction, int status);

#endif
