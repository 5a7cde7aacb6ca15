/* Where each attempt's hidden files lie. */
#include "attempt_files.h"

#include <inttypes.h>
#include <unistd.h>

#include "command.h"
#include "joblog/unit.h"
#include "tbox/tempfile.h"
#include "tool.h"

static char *prefix, *private_directory;

/* A unit may change its directory, so the paths are absolute. */
static char *resolve(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved == NULL)
        tool_check(tbox_fail_errno("%s: cannot find its directory", path));
    return tool_need(resolved);
}

static void open_beside(const char *log_path)
{
    char *log = resolve(log_path);
    const char *name = strrchr(log, '/') + 1;
    prefix = tool_need(tbox_format("%.*s.%s.", (int)(name - log), log, name));
    free(log);
}

/* Of a runner's directories, a cluster's nodes share only the working one. */
static void open_private(bool on_cluster)
{
    char *parent = resolve(on_cluster ? "." : tbox_scratch_directory());
    private_directory = tool_need(tbox_format("%s/.dfile-job-XXXXXX", parent));
    if (mkdtemp(private_directory) == NULL)
        tool_check(tbox_fail_errno("cannot make a directory in %s", parent));
    prefix = tool_need(tbox_format("%s/", private_directory));
    free(parent);
}

void attempt_files_open(const job_t *job, const char *log_path)
{
    if (log_path != NULL) {
        open_beside(log_path);
        return;
    }
    bool needed = false, on_cluster = false;
    for (const step_t *step = job->steps; step < job->steps + job->step_count; step++) {
        needed |= step->retries > 0 || command_form(step, &(scope_t){0}).gathers;
        on_cluster |= step->launcher != NULL;
    }
    if (needed)
        open_private(on_cluster);
}

/* An attempt's calls go when it ends, but that may have failed, in this runner or an earlier one.
 */
void attempt_files_close(void)
{
    char *reports = prefix != NULL ? tbox_format("%s" ATTEMPT_REPORT "-", prefix) : NULL;
    if (reports != NULL)
        joblog_forget_all_calls(reports);
    free(reports);
    if (private_directory != NULL)
        rmdir(private_directory);
    free(private_directory);
    free(prefix);
    prefix = private_directory = NULL;
}

char *attempt_file(const char *kind, uint64_t attempt)
{
    return prefix != NULL ? tool_need(tbox_format("%s%s-%" PRIu64, prefix, kind, attempt)) : NULL;
}
