/* What a commit needs of outputs and temporary files, beyond their own headers. */
#ifndef TBOX_STAGING_H
#define TBOX_STAGING_H

#include "tbox/outfile.h"
#include "tbox/tempfile.h"

/* A sealed output for `path`, with the contents and access of `original`: a hard link to it where
 * that can be, and otherwise a copy. */
tbox_outfile_t *tbox_outfile_duplicate(const char *original, const char *path);

/* Has sealing copy the access of the file at this borrowed path, and not of the one replaced. */
void tbox_outfile_set_model(tbox_outfile_t *file, const char *path);

bool tbox_outfile_is_removal(const tbox_outfile_t *file);
tbox_tempfile_t *tbox_outfile_temporary(tbox_outfile_t *file);

/* The first half of sealing: gives the file its access, and makes its target's directory. The file
 * stays open, and may still have no name. */
int tbox_outfile_prepare(tbox_outfile_t *file);

/* The second half, for a file that has a name by now: syncs it and closes it. */
int tbox_outfile_complete(tbox_outfile_t *file);

/* How many of the directories that the target lies in were missing when it was opened. Syncing is
 * of those above its own that have gained an entry since. */
size_t tbox_outfile_missing_levels(const tbox_outfile_t *file);
int tbox_outfile_sync_ancestors(const tbox_outfile_t *file);

/* As rename(2), but it fails with EEXIST if the name is taken. It leaves no reason. */
int tbox_rename_to_new(const char *from, const char *to);

#endif
