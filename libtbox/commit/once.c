/* Publishing once: what the receipts say of an id, and forgetting a job's ids.
 *
 * They are consulted twice: before the work, to skip it, and again under the commit's locks, so
 * that two runs at once post once. The first look takes no lock, and is made as a snapshot is. */
#include "publish.h"
#include "receipt.h"
#include "recover.h"
#include "transaction.h"

typedef enum { UNPUBLISHED, PUBLISHED, IN_DOUBT } answer_t;

#define CHOICES                                                                               \
    "if that run's records are there, leave this run out, and if not, give it another id or " \
    "remove %s"

int tbox_transaction_retract(tbox_transaction_t *transaction, const char *id)
{
    return tbox_strings_add(&transaction->retracted, tbox_slice_of(id));
}

static bool is_retracted(const tbox_transaction_t *transaction, const tbox_posting_t *posting)
{
    for (size_t i = 0; i < transaction->retracted.count && posting->job != NULL; i++)
        if (strcmp(transaction->retracted.items[i], posting->id) == 0)
            return true;
    return false;
}

int tbox_load_postings(const tbox_transaction_t *transaction, tbox_receipt_t *receipt,
                       const char *target)
{
    const int status = tbox_receipt_load(receipt, target);
    if (status != 1)
        return status;
    size_t kept = 0;
    for (size_t i = 0; i < receipt->count; i++)
        if (!is_retracted(transaction, &receipt->postings[i]))
            receipt->postings[kept++] = receipt->postings[i];
    receipt->count = kept;
    return 1;
}

/* The cause is the current reason. */
static answer_t doubt(const tbox_transaction_t *transaction, const char *name, const char *receipt)
{
    tbox_set_error("%s: the id %s has been published, but %s; " CHOICES, name,
                   tbox_show(tbox_slice_of(transaction->id)).text, tbox_error(), receipt);
    return IN_DOUBT;
}

/* Returns an answer_t, or -1. For a pattern, *files is how many the id wrote. */
static int read_answer(const tbox_transaction_t *transaction, const char *target, uint64_t *files)
{
    const tbox_path_t path = tbox_receipt_path(target);
    tbox_receipt_t receipt = {0};
    int answer = tbox_load_postings(transaction, &receipt, target), fits = 1;
    const tbox_posting_t *posting = tbox_receipt_find(&receipt, transaction->id, transaction->job);
    if (answer == TBOX_DAMAGED) {
        tbox_set_error("%s cannot say which ids have been published: %s; restore it, or remove it "
                       "to have every id count as new",
                       path.text, tbox_error());
        answer = IN_DOUBT;
    } else if (answer < 0 || posting == NULL) {
        answer = answer < 0 ? -1 : UNPUBLISHED;
    } else if (!tbox_is_pattern(target) && (fits = tbox_receipt_fits(&receipt, target)) < 0) {
        answer = -1;
    } else if (!fits || posting->is_doubtful) {
        tbox_set_error("another program has since changed or removed the file");
        answer = doubt(transaction, target, path.text);
    } else {
        *files = posting->files;
        answer = PUBLISHED;
    }
    tbox_receipt_free(&receipt);
    return answer;
}

/* A commit changes the receipt and its file one after the other. So the answer counts only if
 * neither has changed by the time that any commit to them has ended. */
static int ask(const tbox_transaction_t *transaction, const char *target, uint64_t *files)
{
    const tbox_path_t path = tbox_receipt_path(target);
    for (;;) {
        struct stat receipt[2], file[2];
        if (tbox_look(path.text, &receipt[0]) < 0 || tbox_look(target, &file[0]) < 0)
            return -1;
        const int answer = read_answer(transaction, target, files);
        char reason[TBOX_ERROR_SIZE];
        snprintf(reason, sizeof reason, "%s", tbox_error());
        if (tbox_settle(path.text, false) < 0 || tbox_look(path.text, &receipt[1]) < 0 ||
            tbox_look(target, &file[1]) < 0)
            return -1;
        tbox_set_error("%s", reason);
        if (tbox_same_version(&receipt[0], &receipt[1]) &&
            (answer == UNPUBLISHED || tbox_same_version(&file[0], &file[1])))
            return answer;
    }
}

static int ask_of_partitions(const tbox_transaction_t *transaction, const char *pattern)
{
    uint64_t files = 0, found = 0, one;
    int answer = ask(transaction, pattern, &files);
    if (answer != PUBLISHED)
        return answer;
    tbox_strings_t paths = {0};
    answer = tbox_list_partitions(pattern, &paths) < 0 ? -1 : PUBLISHED;
    for (size_t i = 0; i < paths.count && answer == PUBLISHED; i++) {
        const int own = ask(transaction, tbox_follow_links(paths.items[i]).text, &one);
        found += own == PUBLISHED;
        answer = own == UNPUBLISHED ? PUBLISHED : own;
    }
    tbox_strings_free(&paths);
    if (answer != PUBLISHED || found >= files)
        return answer;
    tbox_set_error("some of its partitions have since been removed");
    const tbox_path_t path = tbox_receipt_path(pattern);
    return doubt(transaction, path.text, "that receipt");
}

static tbox_path_t target_of(const char *path)
{
    return tbox_is_pattern(path) ? tbox_path("%s", path) : tbox_follow_links(path);
}

/* A job's script may remove a call's by-products, such as its rejects, once it has used them. */
static bool is_cleared_away(const tbox_transaction_t *transaction, const tbox_output_t *output)
{
    struct stat file;
    return transaction->job != NULL && !output->appends && !tbox_is_pattern(output->path) &&
           tbox_stat(output->path, &file) == 0;
}

/* Where the outputs disagree, *some and *other are one of each kind. */
static int ask_of_all(const tbox_transaction_t *transaction, const char **some, const char **other)
{
    *some = *other = NULL;
    for (size_t i = 0; i < transaction->output_count; i++) {
        if (is_cleared_away(transaction, &transaction->outputs[i]))
            continue;
        const char *path = transaction->outputs[i].path;
        uint64_t files;
        const int answer = tbox_is_pattern(path) ? ask_of_partitions(transaction, path)
                                                 : ask(transaction, target_of(path).text, &files);
        if (answer < 0 || answer == IN_DOUBT)
            return -1;
        *(answer == PUBLISHED ? some : other) = path;
    }
    return 0;
}

/* A run with the same id may commit between two of our looks. Asking again settles that. */
int tbox_consult_receipts(const tbox_transaction_t *transaction)
{
    const char *some, *other;
    if (ask_of_all(transaction, &some, &other) < 0 ||
        (some != NULL && other != NULL && ask_of_all(transaction, &some, &other) < 0))
        return -1;
    if (some == NULL || other == NULL)
        return some != NULL ? TBOX_ALREADY_PUBLISHED : 0;
    const tbox_path_t receipt = tbox_receipt_path(target_of(some).text);
    tbox_set_error("%s does not have it", tbox_receipt_path(target_of(other).text).text);
    doubt(transaction, tbox_is_pattern(some) ? receipt.text : some, receipt.text);
    return -1;
}

static bool is_usable_id(const char *text)
{
    return text[0] != '\0' && strlen(text) <= TBOX_LONGEST_ID;
}

int tbox_transaction_once(tbox_transaction_t *transaction, const char *id, const char *job)
{
    if (!is_usable_id(id) || (job != NULL && !is_usable_id(job)))
        return tbox_fail("an id must have from 1 to %d bytes", TBOX_LONGEST_ID);
    if (!(transaction->id = tbox_arena_string(&transaction->arena, tbox_slice_of(id))) ||
        (job != NULL &&
         !(transaction->job = tbox_arena_string(&transaction->arena, tbox_slice_of(job)))))
        return -1;
    return tbox_consult_receipts(transaction);
}

static int rewrite_receipt(const tbox_receipt_t *receipt, const char *path)
{
    if (receipt->count == 0)
        return tbox_remove(path);
    tbox_action_t action = {TBOX_REPLACE, tbox_outfile_open(path), receipt->file, .is_exact = true};
    const int fd = action.file != NULL ? tbox_outfile_fd(action.file) : -1;
    const int status = fd < 0                                ? -1
                       : tbox_receipt_write(receipt, fd) < 0 ? tbox_fail_within("%s", path)
                                                             : tbox_publish(&action, 1);
    tbox_outfile_close(action.file);
    return status;
}

/* A damaged receipt lists nothing; asking it about an id then reports the damage. */
int tbox_transaction_list_job(const tbox_transaction_t *transaction, const char *path,
                              const char *job, tbox_strings_t *ids)
{
    const tbox_path_t target = target_of(path);
    tbox_receipt_t receipt = {0};
    int status = tbox_settle(tbox_receipt_path(target.text).text, false) < 0
                     ? -1
                     : tbox_load_postings(transaction, &receipt, target.text);
    const size_t count = status == 1 ? receipt.count : 0;
    for (size_t i = 0; i < count && status >= 0; i++)
        if (receipt.postings[i].job != NULL && strcmp(receipt.postings[i].job, job) == 0)
            status = tbox_strings_add(ids, tbox_slice_of(receipt.postings[i].id));
    tbox_receipt_free(&receipt);
    return status < 0 ? -1 : 0;
}

/* A file's receipt is changed under the file's lock, and a pattern's under its own. One that is
 * damaged is left for whoever needs it to report. */
static int forget_in(const char *target, const char *job)
{
    const tbox_path_t path = tbox_receipt_path(target);
    struct stat file;
    int status = tbox_settle(path.text, true) < 0 ? -1 : tbox_look(path.text, &file);
    for (status = status > 0 ? TBOX_AGAIN : status; status == TBOX_AGAIN;) {
        tbox_claim_t claim = {tbox_is_pattern(target) ? path.text : target, TBOX_WRITE,
                              .is_vital = false};
        tbox_receipt_t receipt = {0};
        status = tbox_claim_all(&claim, 1, &(tbox_wait_t){0}) < 0
                     ? -1
                     : tbox_receipt_load(&receipt, target);
        const size_t before = status == 1 ? receipt.count : 0;
        receipt.count = 0;
        for (size_t i = 0; i < before; i++)
            if (receipt.postings[i].job == NULL || strcmp(receipt.postings[i].job, job) != 0)
                receipt.postings[receipt.count++] = receipt.postings[i];
        if (status >= 0)
            status = receipt.count < before ? rewrite_receipt(&receipt, path.text) : 0;
        tbox_receipt_free(&receipt);
        tbox_release_all(&claim, 1);
    }
    return status;
}

/* The pattern goes first, as its receipt counts on those of its partitions. */
int tbox_forget_job(const char *path, const char *job)
{
    tbox_strings_t paths = {0};
    int status = forget_in(target_of(path).text, job);
    if (status == 0 && tbox_is_pattern(path))
        status = tbox_list_partitions(path, &paths);
    for (size_t i = 0; i < paths.count && status == 0; i++)
        status = forget_in(tbox_follow_links(paths.items[i]).text, job);
    tbox_strings_free(&paths);
    return status;
}
