/* Judging how far a commit got, undoing it, and clearing away its files. A commit that fails and
 * the recovery from one that died both come here. Every action may be cut short and done again.
 *
 * A set is the journals of one run, the master first if it is there. */
#ifndef TBOX_UNDO_H
#define TBOX_UNDO_H

#include "journal.h"

/* Works out the `progress` of each step that has its sidecar. It changes nothing. */
int tbox_survey(tbox_journal_t set[], size_t count);

/* Takes back the steps that the survey found to be wholly or partly done. An extend that has been
 * cut back is TBOX_NOT_DONE, even if that could not be synced. */
int tbox_undo(tbox_journal_t set[], size_t count);

/* Makes the folders and the extended files durable as they now are. */
int tbox_sync_set(const tbox_journal_t set[], size_t count);

/* Removes the steps' own files, then the sidecars, and the master's own name last of all. The other
 * folders are synced before that, so that no power cut leaves a journal without its master. */
int tbox_clear_away(const tbox_journal_t set[], size_t count);

#endif
