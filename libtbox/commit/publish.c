/* Publishing one file by one rename, and what that shares with publishing under a journal.
 *
 *     lock the new file, link it as .NAME.dfile-new, sync it, rename it to NAME, sync the folder
 *
 * The sync comes after the link, as the count of links is part of what fsync(2) makes durable. Only
 * one run can have the sidecar's name, so it also keeps two runs from making NAME at once, when
 * there is no file yet to lock. One that nobody has locked is a dead run's. */
#include "publish.h"

#include <errno.h>
#include <stdatomic.h>

#include "../access.h"
#include "../staging.h"
#include "guard.h"
#include "lock.h"
#include "recover.h"
#include "tbox/commit.h"

static atomic_uint commit_count;

unsigned tbox_commit_count(void)
{
    return commit_count;
}

void tbox_mark_committed(const tbox_action_t actions[], size_t count)
{
    commit_count++;
    for (size_t i = 0; i < count; i++)
        if (actions[i].note > 0)
            tbox_guard_renew(actions[i].note, &actions[i].new);
}

void tbox_doubt_durability(const tbox_action_t *action)
{
    tbox_notify("%s is in place, but may not survive a power cut: %s",
                tbox_outfile_name(action->file), tbox_error());
}

int tbox_check_target(const tbox_action_t *action)
{
    struct stat now;
    if (tbox_look(tbox_outfile_target(action->file), &now) < 0)
        return -1;
    return (action->is_exact ? tbox_same_version : tbox_same_file)(&now, &action->old) ? 0
                                                                                       : TBOX_AGAIN;
}

static int within(const tbox_action_t *action, int status)
{
    return status < 0 ? tbox_fail_within("%s", tbox_outfile_name(action->file)) : status;
}

/* Where there are no locks, the file goes in without one. */
static int lock_new_file(tbox_action_t *action, tbox_lock_t *lock)
{
    const tbox_tempfile_t *new = tbox_outfile_temporary(action->file);
    if (new->fd < 0)
        return tbox_lock(lock, new->name, TBOX_WRITE, &(tbox_wait_t){0}, &action->new) < 0 ? -1 : 0;
    const int status = tbox_lock_descriptor(new->fd, tbox_outfile_name(action->file), TBOX_WRITE,
                                            &(tbox_wait_t){0});
    if (status == TBOX_LOCKED)
        return within(action, tbox_lock_keep(lock, new->fd));
    return status < 0 ? -1 : 0;
}

/* Gives the new file, locked, the sidecar's name. Returns 1 if that is taken. */
static int announce(tbox_action_t *action, tbox_lock_t *lock, const char *sidecar)
{
    tbox_tempfile_t *new = tbox_outfile_temporary(action->file);
    if (lock_new_file(action, lock) < 0)
        return -1;
    const int status = tbox_tempfile_rename(new, sidecar);
    if (status >= 0 || new->name != NULL || !tbox_is_unsupported(errno))
        return within(action, status);
    /* Without hard links, sealing puts a named copy in the file's place. */
    tbox_unlock(lock);
    return tbox_outfile_seal(action->file) < 0 ? -1 : announce(action, lock, sidecar);
}

/* On NFS, a rename that is sent again may report failure though it was done: see rename(2). Until
 * the new name is durable, no signal ends the run, and the lock keeps others from building on it.
 */
static int rename_in(tbox_action_t *action)
{
    const char *target = tbox_outfile_target(action->file);
    tbox_tempfiles_hold();
    int status = tbox_tempfile_move(tbox_outfile_temporary(action->file), target,
                                    action->kind == TBOX_REPLACE);
    struct stat found;
    if (status != 0 && lstat(target, &found) == 0 && tbox_same_file(&found, &action->new))
        status = 0;
    if (status == 0)
        tbox_mark_committed(action, 1);
    if (status == 0 && (tbox_sync_folder(tbox_folder_of(target).text) < 0 ||
                        tbox_outfile_sync_ancestors(action->file) < 0))
        tbox_doubt_durability(action);
    tbox_tempfiles_release();
    return status > 0 ? TBOX_AGAIN : within(action, status);
}

/* The file has the sidecar's name. A journaled commit that makes the same target looks for that
 * name after it has put down its journal, and we look for the journal now: one sees the other. */
static int put_in_place(tbox_action_t *action, const char *sidecar)
{
    if (tbox_outfile_complete(action->file) < 0 || tbox_look(sidecar, &action->new) < 0 ||
        tbox_settle(tbox_outfile_target(action->file), true) < 0)
        return -1;
    const int status = tbox_check_target(action);
    return status == 0 ? rename_in(action) : status;
}

int tbox_publish_alone(tbox_action_t *action)
{
    const char *target = tbox_outfile_target(action->file);
    const tbox_path_t sidecar = tbox_sidecar(target, TBOX_NEW_SUFFIX);
    tbox_tempfile_t *new = tbox_outfile_temporary(action->file);
    tbox_lock_t lock = {0};
    int status =
        tbox_outfile_prepare(action->file) < 0 ? -1 : announce(action, &lock, sidecar.text);
    if (status > 0) {
        tbox_unlock(&lock);
        return tbox_await_newcomer(target) < 0 ? -1 : TBOX_AGAIN;
    }
    if (status == 0 && (status = put_in_place(action, sidecar.text)) == TBOX_AGAIN &&
        within(action, tbox_tempfile_hide(new)) < 0)
        status = -1;
    if (status < 0) /* once it is unlocked, the name may become another run's */
        tbox_tempfile_discard(new);
    tbox_unlock(&lock);
    return status;
}

int tbox_publish(tbox_action_t actions[], size_t count)
{
    if (count == 1 && (actions->kind == TBOX_CREATE || actions->kind == TBOX_REPLACE))
        return tbox_publish_alone(actions);
    return count > 0 ? tbox_publish_journaled(actions, count) : 0;
}
