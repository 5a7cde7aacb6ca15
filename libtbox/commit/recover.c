/* Recovery: what the next process does when it finds a journal beside a file that it opens.
 *
 * It follows the journal to its master and takes the master's lock, which waits for a live run. A
 * journal that is still there is a dead run's. The targets need no locks, since nobody writes one
 * while a journal stands beside it. All the steps are surveyed before any is touched, and then:
 *
 *     the master has the commit record, or no step was done    the files are whole: clear away
 *     every step that was done can be taken back               undo, sync, clear away
 *     one cannot, but none is still to do                      the files are whole: clear away
 *     otherwise                                                refuse, and change nothing
 *
 * A journal whose master cannot be reached is judged alone. A user can bring that about, by
 * removing or renaming a folder, and a commit would have left its record in this journal too. A
 * journal that was copied with its folder never undoes anything, and never leads to another folder,
 * which may be the original's. */
#include "recover.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lease.h"
#include "lock.h"
#include "tbox/commit.h"
#include "undo.h"

typedef enum { FOR_READING, FOR_WRITING, TO_KEEP } purpose_t;

typedef struct {
    purpose_t purpose;
    tbox_wait_t wait;
    tbox_lock_t lock; /* on set[0] */
    tbox_journal_t *set;
    size_t count, capacity;
} recovery_t;

static void let_go(recovery_t *self)
{
    while (self->count > 0)
        tbox_journal_free(&self->set[--self->count]);
    tbox_unlock(&self->lock);
}

/* The cause is the current reason. */
static int refuse(const char *journal, const char *other_choice)
{
    return tbox_fail(
        "%s: a run was cut short, and its files may be half-changed: %s; %s, or accept "
        "them as they are with dfile_info --keep --recover %s",
        journal, tbox_error(), other_choice, tbox_or_here(tbox_folder_of(journal).text));
}

/* Adds the journal to the set. Returns 0 if there is none, or if it is not `run`'s, unless that is
 * NULL. A damaged one that may be dropped is dropped. */
static int add_journal(recovery_t *self, const char *path, const uint64_t *run)
{
    if (TBOX_RESERVE(self->set, self->capacity, self->count + 1) < 0)
        return -1;
    tbox_journal_t journal = {0};
    int status = tbox_journal_load(&journal, path);
    if (status == TBOX_DAMAGED)
        status = self->purpose == TO_KEEP ? tbox_remove(path)
                                          : refuse(path, "restore them and remove the journal");
    if (status > 0 && (run == NULL || journal.run == *run)) {
        self->set[self->count++] = journal;
        return 1;
    }
    tbox_journal_free(&journal);
    return status < 0 ? -1 : 0;
}

/* Lets go of what is held, and makes the journal at `path` the first of the set, locked. */
static int start_from(recovery_t *self, const char *path, const uint64_t *run)
{
    let_go(self);
    struct stat file;
    const int status = tbox_lock(&self->lock, path, TBOX_WRITE, &self->wait, &file);
    if (status == TBOX_NO_LOCKS && self->purpose != TO_KEEP) {
        tbox_set_error_errno("or it is still running, for the journal cannot be locked");
        return refuse(path, "wait for that run");
    }
    if (status == TBOX_GONE && (file.st_mode == 0 || S_ISREG(file.st_mode)))
        return 0;
    return status < 0 ? -1 : add_journal(self, path, run);
}

/* Moves on from the first of the set to the journal that it names, if that is there. */
static int follow(recovery_t *self, const char *name)
{
    const uint64_t run = self->set->run;
    const uid_t owner = self->set->file.st_uid;
    const tbox_path_t here = tbox_path("%s", self->set->path);
    const int status = start_from(self, tbox_path("%s%s", self->set->folder, name).text, &run);
    if (status < 0 || (status > 0 && self->set->file.st_uid == owner))
        return status;
    return start_from(self, here.text, &run);
}

/* A journal in another folder counts only if the same user made it, and it is the original. */
static int add_other(recovery_t *self, const char *path)
{
    const uint64_t run = self->set->run;
    const int status = add_journal(self, path, &run);
    if (status <= 0)
        return status;
    tbox_journal_t *added = &self->set[self->count - 1];
    if (added->file.st_uid != self->set->file.st_uid || tbox_journal_is_copy(added))
        tbox_journal_free(&self->set[--self->count]);
    return 0;
}

static bool has_journal(const recovery_t *self, const struct stat *file)
{
    for (size_t i = 0; i < self->count; i++)
        if (tbox_same_file(&self->set[i].file, file))
            return true;
    return false;
}

/* Returns 1 with the set gathered and locked, or 0 if its run has ended and cleared it away. */
static int gather(recovery_t *self, const char *sidecar)
{
    int status = start_from(self, sidecar, NULL);
    if (status > 0 && self->set->see != NULL)
        status = follow(self, self->set->see);
    if (status <= 0 || tbox_journal_is_copy(self->set))
        return status;

    const tbox_path_t own = tbox_path("%s", self->set->path);
    const struct stat own_file = self->set->file;
    if (self->set->master != NULL && (status = follow(self, self->set->master)) <= 0)
        return status;
    if (tbox_journal_is_copy(self->set))
        return start_from(self, own.text, NULL);
    for (size_t i = 0; i < self->set->others.count; i++)
        if (add_other(self, tbox_path("%s%s", self->set->folder, self->set->others.items[i]).text) <
            0)
            return -1;
    /* The master does not lead back to a folder that has been renamed. */
    return !has_journal(self, &own_file) && add_other(self, own.text) < 0 ? -1 : 1;
}

static int find_sidecars(tbox_journal_t *journal)
{
    for (size_t i = 0; i < journal->step_count; i++) {
        tbox_step_t *step = &journal->steps[i];
        const tbox_path_t target = tbox_step_target(journal, step);
        struct stat file;
        const int found = tbox_journal_is_at(journal, tbox_step_sidecar(journal, step).text);
        if (found < 0 || tbox_look(target.text, &file) < 0)
            return -1;
        step->has_sidecar =
            found && (file.st_mode == 0 ||
                      tbox_sidecar_is_trusted(journal->path, target.text, journal->file.st_uid));
    }
    return 0;
}

typedef enum { WHOLE, TO_UNDO, IN_DOUBT } verdict_t;

/* A journal's first name is the one that its master knows, and the last to be removed. A power cut
 * may bring back only the others, and the master is then cleared away without them. */
static bool was_being_cleared(const tbox_journal_t *journal)
{
    return journal->master != NULL && journal->step_count > 0 && !journal->steps->has_sidecar;
}

/* Leaves the reason for IN_DOUBT. */
static verdict_t judge(const recovery_t *self)
{
    const tbox_journal_t *first = self->set;
    bool some_done = false, some_to_do = false, some_changed = false;
    for (const tbox_journal_t *journal = first; journal < first + self->count; journal++) {
        for (size_t i = 0; i < journal->step_count; i++) {
            const tbox_progress_t progress = journal->steps[i].progress;
            some_done |= progress != TBOX_MOOT && progress != TBOX_NOT_DONE;
            some_to_do |= progress == TBOX_NOT_DONE || progress == TBOX_PARTLY_DONE ||
                          progress == TBOX_MUDDLED;
            if (progress != TBOX_FINAL && progress != TBOX_MUDDLED)
                continue;
            some_changed = true;
            tbox_set_error("%s has been changed since, so the run cannot be undone",
                           tbox_step_target(journal, &journal->steps[i]).text);
        }
    }
    if (!some_done)
        return WHOLE;
    if (tbox_journal_is_copy(first)) {
        tbox_set_error("the journal is a copy, or the folder has come from another file system");
        return some_to_do || first->master != NULL || first->others.count > 0 ? IN_DOUBT : WHOLE;
    }
    if (!some_to_do && (some_changed || tbox_is_lone_extend(first) || was_being_cleared(first)))
        return WHOLE;
    return some_changed ? IN_DOUBT : TO_UNDO;
}

static bool may_mend(const tbox_journal_t *journal)
{
    const char *folder = tbox_or_here(journal->folder);
    const uid_t user = geteuid();
    struct stat directory;
    return faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) == 0 &&
           (user == 0 || user == journal->file.st_uid || stat(folder, &directory) < 0 ||
            user == directory.st_uid || !(directory.st_mode & S_ISVTX));
}

static int mend(recovery_t *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (find_sidecars(&self->set[i]) < 0)
            return -1;
    if (!self->set->committed && tbox_survey(self->set, self->count) < 0)
        return -1;
    const verdict_t verdict = judge(self);
    if (verdict == IN_DOUBT && self->purpose != TO_KEEP)
        return refuse(self->set->path, "restore them all from a backup");

    for (const tbox_journal_t *journal = self->set; journal < self->set + self->count; journal++) {
        if (may_mend(journal))
            continue;
        if (verdict == WHOLE && self->purpose == FOR_READING)
            return 0;
        return tbox_fail(
            "%s: a run was cut short, and we may not write there to put its files back; "
            "have a user who may run dfile_info --recover %s",
            journal->path, tbox_or_here(journal->folder));
    }

    /* The dead run, or a recovery that died, may not have synced what is about to be relied on. */
    if ((verdict == TO_UNDO && tbox_undo(self->set, self->count) < 0) ||
        tbox_sync_set(self->set, self->count) < 0)
        return -1;
    for (size_t i = 0; i < self->count; i++)
        tbox_sweep(self->set[i].folder);
    return tbox_clear_away(self->set, self->count) < 0 ? -1 : 1;
}

static int recover_from(const char *sidecar, purpose_t purpose)
{
    recovery_t self = {purpose, .wait = {0}};
    int status = gather(&self, sidecar);
    if (status > 0)
        status = mend(&self);
    /* A stand-in whose journal has gone, or a name that its journal does not list, is left. */
    if (status > 0 && (status = tbox_journal_is_at(self.set, sidecar)) > 0)
        status = tbox_remove(sidecar);
    let_go(&self);
    free(self.set);
    return status < 0 ? -1 : 0;
}

/* Returns a tbox_locking_t: TBOX_LOCKED if the file was a dead run's, and has been removed. */
static int remove_if_dead(const char *path, tbox_wait_t *wait)
{
    tbox_lock_t lock = {0};
    struct stat file;
    int status = tbox_lock(&lock, path, TBOX_WRITE, wait, &file);
    if (status == TBOX_LOCKED ||
        (status == TBOX_GONE && file.st_mode != 0 && !S_ISREG(file.st_mode)))
        status = tbox_remove(path);
    tbox_unlock(&lock);
    return status;
}

int tbox_await_newcomer(const char *target)
{
    const tbox_path_t path = tbox_sidecar(target, TBOX_NEW_SUFFIX);
    /* A move by link and unlink may have died halfway. The lock would then be the target's. */
    struct stat file, named;
    if (lstat(path.text, &file) == 0 && lstat(target, &named) == 0 && tbox_same_file(&file, &named))
        return tbox_remove(path.text);
    const int status = remove_if_dead(path.text, &(tbox_wait_t){0});
    if (status == TBOX_NO_LOCKS)
        return tbox_fail(
            "%s is in the way, and cannot be locked; remove it if no run is writing %s", path.text,
            target);
    return status < 0 ? -1 : 0;
}

int tbox_settle(const char *target, bool for_writing)
{
    const tbox_path_t sidecar = tbox_sidecar(target, TBOX_JOURNAL_SUFFIX);
    struct stat journal;
    const int found = tbox_look(sidecar.text, &journal);
    if (found < 0 && errno != EACCES && errno != ENAMETOOLONG && errno != ELOOP)
        return -1; /* with those, the target cannot be reached either, and its opener says why */
    if (found <= 0 || !tbox_sidecar_is_trusted(sidecar.text, target, journal.st_uid))
        return 0;
    return recover_from(sidecar.text, for_writing ? FOR_WRITING : FOR_READING);
}

int tbox_recover(const char *path)
{
    const tbox_path_t target = tbox_follow_links(path);
    if (tbox_settle(target.text, false) < 0)
        return -1;
    remove_if_dead(tbox_sidecar(target.text, TBOX_NEW_SUFFIX).text, NULL);
    tbox_sweep(tbox_folder_of(target.text).text);
    return 0;
}

static int list_hidden(const char *directory, tbox_strings_t *names)
{
    DIR *listing = opendir(directory);
    if (listing == NULL)
        return tbox_fail_errno("%s: cannot list", directory);
    int status = 0;
    for (const struct dirent *entry; status == 0 && (errno = 0, entry = readdir(listing)) != NULL;)
        if (entry->d_name[0] == '.' && strstr(entry->d_name, ".dfile-") != NULL)
            status = tbox_strings_add(names, tbox_slice_of(entry->d_name));
    if (status == 0 && errno != 0)
        status = tbox_fail_errno("%s: cannot list", directory);
    closedir(listing);
    return status;
}

/* Returns how many of the names were journals that were still there. */
static int recover_listed(const char *folder, const tbox_strings_t *names, purpose_t purpose)
{
    int journals = 0;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        const tbox_path_t path = tbox_path("%s%s", folder, name);
        struct stat file;
        if (tbox_sidecar_subject(name, TBOX_NEW_SUFFIX) > 0 && remove_if_dead(path.text, NULL) < 0)
            return -1;
        const int found =
            tbox_sidecar_subject(name, TBOX_JOURNAL_SUFFIX) > 0 ? tbox_look(path.text, &file) : 0;
        if (found < 0 || (found && recover_from(path.text, purpose) < 0))
            return -1;
        journals += found;
    }
    return journals;
}

/* A step's files come after its journal and go before it. So one that was listed before all the
 * journals were settled, and is still there, has lost its journal to a power cut or to a user. */
int tbox_recover_directory(const char *directory, bool keep)
{
    const size_t size = strlen(directory);
    const tbox_path_t folder =
        tbox_path("%s%s", directory, size > 0 && directory[size - 1] == '/' ? "" : "/");
    tbox_strings_t before = {0}, names = {0};
    const int journals = list_hidden(directory, &before) < 0 || list_hidden(directory, &names) < 0
                             ? -1
                             : recover_listed(folder.text, &names, keep ? TO_KEEP : FOR_WRITING);
    int status = journals;
    for (size_t i = 0; i < before.count && status >= 0; i++)
        if (tbox_is_step_file(before.items[i]))
            status = tbox_remove(tbox_path("%s%s", folder.text, before.items[i]).text);
    if (status >= 0)
        tbox_sweep_thoroughly(folder.text);
    tbox_strings_free(&before);
    tbox_strings_free(&names);
    return status < 0 ? -1 : journals;
}
