/* A reader's snapshot: all its inputs as they were at one moment, with no lock and no write.
 *
 *     1. Open every input, and note its version.
 *     2. Look for a journal beside each, and wait for it or recover.
 *     3. Examine every name again. If any has moved, begin again.
 *
 * Say a commit changes x and y, and we note the new x and the old y. Its journal stood beside x
 * before x changed, so step 2 does not pass x until that commit has ended. By then either y is new,
 * or x is old again, and step 3 sees it.
 *
 * The open descriptors pin the versions: a later commit replaces the file, or adds bytes past the
 * noted size, and neither is seen. Inputs that there are no descriptors for are held by a shared
 * lock, which commits wait for. So are all of them for a moment, if commits keep getting in. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "guard.h"
#include "recover.h"
#include "transaction.h"

/* Only another program can make a file grow at every look; it is then read as far as it has got. */
enum { TRIES_WITHOUT_LOCKS = 3, LOOKS_AT_GROWING_FILE = 20 };
enum { OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NOCTTY, SPARE_DESCRIPTORS = 32 };

static atomic_size_t pin_count;

size_t tbox_snapshot_descriptors(void)
{
    return pin_count;
}

static size_t most_pins(void)
{
    const long limit = sysconf(_SC_OPEN_MAX);
    const size_t descriptors = limit > 0 ? (size_t)limit : SIZE_MAX;
    const size_t share = 1 + (descriptors - tbox_min(descriptors, SPARE_DESCRIPTORS)) / 4;
    return share - tbox_min(share, pin_count);
}

void tbox_end_snapshot(tbox_transaction_t *transaction)
{
    for (size_t i = 0; i < transaction->input_count; i++) {
        tbox_source_t *source = transaction->inputs[i];
        if (source->pin >= 0) {
            close(source->pin);
            pin_count--;
        }
        source->pin = -1;
    }
    tbox_claims_free(&transaction->readers);
}

static int examine(const tbox_source_t *source, struct stat *file)
{
    if (stat(source->shown.path, file) == 0)
        return 0;
    *file = (struct stat){0};
    return errno == ENOENT ? 0 : tbox_fail_errno("%s: cannot open", source->shown.path);
}

static int pin(tbox_source_t *source)
{
    source->shown.file = (struct stat){0};
    if ((source->pin = open(source->shown.path, OPEN_FLAGS | O_NONBLOCK)) < 0)
        return errno == ENOENT ? 0 : tbox_fail_errno("%s: cannot open", source->shown.path);
    pin_count++;
    return fstat(source->pin, &source->shown.file) < 0
               ? tbox_fail_errno("%s: cannot open", source->shown.path)
               : 0;
}

/* The inputs of the snapshot. The first `pinned` get descriptors, and those from `unlocked` on get
 * locks. */
typedef struct {
    tbox_source_t **files;
    size_t count, pinned, unlocked;
} plan_t;

static int lock_readers(tbox_transaction_t *transaction, const plan_t *plan)
{
    tbox_claims_t *readers = &transaction->readers;
    for (size_t i = plan->unlocked; i < plan->count; i++)
        if (tbox_claims_add(readers, plan->files[i]->target, TBOX_READ | TBOX_SHARED) < 0)
            return -1;
    if (readers->count == 0)
        return 0;
    return tbox_transaction_save_pipes(transaction) < 0
               ? -1
               : tbox_claim_all(readers->at, readers->count, &transaction->wait);
}

/* Returns 1 if nothing moved. A file that changes under a lock is another program's. */
static int try_snapshot(tbox_transaction_t *transaction, const plan_t *plan)
{
    if (lock_readers(transaction, plan) < 0)
        return -1;
    for (size_t i = 0; i < plan->count; i++) {
        tbox_source_t *source = plan->files[i];
        if (i >= plan->unlocked)
            source->shown.file = transaction->readers.at[i - plan->unlocked].file;
        if (i < plan->pinned && pin(source) < 0)
            return -1;
    }
    for (size_t i = 0; i < plan->unlocked; i++)
        if (tbox_settle(plan->files[i]->target, false) < 0)
            return -1;
    for (size_t i = 0; i < plan->unlocked; i++) {
        struct stat now;
        if (examine(plan->files[i], &now) < 0)
            return -1;
        if (!tbox_same_version(&now, &plan->files[i]->shown.file))
            return 0;
    }
    return 1;
}

/* A plain replacement does not wait for an updating run that only reads the file. If one came after
 * the run's locks and before its snapshot, the version to be read is not the one that is locked. So
 * the turn is taken anew, and 0 is returned. */
static int confirm_turn(tbox_transaction_t *transaction)
{
    const tbox_claims_t *turn = &transaction->turn;
    const int holds = tbox_claims_hold(turn->at, turn->count);
    if (holds != 0)
        return holds;
    tbox_end_snapshot(transaction);
    tbox_release_all(turn->at, turn->count);
    return tbox_claim_all(turn->at, turn->count, &transaction->wait) < 0 ? -1 : 0;
}

static int keep_snapshot(tbox_transaction_t *transaction, const plan_t *plan)
{
    tbox_release_all(transaction->readers.at, plan->pinned - plan->unlocked);
    tbox_place_t *place = &transaction->place;
    for (size_t i = 0; i < plan->count; i++) {
        tbox_source_t *source = plan->files[i];
        const int found = tbox_find_place(place, source->target);
        if (found < 0 || (found && tbox_guard_note(place, &source->shown.file) < 0))
            return -1;
        source->is_in_snapshot = true;
    }
    return 0;
}

int tbox_take_snapshot(tbox_transaction_t *transaction)
{
    plan_t plan = {tbox_new(transaction->input_count + 1, sizeof *plan.files), .count = 0};
    if (plan.files == NULL)
        return -1;
    for (size_t i = 0; i < transaction->input_count; i++)
        if (tbox_is_named_file(transaction->inputs[i]))
            plan.files[plan.count++] = transaction->inputs[i];
    plan.pinned = tbox_min(plan.count, most_pins());

    int status = 0;
    for (int tries = 0; status == 0; tries++) {
        tbox_end_snapshot(transaction);
        plan.unlocked = tries < TRIES_WITHOUT_LOCKS ? plan.pinned : 0;
        if ((status = try_snapshot(transaction, &plan)) > 0)
            status = confirm_turn(transaction);
    }
    if (status > 0)
        status = keep_snapshot(transaction, &plan);
    free(plan.files);
    return status;
}

int tbox_check_snapshot(const tbox_transaction_t *transaction)
{
    for (size_t i = 0; i < transaction->input_count; i++) {
        const tbox_source_t *source = transaction->inputs[i];
        struct stat now;
        if (!source->is_in_snapshot)
            continue;
        if (examine(source, &now) < 0)
            return -1;
        if (!tbox_same_version(&now, &source->shown.file))
            return tbox_guard_refuse(source->shown.path);
    }
    return 0;
}

int tbox_transaction_has_moved(tbox_transaction_t *transaction, const char *path)
{
    tbox_source_t *source;
    const int found = tbox_find_source(transaction, path, false, &source);
    return found <= 0 ? found
                      : source->is_in_snapshot && source->opened.st_mode != 0 &&
                            !tbox_same_version(&source->opened, &source->shown.file);
}

static int open_and_examine(int fd, struct stat *file)
{
    if (fd >= 0 && fstat(fd, file) == 0)
        return fd;
    tbox_set_error_errno("cannot open");
    if (fd >= 0)
        close(fd);
    return -1;
}

/* The three steps, for one file. */
static int open_committed(const char *path, struct stat *file)
{
    for (int looks = 0, misses = 0;; looks++) {
        const int fd = open_and_examine(open(path, OPEN_FLAGS), file);
        if (fd >= 0 ? !S_ISREG(file->st_mode) : errno != ENOENT || misses++ > 0)
            return fd;
        struct stat now;
        const int status = tbox_recover(path);
        if (status == 0 && fd >= 0 && stat(path, &now) == 0 && tbox_same_file(&now, file) &&
            (now.st_size == file->st_size || looks >= LOOKS_AT_GROWING_FILE))
            return fd;
        if (fd >= 0)
            close(fd);
        if (status < 0)
            return -1;
    }
}

/* A duplicate of the pin would share its position, so a file that has lost its name needs /proc. */
static int open_pinned(const tbox_source_t *source, struct stat *file)
{
    int fd = open_and_examine(open(source->shown.path, OPEN_FLAGS), file);
    if (fd >= 0 ? !tbox_same_file(file, &source->shown.file) : errno == ENOENT) {
        if (source->pin < 0)
            return fd; /* another program has replaced it, lock or no lock */
        if (fd >= 0)
            close(fd);
        fd = open_and_examine(open(tbox_path("/proc/self/fd/%d", source->pin).text, OPEN_FLAGS),
                              file);
        if (fd < 0)
            return tbox_fail_within("it was replaced while this run was under way");
    }
    if (fd >= 0 && file->st_size > source->shown.file.st_size)
        file->st_size = source->shown.file.st_size;
    return fd;
}

static int open_saved_pipe(const tbox_source_t *source, struct stat *file)
{
    const int fd = open_and_examine(fcntl(source->shown.saved, F_DUPFD_CLOEXEC, 0), file);
    *file = source->shown.file;
    return fd;
}

static int note_opening(tbox_transaction_t *transaction, tbox_source_t *source, const char *path,
                        const struct stat *file)
{
    if (source != NULL && source->opened.st_mode == 0)
        source->opened = *file;
    if (!S_ISREG(file->st_mode) || strcmp(path, "-") == 0)
        return 0;
    tbox_place_t own = {0}, *place = transaction->has_begun ? &own : &transaction->place;
    const int found = tbox_find_place(place, tbox_follow_links(path).text);
    return found <= 0 ? found : tbox_guard_note(place, file);
}

int tbox_transaction_open(tbox_transaction_t *transaction, const char *path, struct stat *file)
{
    tbox_source_t *source = NULL;
    if (transaction != NULL &&
        tbox_find_source(transaction, path, !transaction->has_begun, &source) < 0)
        return -1;
    if (source != NULL && source->shown.saved >= 0)
        return open_saved_pipe(source, file);
    if (source != NULL && source->is_in_snapshot)
        return open_pinned(source, file);

    const int fd = strcmp(path, "-") == 0
                       ? open_and_examine(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), file)
                       : open_committed(path, file);
    if (fd < 0 || transaction == NULL || note_opening(transaction, source, path, file) == 0)
        return fd;
    close(fd);
    return -1;
}
