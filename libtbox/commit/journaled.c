/* Publishing under a journal: the stages 3 to 7 that commit.c describes, in order. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "../access.h"
#include "../staging.h"
#include "compose.h"
#include "lock.h"
#include "recover.h"
#include "undo.h"

/* Whoever may read a target must be able to read its journal, which holds only names and sizes. */
enum { JOURNAL_MODE = 0644 };

typedef struct {
    tbox_action_t *actions;
    size_t action_count;
    tbox_journal_t *set;
    size_t count;
    tbox_lock_t *locks; /* for each journal */
    int master_fd;
    bool has_begun; /* a target may have changed */

    /* Another run is in the way at this target, with its journal or else its new file. */
    const char *obstacle;
    bool obstacle_is_journal;
} work_t;

static const char *target_of(const tbox_action_t *action)
{
    return tbox_outfile_target(action->file);
}

/* A lone extend's journal holds records, so it is no more readable than their file. */
static int fill_journal(tbox_journal_t *journal, const tbox_action_t *first, int fd)
{
    if (fstat(fd, &journal->file) < 0)
        return tbox_fail_errno("cannot examine");
    journal->inode = journal->file.st_ino;
    if (tbox_journal_write(journal, fd) < 0)
        return -1;
    if (!tbox_is_lone_extend(journal))
        return tbox_set_mode(fd, JOURNAL_MODE);
    const int added = tbox_outfile_fd(first->file);
    return added < 0 || tbox_copy_access(target_of(first), &first->old, fd) < 0
               ? -1
               : tbox_copy_file(added, fd);
}

static int lock_journal(const tbox_journal_t *journal, int fd, tbox_lock_t *lock)
{
    const int status = tbox_lock_descriptor(fd, journal->path, TBOX_WRITE, &(tbox_wait_t){0});
    if (status == TBOX_LOCKED)
        return tbox_lock_keep(lock, fd);
    return status < 0 ? -1 : 0;
}

/* The journal is whole, synced and locked before it has a name that anyone looks for. So one that
 * is torn is damaged, and one that is not locked is dead. Returns 1 if the name is taken. `kept_fd`
 * gets a descriptor for it, unless that is NULL; nor need there be a `lock`. */
static int put_down(tbox_journal_t *journal, const tbox_action_t *first, tbox_lock_t *lock,
                    int *kept_fd)
{
    char *directory = tbox_parent(journal->path);
    tbox_tempfile_t file = {.fd = -1};
    int status = -1;
    if (directory != NULL && tbox_tempfile_open(&file, directory, JOURNAL_MODE) == 0 &&
        tbox_tempfile_hide(&file) == 0 && fill_journal(journal, first, file.fd) == 0 &&
        tbox_sync(file.fd) == 0 && (lock == NULL || lock_journal(journal, file.fd, lock) == 0)) {
        if (kept_fd != NULL && (*kept_fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0)) < 0)
            tbox_set_error_errno("cannot keep it open");
        else if (tbox_tempfile_close(&file) == 0)
            status = tbox_tempfile_move(&file, journal->path, false);
    }
    tbox_tempfile_discard(&file);
    free(directory);
    return status < 0 ? tbox_fail_within("%s: its journal", tbox_outfile_name(first->file))
                      : status;
}

/* Gives the journal a further name. Where a file can have no more links, or none, a stand-in that
 * leads to the journal takes the name, and becomes the `source` of later ones. */
static int add_sidecar(const tbox_journal_t *journal, const tbox_action_t *action,
                       const char *sidecar, tbox_path_t *source)
{
    if (link(source->text, sidecar) == 0)
        return 0;
    if (errno == EEXIST)
        return 1;
    if (errno != EMLINK && !tbox_is_unsupported(errno))
        return tbox_fail_errno("%s: cannot make its journal", tbox_outfile_name(action->file));
    *source = tbox_path("%s", sidecar);
    tbox_journal_t stand_in = {journal->run, .see = tbox_name_of(journal->path),
                               .path = source->text};
    return put_down(&stand_in, action, NULL, NULL);
}

static int meet_journal(work_t *work, const tbox_journal_t *own, const tbox_action_t *action,
                        const char *sidecar)
{
    struct stat file;
    const int is_own = tbox_journal_is_at(own, sidecar); /* as where names have no case */
    if (is_own != 0)
        return is_own < 0 ? -1
                          : tbox_fail("%s: two outputs are this same file",
                                      tbox_outfile_name(action->file));
    if (tbox_look(sidecar, &file) > 0 &&
        !tbox_sidecar_is_trusted(sidecar, target_of(action), file.st_uid))
        return tbox_fail("%s: %s is in the way, and is another user's",
                         tbox_outfile_name(action->file), sidecar);
    work->obstacle = target_of(action);
    work->obstacle_is_journal = true;
    return TBOX_AGAIN;
}

/* Stage 3. Only the master's lock is essential; the others serve an opener that cannot reach it. */
static int put_down_journals(work_t *work)
{
    const tbox_action_t *action = work->actions;
    for (size_t j = 0; j < work->count; j++) {
        tbox_journal_t *journal = &work->set[j];
        tbox_lock_t *lock = j == 0 || tbox_may_keep_lock() ? &work->locks[j] : NULL;
        tbox_path_t source = tbox_path("%s", journal->path);
        for (size_t i = 0; i < journal->step_count; i++, action++) {
            const tbox_path_t sidecar = tbox_step_sidecar(journal, &journal->steps[i]);
            const int status =
                i == 0 ? put_down(journal, action, lock, j == 0 ? &work->master_fd : NULL)
                       : add_sidecar(journal, action, sidecar.text, &source);
            if (status != 0)
                return status < 0 ? -1 : meet_journal(work, journal, action, sidecar.text);
            journal->steps[i].has_sidecar = true;
        }
    }
    return 0;
}

/* From here on no other run will touch the targets. One that is making a target alone has its new
 * file at the sidecar until it is at the target, so the two are looked at in that order. */
static int check_targets(work_t *work)
{
    for (const tbox_action_t *action = work->actions; action < work->actions + work->action_count;
         action++) {
        struct stat file;
        int status = tbox_look(tbox_sidecar(target_of(action), TBOX_NEW_SUFFIX).text, &file);
        if (status > 0) {
            work->obstacle = target_of(action);
            return TBOX_AGAIN;
        }
        if (status < 0 || (status = tbox_check_target(action)) != 0)
            return status;
    }
    return 0;
}

typedef int stage_t(const tbox_journal_t *journal, const tbox_step_t *step, tbox_action_t *action);

/* The kinds are bits. */
static int for_each_step(const work_t *work, unsigned kinds, stage_t *stage)
{
    tbox_action_t *action = work->actions;
    for (const tbox_journal_t *journal = work->set; journal < work->set + work->count; journal++)
        for (size_t i = 0; i < journal->step_count; i++, action++)
            if (kinds & 1U << action->kind && stage(journal, &journal->steps[i], action) < 0)
                return tbox_fail_within("%s", tbox_outfile_name(action->file));
    return 0;
}

enum {
    CREATES = 1U << TBOX_CREATE,
    REPLACES = 1U << TBOX_REPLACE,
    EXTENDS = 1U << TBOX_EXTEND,
    REMOVES = 1U << TBOX_REMOVE,
};

/* Stage 4. The journal leads to a staged file, so its lease can go, and not outlast the journal. */
static int stage_new_file(const tbox_journal_t *journal, const tbox_step_t *step,
                          tbox_action_t *action)
{
    if (tbox_is_lone_extend(journal))
        return 0;
    tbox_tempfile_t *file = tbox_outfile_temporary(action->file);
    if (tbox_tempfile_move(file, tbox_step_file(journal, step, TBOX_STAGED).text, true) < 0)
        return -1;
    tbox_tempfile_discard(file);
    return 0;
}

/* Where an old file can have no second name, it is moved aside when its turn comes. */
static int link_old_file(const tbox_journal_t *journal, const tbox_step_t *step,
                         tbox_action_t *action)
{
    if (link(target_of(action), tbox_step_file(journal, step, TBOX_LINKED).text) == 0)
        return 0;
    action->must_move_old = errno == EMLINK || tbox_is_unsupported(errno);
    return action->must_move_old ? 0 : tbox_fail_errno("cannot keep the old file");
}

/* The output that was opened first knows of all the directories that were made for its folder. */
static int sync_folders(const work_t *work, bool with_ancestors)
{
    const tbox_action_t *first = work->actions;
    for (size_t j = 0; j < work->count; first += work->set[j++].step_count) {
        const tbox_action_t *eldest = first;
        for (const tbox_action_t *action = first; action < first + work->set[j].step_count;
             action++)
            if (tbox_outfile_missing_levels(action->file) >
                tbox_outfile_missing_levels(eldest->file))
                eldest = action;
        if (tbox_sync_folder(work->set[j].folder) < 0 ||
            (with_ancestors && tbox_outfile_sync_ancestors(eldest->file) < 0))
            return -1;
    }
    return 0;
}

/* Stage 5. */
static int move_aside(const tbox_journal_t *journal, const tbox_step_t *step, tbox_action_t *action)
{
    return rename(target_of(action), tbox_step_file(journal, step, TBOX_MOVED).text) < 0
               ? tbox_fail_errno("cannot remove")
               : 0;
}

static int rename_in(const tbox_journal_t *journal, const tbox_step_t *step, tbox_action_t *action)
{
    if (action->must_move_old && move_aside(journal, step, action) < 0)
        return -1;
    const tbox_path_t staged = tbox_step_file(journal, step, TBOX_STAGED);
    const int status = step->kind == TBOX_CREATE
                           ? tbox_rename_to_new(staged.text, target_of(action))
                           : rename(staged.text, target_of(action));
    return status < 0 ? tbox_fail_errno("cannot put the new file in place") : 0;
}

static int add_bytes(const tbox_step_t *step, tbox_action_t *action, int from, int to)
{
    if (fstat(to, &action->new) < 0 || lseek(to, (off_t)step->old.size, SEEK_SET) < 0)
        return tbox_fail_errno("cannot examine");
    if (!tbox_same_version(&action->new, &action->old))
        return tbox_fail("another program is writing it");
    action->has_all_bytes = tbox_copy_range(from, 0, step->new.size - step->old.size, to) == 0;
    if (!action->has_all_bytes ||
        (action->mtime != 0 && tbox_set_mtime(to, action->mtime) < 0 && errno != EPERM) ||
        tbox_sync(to) < 0)
        return -1;
    return fstat(to, &action->new) < 0 ? tbox_fail_errno("cannot examine") : 0;
}

static int extend(const tbox_journal_t *journal, const tbox_step_t *step, tbox_action_t *action)
{
    const int from =
        tbox_is_lone_extend(journal)
            ? fcntl(tbox_outfile_fd(action->file), F_DUPFD_CLOEXEC, 0)
            : open(tbox_step_file(journal, step, TBOX_STAGED).text, O_RDONLY | O_CLOEXEC);
    const int to = from < 0 ? -1 : open(target_of(action), O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    int status = to < 0 ? tbox_fail_errno("cannot open") : add_bytes(step, action, from, to);
    if (to >= 0 && close(to) < 0 && status == 0)
        status = tbox_fail_errno("cannot write");
    if (from >= 0)
        close(from);
    return status;
}

static int write_commit_record(const tbox_journal_t *journal, int fd)
{
    return tbox_write_at(fd, TBOX_COMMIT_RECORD, strlen(TBOX_COMMIT_RECORD), journal->end);
}

/* Stages 3 to 6, up to and including the commit point. */
static int go_forward(work_t *work)
{
    int status = put_down_journals(work);
    if (status != 0 || (status = check_targets(work)) != 0)
        return status;
    if (for_each_step(work, CREATES | REPLACES | EXTENDS, stage_new_file) < 0 ||
        for_each_step(work, REPLACES, link_old_file) < 0 || sync_folders(work, true) < 0)
        return -1;

    work->has_begun = true;
    if (tbox_is_lone_extend(work->set))
        return for_each_step(work, EXTENDS, extend);
    /* A power cut may leave nothing of an extend but the file's new time. The renames are durable
     * by then, so recovery has something to undo, and puts back the time that a receipt vouches
     * for. */
    if (for_each_step(work, CREATES | REPLACES, rename_in) < 0 ||
        for_each_step(work, REMOVES, move_aside) < 0 || sync_folders(work, false) < 0 ||
        for_each_step(work, EXTENDS, extend) < 0)
        return -1;
    if (write_commit_record(work->set, work->master_fd) < 0)
        return tbox_fail_within("%s: its journal", tbox_outfile_name(work->actions->file));
    return 0;
}

/* The other journals learn of the commit too, in case they outlast the master's folder. */
static void tell_others(const work_t *work)
{
    for (const tbox_journal_t *journal = work->set + 1; journal < work->set + work->count;
         journal++) {
        const int fd = open(journal->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            continue;
        write_commit_record(journal, fd);
        close(fd);
    }
}

/* Stage 7. Until the commit record is durable the old files may be needed, so if it cannot be
 * synced they are left, with the journals, for the next opener. */
static void finish(const work_t *work)
{
    tbox_mark_committed(work->actions, work->action_count);
    if (!tbox_is_lone_extend(work->set) && tbox_sync(work->master_fd) < 0) {
        tbox_doubt_durability(work->actions);
        return;
    }
    tell_others(work);
    tbox_clear_away(work->set, work->count);
}

/* A lone extend that has all its bytes, and was not cut back, will be kept by recovery. */
static bool is_committed_after_all(const work_t *work)
{
    return tbox_is_lone_extend(work->set) && work->actions->has_all_bytes &&
           work->set->steps->progress != TBOX_NOT_DONE;
}

/* If the undoing fails too, the journals stay, and the next opener does it. Returns 0 only if the
 * commit turns out to stand. The reason stays that of the first failure. */
static int go_back(const work_t *work, int status)
{
    char reason[TBOX_ERROR_SIZE];
    snprintf(reason, sizeof reason, "%s", tbox_error());
    const bool is_undone = !work->has_begun || (tbox_survey(work->set, work->count) == 0 &&
                                                tbox_undo(work->set, work->count) == 0 &&
                                                tbox_sync_set(work->set, work->count) == 0);
    if (is_undone)
        tbox_clear_away(work->set, work->count);
    tbox_set_error("%s", reason);
    if (is_undone)
        return status;
    if (!is_committed_after_all(work))
        return tbox_fail_remedy(
            "the next run that opens these files will put them back as they were");
    tbox_mark_committed(work->actions, 1);
    tbox_doubt_durability(work->actions);
    return 0;
}

static int seal_all(const work_t *work)
{
    for (size_t i = 0; i < work->action_count && work->action_count > 1; i++)
        if (tbox_outfile_seal(work->actions[i].file) < 0)
            return -1;
    return 0;
}

int tbox_publish_journaled(tbox_action_t actions[], size_t count)
{
    work_t work = {actions, count, .master_fd = -1};
    int status = -1;
    if (seal_all(&work) == 0 &&
        tbox_compose_journals(actions, count, &work.set, &work.count) == 0 &&
        (work.locks = tbox_new(work.count, sizeof *work.locks)) != NULL) {
        tbox_tempfiles_hold();
        if ((status = go_forward(&work)) == 0)
            finish(&work);
        else
            status = go_back(&work, status);
        tbox_tempfiles_release();
    }

    if (work.master_fd >= 0)
        close(work.master_fd);
    for (size_t j = 0; j < work.count; j++) {
        if (work.locks != NULL)
            tbox_unlock(&work.locks[j]);
        tbox_journal_free(&work.set[j]);
    }
    free(work.locks);
    free(work.set);
    if (work.obstacle != NULL &&
        (work.obstacle_is_journal ? tbox_settle(work.obstacle, true)
                                  : tbox_await_newcomer(work.obstacle)) < 0)
        return -1;
    return status;
}
