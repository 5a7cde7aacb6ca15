/* Publishing once, and telling the truth about it. */
#include "once.h"

#include <stdatomic.h>
#include <unistd.h>

#include "dfile/mark.h"
#include "messages.h"
#include "options.h"
#include "posting.h"
#include "tbox/tempfile.h"

static atomic_bool expects_commit;
static atomic_uint earlier_commits;
static atomic_int committed_status = EXIT_SUCCESS;

void once_set_status(int status)
{
    committed_status = status;
}

void once_expect_commit(void)
{
    posting_announce();
    earlier_commits = tbox_commit_count();
    expects_commit = true;
}

void once_exit_if_committed(void)
{
    if (!expects_commit || tbox_commit_count() == earlier_commits)
        return;
    posting_complete();
    _exit(committed_status);
}

/* The input pipes are drained, so that their writers succeed too. The output pipes get the mark of
 * failure: to their readers, nothing at all would pass for a result with no records. */
static noreturn void skip(tbox_transaction_t *transaction)
{
    tool_check(tbox_transaction_drain_pipes(transaction));
    posting_announce();
    posting_complete();
    tool_clear_progress();
    if (tool_settings.once != NULL)
        fprintf(stderr, "%s: %s has been published already; nothing is changed\n", tool_name(),
                tbox_show(tbox_slice_of(tool_settings.once)).text);
    else
        fprintf(stderr, "%s: an earlier attempt has published this already; nothing is changed\n",
                tool_name());
    tbox_tempfiles_remove_all();
    dfile_mark_pipes();
    _exit(EXIT_SUCCESS);
}

void once_check(tbox_transaction_t *transaction, int status)
{
    if (tool_check(status) == TBOX_ALREADY_PUBLISHED)
        skip(transaction);
    if (expects_commit)
        posting_complete();
}

/* DFILE_ONCE may be set for a whole pipeline, of which only the end writes a file. */
void once_begun(tbox_transaction_t *transaction)
{
    const bool writes_files = tbox_transaction_output(transaction, 0) != NULL;
    if (tool_settings.once_is_option && !writes_files)
        tool_usage_error("--once needs an output that is a file, to keep the receipt beside");
    once_check(transaction, posting_begin(transaction, tool_settings.once != NULL));
    if (tool_settings.once != NULL && writes_files)
        once_check(transaction, tbox_transaction_once(transaction, tool_settings.once, NULL));
}
