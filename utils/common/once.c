/* Publishing once, and telling the truth about it. */
#include "once.h"

#include <stdatomic.h>
#include <unistd.h>

#include "dfile/mark.h"
#include "tbox/tempfile.h"
#include "tool.h"

static atomic_bool expects_commit;
static atomic_uint earlier_commits;

void once_expect_commit(void)
{
    earlier_commits = tbox_commit_count();
    expects_commit = true;
}

bool once_has_committed(void)
{
    return expects_commit && tbox_commit_count() != earlier_commits;
}

/* The input pipes are drained, so that their writers succeed too. The output pipes get the mark of
 * failure: to their readers, nothing at all would pass for a result with no records. */
static noreturn void skip(tbox_transaction_t *transaction)
{
    tool_check(tbox_transaction_drain_pipes(transaction));
    tool_clear_progress();
    fprintf(stderr, "%s: %s has been published already; nothing is changed\n", tool_name(),
            tool_settings.once != NULL ? tbox_show(tbox_slice_of(tool_settings.once)).text
                                       : "this run");
    tbox_tempfiles_remove_all();
    dfile_mark_pipes();
    _exit(EXIT_SUCCESS);
}

void once_check(tbox_transaction_t *transaction, int status)
{
    if (tool_check(status) == TBOX_ALREADY_PUBLISHED)
        skip(transaction);
}

/* DFILE_ONCE may be set for a whole pipeline, of which only the end writes a file. */
void once_begun(tbox_transaction_t *transaction)
{
    const bool writes_files = tbox_transaction_output(transaction, 0) != NULL;
    if (tool_settings.once_is_option && !writes_files)
        tool_usage_error("--once needs an output that is a file, to keep the receipt beside");
    if (tool_settings.once != NULL && writes_files)
        once_check(transaction, tbox_transaction_once(transaction, tool_settings.once, NULL));
}
