/* Journals and receipts. The input is tried as a whole file, and as the text within an envelope, or
 * no change would get past the checksum. What is accepted must be written and read back the same,
 * and a journal's steps must stay in its own folder. */
#include <fcntl.h>
#include <unistd.h>

#include "../../libtbox/commit/journal.h"
#include "../../libtbox/commit/receipt.h"
#include "harness.h"

static int open_empty(const char *name, tbox_path_t *path)
{
    *path = tbox_path("%s", fuzz_file(name, tbox_slice_of("")));
    const int fd = open(path->text, O_RDWR | O_CLOEXEC);
    require(fd >= 0);
    return fd;
}

static bool same_text(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static void rewrite_journal(tbox_journal_t *journal)
{
    tbox_path_t path;
    const int fd = open_empty("journal", &path);
    require(tbox_journal_write(journal, fd) == 0 && close(fd) == 0);
    tbox_journal_t again = {0};
    const int status = tbox_journal_load(&again, path.text);
    require(status == 1 || (status == TBOX_DAMAGED && tbox_is_lone_extend(journal)));
    require(again.run == journal->run && again.step_count == journal->step_count &&
            again.others.count == journal->others.count && !again.committed &&
            same_text(again.master, journal->master) && same_text(again.see, journal->see));
    for (size_t i = 0; i < again.step_count; i++) {
        const tbox_step_t *a = &journal->steps[i], *b = &again.steps[i];
        require(a->kind == b->kind && same_text(a->name, b->name) &&
                memcmp(&a->old, &b->old, sizeof a->old) == 0 &&
                memcmp(&a->new, &b->new, sizeof a->new) == 0);
        require(a->name[0] != '\0' && strchr(a->name, '/') == NULL && strcmp(a->name, "..") != 0);
    }
    tbox_journal_free(&again);
}

static void rewrite_receipt(const tbox_receipt_t *receipt, const char *target)
{
    tbox_path_t path;
    const int fd = open_empty(".file" TBOX_RECEIPT_SUFFIX, &path);
    require(tbox_receipt_write(receipt, fd) == 0 && close(fd) == 0);
    tbox_receipt_t again = {0};
    require(tbox_receipt_load(&again, target) == 1 && again.count == receipt->count &&
            memcmp(&again.fingerprint, &receipt->fingerprint, sizeof again.fingerprint) == 0);
    for (size_t i = 0; i < again.count; i++) {
        const tbox_posting_t *a = &receipt->postings[i], *b = &again.postings[i];
        require(same_text(a->id, b->id) && same_text(a->job, b->job) && a->files == b->files &&
                a->is_doubtful == b->is_doubtful);
    }
    tbox_receipt_free(&again);
}

void fuzz_one(tbox_slice_t input)
{
    const tbox_path_t target = tbox_path("%s", fuzz_file("file", input));
    tbox_journal_t journal = {0};
    tbox_receipt_t receipt = {0};
    if (tbox_journal_load(&journal, fuzz_file(".file" TBOX_RECEIPT_SUFFIX, input)) != 1)
        fuzz_check_reason();
    if (tbox_receipt_load(&receipt, target.text) != 1)
        fuzz_check_reason();
    tbox_journal_free(&journal);
    tbox_receipt_free(&receipt);

    require(tbox_buffer_add(&journal.text, input) == 0 &&
            tbox_buffer_add(&receipt.text, input) == 0);
    if (tbox_journal_parse(&journal) == 0)
        rewrite_journal(&journal);
    if (tbox_receipt_parse(&receipt) == 0)
        rewrite_receipt(&receipt, target.text);
    tbox_journal_free(&journal);
    tbox_receipt_free(&receipt);
}
