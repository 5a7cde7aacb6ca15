/* The commit protocol: how several files change together, whatever stops the process.
 *
 * One rename is atomic, and a run that has only one to make needs no more (publish.c). Several are
 * not. So a commit first writes down what it will do, keeps a way back, and counts as done only
 * once it has written down that it is. Say a run adds to a/ledger, and replaces b/balance:
 *
 * 1. LOCK the targets that exist (lock.h), and recover from any dead run that left a journal there.
 *
 * 2. PREPARE. Consult the receipts and the guard. An append reads its old file now, and makes
 * either a whole new file or, if that is large, just the bytes to add. Archives and receipts become
 *    files to publish like the rest. Each new file is synced, under a temporary name.
 *
 * 3. Put down a JOURNAL in each folder, synced and locked, and link it beside each of its targets.
 *    An opener thus finds it with one lstat, and waits. The first is the master. Signals are
 *    blocked from here on.
 *
 *        a/.ledger.dfile-journal     extend ledger from 900 to 950 bytes; other: ../b/
 *        b/.balance.dfile-journal    replace balance, inode 7, by inode 8; master: ../a/
 *
 * 4. STAGE the files, under names that the journal implies, and sync the folders.
 *
 *        a/.dfile-RUN-0.new          the 50 bytes
 *        b/.dfile-RUN-0.new          inode 8
 *        b/.dfile-RUN-0.old          inode 7, by a second link
 *
 * 5. CHANGE the targets: rename, remove, and sync the folders; then extend, and sync those files.
 *
 * 6. THE COMMIT POINT: add the line "committed" to the master, and sync it.
 *
 * 7. CLEAR AWAY the staged and old files, then the journals. The master goes last, once the other
 *    folders are synced; if a power cut brings it back, it is cleared away again.
 *
 * A failure before 6 is undone at once, and a death before 6 by the next process to open either
 * file (recover.c), with the same code (undo.c): inode 7 is renamed back, and the ledger is cut to
 * 900 bytes, once its later ones have been seen to be the start of the 50. Each sync is a barrier
 * that recovery relies on: no target changes before every journal and old file is durable, the
 * commit record is not written before every change is, and no old file goes before that record is.
 *
 * The master outlasts the commit point, so that its presence never has to be guessed at, and so
 * that whatever a dead run left can be reached from any of its targets.
 *
 * A lone extend has its bytes in its journal, and is committed once they are all in the file. That
 * takes three syncs: the journal, the folder, the file.
 *
 * This file has stages 1 and 2, and journaled.c the rest. */
#include <unistd.h>

#include "../staging.h"
#include "guard.h"
#include "lease.h"
#include "publish.h"
#include "receipt.h"
#include "tbox/text.h"
#include "transaction.h"

/* A smaller file is copied, so that other programs never see part of an append to it. */
enum { SMALLEST_EXTENDED = 64 << 20 };

typedef struct {
    tbox_transaction_t *transaction;
    tbox_lister_t *list;
    void *context;
    const tbox_change_t **changes; /* those that have a target */
    size_t change_count;
    size_t smallest_extended;

    /* These last for one attempt. The claims are the changes', then those of the patterns'
     * receipts, and then those of the patterns. */
    tbox_claims_t claims;
    tbox_action_t *actions;
    size_t action_count, action_capacity;
    tbox_outfile_t **made;
    size_t made_count, made_capacity;
    tbox_table_t archives; /* the paths chosen so far */
    tbox_place_t place;
} commit_t;

/* Has the attempt close the file, and returns it. A NULL file passes its failure on. */
static tbox_outfile_t *own(commit_t *self, tbox_outfile_t *file)
{
    if (file == NULL || TBOX_RESERVE(self->made, self->made_capacity, self->made_count + 1) == 0)
        return file != NULL ? (self->made[self->made_count++] = file) : NULL;
    tbox_outfile_close(file);
    return NULL;
}

static int add_action(commit_t *self, tbox_action_t action)
{
    if (action.file == NULL ||
        TBOX_RESERVE(self->actions, self->action_capacity, self->action_count + 1) < 0)
        return -1;
    if (action.kind == TBOX_REPLACE && action.old.st_mode == 0)
        action.kind = TBOX_CREATE;
    self->actions[self->action_count++] = action;
    return 0;
}

static int list_turn(const tbox_claims_t *turn, tbox_table_t *held)
{
    if (turn->count == 0)
        return 0;
    int status = tbox_table_init(held);
    for (const tbox_claim_t *claim = turn->at; status >= 0 && claim != turn->at + turn->count;
         claim++)
        if (claim->lock.holder != 0 && !(claim->bytes & TBOX_SHARED))
            status = tbox_table_lookup(held, tbox_file_key(&(tbox_file_key_t){0}, &claim->file), 0,
                                       &(bool){false}, &(void *){NULL});
    return status;
}

/* An updating run has the WRITE byte of its outputs already, by another descriptor. */
static int claim_target(commit_t *self, tbox_table_t *held, const char *target, bool is_vital)
{
    struct stat file;
    int is_held = self->transaction->turn.count > 0 ? tbox_look(target, &file) : 0;
    if (is_held > 0)
        is_held = tbox_table_lookup(held, tbox_file_key(&(tbox_file_key_t){0}, &file), 0, NULL,
                                    &(void *){NULL});
    if (is_held < 0 ||
        tbox_claims_add(&self->claims, target, is_held ? TBOX_READ : TBOX_WRITE | TBOX_READ) < 0)
        return -1;
    self->claims.at[self->claims.count - 1].is_vital = is_vital;
    return 0;
}

/* Two runs that replace a partitioned output may have no file in common. Each must still find the
 * other's partitions, so the pattern is locked, by a byte of the folder that it starts in. */
static int claim_patterns(commit_t *self)
{
    tbox_transaction_t *transaction = self->transaction;
    for (size_t i = 0; i < transaction->output_count; i++) {
        const tbox_output_t *output = &transaction->outputs[i];
        if (output->appends || !tbox_is_pattern(output->path))
            continue;
        const tbox_path_t receipt = tbox_receipt_path(output->path),
                          folder = tbox_path("%s.", tbox_folder_of(receipt.text).text);
        if (tbox_claims_add(&self->claims,
                            tbox_arena_string(&transaction->arena, tbox_slice_of(folder.text)),
                            tbox_byte_for_name(tbox_name_of(receipt.text))) < 0)
            return -1;
    }
    return 0;
}

static int list_claims(commit_t *self, tbox_table_t *held)
{
    tbox_transaction_t *transaction = self->transaction;
    for (size_t i = 0; i < self->change_count; i++) {
        const tbox_change_t *change = self->changes[i];
        if (claim_target(self, held, tbox_outfile_target(change->file), change->append != NULL) < 0)
            return -1;
    }
    for (size_t i = 0; i < transaction->output_count && transaction->id != NULL; i++) {
        const char *path = transaction->outputs[i].path;
        if (tbox_is_pattern(path) &&
            tbox_claims_add(
                &self->claims,
                tbox_arena_string(&transaction->arena, tbox_slice_of(tbox_receipt_path(path).text)),
                TBOX_WRITE) < 0)
            return -1;
    }
    return claim_patterns(self);
}

/* Stage 1. A run that has had to give up its turn may go on only if none of its inputs changed. */
static int lock_targets(commit_t *self)
{
    tbox_transaction_t *transaction = self->transaction;
    tbox_table_t held = {0};
    int status = list_turn(&transaction->turn, &held) < 0 ? -1 : list_claims(self, &held);
    tbox_table_free(&held);
    transaction->wait.has_turn = transaction->turn.count > 0;
    if (status == 0)
        status = tbox_claim_all(self->claims.at, self->claims.count, &transaction->wait);
    if (status != TBOX_BUSY)
        return status;
    tbox_claims_free(&transaction->turn);
    transaction->lost_turn = true;
    return TBOX_AGAIN;
}

/* Nobody opens an archive that a dead run was making, so nobody else would come upon what it left.
 * What cannot be put in order is no concern of this run's. */
static void tidy_archives(const char *folder)
{
    if (tbox_sweep(folder))
        tbox_recover_directory(tbox_or_here(folder), false);
}

static int add_archive(commit_t *self, const tbox_change_t *change)
{
    if (self->archives.slot_mask == 0 && tbox_table_init(&self->archives) < 0)
        return -1;
    int status = 1;
    for (unsigned attempt = 0; status > 0; attempt++) {
        char *path = change->archive(change->context, attempt);
        struct stat file;
        bool is_free = false;
        status = path != NULL ? tbox_look(path, &file) : -1;
        if (status == 0)
            status = tbox_table_lookup(&self->archives, tbox_slice_of(path), 0, &is_free,
                                       &(void *){NULL});
        if (is_free && status > 0) {
            tidy_archives(tbox_folder_of(path).text);
            tbox_outfile_t *copy = tbox_outfile_duplicate(tbox_outfile_target(change->file), path);
            status = add_action(self, (tbox_action_t){TBOX_CREATE, own(self, copy), .note = 0});
        }
        free(path);
    }
    return status < 0 ? tbox_fail_within("%s: cannot archive", tbox_outfile_name(change->file)) : 0;
}

static int prepare_append(commit_t *self, const tbox_change_t *change, tbox_action_t *action)
{
    const struct stat *old = &action->old;
    tbox_append_t append = {old->st_mode != 0 ? old : NULL,
                            .may_extend = S_ISREG(old->st_mode) && old->st_nlink == 1 &&
                                          (size_t)old->st_size > self->smallest_extended &&
                                          change->archive == NULL};
    const int status = change->append(change->context, &append);
    if ((action->file = own(self, append.joined)) == NULL || status < 0)
        return -1;
    action->kind = append.extends ? TBOX_EXTEND : TBOX_REPLACE;
    action->is_exact = true;
    return self->change_count > 1 ? tbox_outfile_seal(action->file) : 0; /* to spare descriptors */
}

/* `model` lends its access to the receipt, unless it is NULL. */
static int add_receipt(commit_t *self, const tbox_receipt_t *receipt, const char *target,
                       const char *model)
{
    const tbox_path_t path = tbox_receipt_path(target);
    tbox_outfile_t *file = own(self, tbox_outfile_open(path.text));
    const int fd = file != NULL ? tbox_outfile_fd(file) : -1;
    if (fd < 0)
        return -1;
    if (tbox_receipt_write(receipt, fd) < 0)
        return tbox_fail_within("%s", path.text);
    tbox_outfile_set_model(file, model);
    return tbox_outfile_seal(file) < 0
               ? -1
               : add_action(self,
                            (tbox_action_t){TBOX_REPLACE, file, receipt->file, .is_exact = true});
}

static int post_id(const commit_t *self, tbox_receipt_t *receipt, uint64_t files)
{
    const tbox_posting_t posting = {self->transaction->id, self->transaction->job, files, false};
    if (posting.id == NULL)
        return 0;
    tbox_posting_t *earlier = tbox_receipt_find(receipt, posting.id, posting.job);
    if (earlier != NULL)
        *earlier = posting;
    return earlier != NULL ? 0 : tbox_receipt_add(receipt, posting);
}

/* The receipt is written before the file is extended, so the extend is given its time in advance.
 * Only a file's owner may set that. */
static int take_new_fingerprint(tbox_action_t *action, tbox_fingerprint_t *fingerprint)
{
    const char *staged = tbox_outfile_temporary(action->file)->name;
    const bool extends = action->kind == TBOX_EXTEND;
    if (tbox_take_fingerprint(fingerprint, extends ? tbox_outfile_target(action->file) : staged,
                              extends ? staged : NULL) < 0)
        return tbox_fail_within("%s", tbox_outfile_name(action->file));
    if (!extends)
        return 0;
    if (fingerprint->size == (uint64_t)action->old.st_size)
        fingerprint->mtime = tbox_version_of(&action->old).mtime;
    else if (geteuid() == 0 || geteuid() == action->old.st_uid)
        action->mtime = fingerprint->mtime;
    else
        fingerprint->mtime = 0;
    return 0;
}

static int renew_receipt(commit_t *self, tbox_action_t *action, tbox_receipt_t *receipt)
{
    const char *target = tbox_outfile_target(action->file);
    if (action->kind == TBOX_REMOVE) {
        tbox_outfile_t *removal = own(self, tbox_outfile_removal(tbox_receipt_path(target).text));
        return add_action(self, (tbox_action_t){TBOX_REMOVE, removal, receipt->file, .note = 0});
    }
    const int fits = tbox_receipt_fits(receipt, target);
    /* A job's next attempt relies on its records being there, and a fresh start may have lost them.
     */
    const bool starts_afresh =
        !action->is_exact && !tbox_transaction_accumulates(self->transaction);
    for (size_t i = 0; i < receipt->count; i++)
        receipt->postings[i].is_doubtful |=
            fits == 0 || (starts_afresh && receipt->postings[i].job != NULL);
    receipt->has_fingerprint = true;
    if (fits < 0 || post_id(self, receipt, 1) < 0 || tbox_outfile_seal(action->file) < 0 ||
        take_new_fingerprint(action, &receipt->fingerprint) < 0)
        return -1;
    return add_receipt(self, receipt, target, tbox_outfile_temporary(action->file)->name);
}

/* A damaged receipt is left as it is, to stop the next run that would rely on it. */
static int prepare_receipt(commit_t *self, tbox_action_t *action)
{
    tbox_receipt_t receipt = {0};
    int status = tbox_load_postings(self->transaction, &receipt, tbox_outfile_target(action->file));
    if (status == 1 ||
        (status == 0 && self->transaction->id != NULL && action->kind != TBOX_REMOVE))
        status = renew_receipt(self, action, &receipt);
    tbox_receipt_free(&receipt);
    return status < 0 ? -1 : 0;
}

static int prepare_pattern(commit_t *self, const char *pattern, const tbox_claim_t *claim)
{
    uint64_t files = 0;
    for (size_t i = 0; i < self->change_count; i++)
        files += !tbox_outfile_is_removal(self->changes[i]->file) &&
                 tbox_is_partition(pattern, tbox_outfile_name(self->changes[i]->file));
    tbox_receipt_t receipt = {0};
    int status = tbox_load_postings(self->transaction, &receipt, pattern);
    if (status == TBOX_DAMAGED || (status >= 0 && !tbox_same_file(&receipt.file, &claim->file)))
        status = TBOX_AGAIN;
    else if (status >= 0)
        status =
            post_id(self, &receipt, files) < 0 ? -1 : add_receipt(self, &receipt, pattern, NULL);
    tbox_receipt_free(&receipt);
    return status;
}

static int prepare_change(commit_t *self, const tbox_change_t *change, const struct stat *old)
{
    const char *name = tbox_outfile_name(change->file);
    const bool removes = tbox_outfile_is_removal(change->file);
    tbox_action_t action = {removes ? TBOX_REMOVE : TBOX_REPLACE, change->file, *old, .note = 0};
    if (removes && old->st_mode == 0)
        return 0;
    if (S_ISDIR(old->st_mode))
        return tbox_fail("%s: it has become a directory", name);

    const tbox_file_key_t last_folder = self->place.key.folder;
    const int found = tbox_find_place(&self->place, tbox_outfile_target(change->file));
    if (found < 0 || (found && tbox_guard_check(&self->place, name, old, &action.note) < 0))
        return -1;
    if (found && memcmp(&last_folder, &self->place.key.folder, sizeof last_folder) != 0)
        tbox_sweep(self->place.folder.text);
    action.is_exact = action.note > 0;

    if ((change->append != NULL && prepare_append(self, change, &action) < 0) ||
        (change->archive != NULL && old->st_mode != 0 && add_archive(self, change) < 0) ||
        prepare_receipt(self, &action) < 0)
        return -1;
    return add_action(self, action);
}

/* Stage 2. */
static int prepare(commit_t *self)
{
    const tbox_transaction_t *transaction = self->transaction;
    int status = transaction->id != NULL ? tbox_consult_receipts(transaction) : 0;
    if (status == 0 && transaction->lost_turn)
        status = tbox_check_snapshot(transaction);
    size_t claim = 0;
    for (size_t i = 0; i < self->change_count && status == 0; i++)
        status = prepare_change(self, self->changes[i], &self->claims.at[claim++].file);
    for (size_t i = 0; i < transaction->output_count && claim < self->claims.count && status == 0;
         i++)
        if (transaction->id != NULL && tbox_is_pattern(transaction->outputs[i].path))
            status = prepare_pattern(self, transaction->outputs[i].path, &self->claims.at[claim++]);
    return status;
}

static int choose_smallest_extended(size_t *size)
{
    const char *setting = getenv("DFILE_IN_PLACE");
    *size = SMALLEST_EXTENDED;
    if (setting != NULL && setting[0] != '\0' && tbox_parse_size(tbox_slice_of(setting), size) < 0)
        return tbox_fail_within("DFILE_IN_PLACE");
    return 0;
}

/* What is slow is done before anything is locked. A lone file waits for its name to be synced. */
static int gather(commit_t *self)
{
    const tbox_change_t *changes;
    size_t count;
    if (self->list(self->context, &changes, &count) < 0)
        return -1;
    free(self->changes);
    self->change_count = 0;
    if ((self->changes = tbox_new(count + 1, sizeof *self->changes)) == NULL)
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (tbox_outfile_target(changes[i].file) != NULL)
            self->changes[self->change_count++] = &changes[i];
        else if (tbox_outfile_seal(changes[i].file) < 0)
            return -1;
    }
    for (size_t i = 0; i < self->change_count; i++) {
        const tbox_change_t *change = self->changes[i];
        if (change->append != NULL ? choose_smallest_extended(&self->smallest_extended) < 0
                                   : self->change_count > 1 && tbox_outfile_seal(change->file) < 0)
            return -1;
    }
    return 0;
}

static int attempt(commit_t *self)
{
    const size_t locked = self->change_count;
    int status = lock_targets(self);
    if (status == 0 && (status = gather(self)) == 0 && self->change_count != locked)
        status = TBOX_AGAIN;
    if (status == 0 && (status = prepare(self)) == 0)
        status = tbox_publish(self->actions, self->action_count);
    tbox_claims_free(&self->claims);
    while (self->made_count > 0)
        tbox_outfile_close(self->made[--self->made_count]);
    tbox_table_free(&self->archives);
    self->action_count = 0;
    self->place.is_set = false;
    return status;
}

int tbox_commit_listed(tbox_transaction_t *transaction, tbox_lister_t *list, void *context)
{
    tbox_transaction_t *own_transaction = transaction == NULL ? tbox_transaction_new() : NULL;
    commit_t self = {transaction != NULL ? transaction : own_transaction, list, context,
                     .changes = NULL};
    if (self.transaction == NULL)
        return -1;
    tbox_end_snapshot(self.transaction);
    int status = gather(&self) < 0 ? -1 : tbox_drain_while_waiting(self.transaction);
    if (status == 0)
        while ((status = attempt(&self)) == TBOX_AGAIN)
            continue;
    tbox_claims_free(&self.transaction->turn);
    tbox_transaction_free(own_transaction);
    free(self.changes);
    free(self.actions);
    free(self.made);
    return status;
}

typedef struct {
    const tbox_change_t *changes;
    size_t count;
} given_t;

static int list_given(void *context, const tbox_change_t **changes, size_t *count)
{
    const given_t *given = context;
    *changes = given->changes;
    *count = given->count;
    return 0;
}

int tbox_commit(tbox_transaction_t *transaction, const tbox_change_t changes[], size_t count)
{
    return tbox_commit_listed(transaction, list_given, &(given_t){changes, count});
}
