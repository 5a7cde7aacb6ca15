/* The last stage of a commit: its files are ready and its targets locked, and now they change. */
#ifndef TBOX_PUBLISH_H
#define TBOX_PUBLISH_H

#include "journal.h"
#include "tbox/outfile.h"

/* A step that is still to be taken. */
typedef struct {
    tbox_step_kind_t kind;
    tbox_outfile_t *file;
    struct stat old; /* what the target must still be; the mode is 0 for nothing */
    bool is_exact;   /* to its size and time, and not only its inode */
    int64_t mtime;   /* what an extend makes that; 0 leaves it to the system */
    size_t note;     /* the guard's, or 0 */

    tbox_file_key_t folder; /* publishing fills these in */
    struct stat new;
    bool folder_only_gains; /* every action there creates a file */
    bool must_move_old, has_all_bytes;
} tbox_action_t;

enum { TBOX_AGAIN = 3 };

/* Takes all the actions, whose order it may change, or none. Returns TBOX_AGAIN, with nothing
 * changed and the files fit for another try, if a target is no longer as it must be. */
int tbox_publish(tbox_action_t actions[], size_t count);

/* Its two ways: one rename, and a journal. */
int tbox_publish_alone(tbox_action_t *action);
int tbox_publish_journaled(tbox_action_t actions[], size_t count);

/* Returns 0 if the action's target is as it must be, TBOX_AGAIN or -1. */
int tbox_check_target(const tbox_action_t *action);

/* To be called at the commit point, under tbox_tempfiles_hold. */
void tbox_mark_committed(const tbox_action_t actions[], size_t count);

/* After the commit point a caller told of failure would believe the files unchanged. So the current
 * reason becomes a warning. */
void tbox_doubt_durability(const tbox_action_t *action);

#endif
