/* Adding each successful attempt's output to a shared stdout file. */
#include "gather.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "attempt_files.h"
#include "tbox/file.h"
#include "tool.h"

static const char SPOOL[] = "stdout";

enum { COMPARE_SIZE = 64 << 10 };

static int open_shared(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return fd < 0 ? tbox_fail_errno("cannot open %s", path) : fd;
}

/* The spool is private to the user, since the shared file may be so. */
int gather_begin(command_t *command, uint64_t attempt)
{
    const char *path = command->files[STDOUT_FILENO];
    int fd = tbox_make_parents(path) < 0 ? -1 : open_shared(path);
    if (fd < 0)
        return -1;
    close(fd);
    if ((command->spool = attempt_file(SPOOL, attempt)) == NULL)
        return 0;
    unlink(command->spool);
    if ((fd = open(command->spool, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0)
        return tbox_fail_errno("cannot make %s", command->spool);
    close(fd);
    return 0;
}

/* Whether the `size` bytes of `shared` at `offset` are the first of the spool. Returns 1, 0 or -1.
 */
static int holds_spool(int shared, uint64_t offset, uint64_t size, int spool)
{
    static char added[COMPARE_SIZE], spooled[COMPARE_SIZE];
    struct stat file;
    if (fstat(spool, &file) < 0)
        return tbox_fail_errno("cannot examine");
    bool same = size <= (uint64_t)file.st_size;
    for (uint64_t at = 0; same && at < size; at += COMPARE_SIZE) {
        const size_t step = tbox_min(COMPARE_SIZE, size - at);
        if (tbox_read_at(shared, added, step, offset + at) < 0 ||
            tbox_read_at(spool, spooled, step, at) < 0)
            return -1;
        same = memcmp(added, spooled, step) == 0;
    }
    return same;
}

static int cut(int shared, uint64_t offset, uint64_t size, int spool)
{
    const int is_ours = holds_spool(shared, offset, size, spool);
    if (is_ours <= 0)
        return is_ours < 0 ? -1 : 1;
    return ftruncate(shared, (off_t)offset) < 0 ? tbox_fail_errno("cannot cut") : tbox_sync(shared);
}

/* Cuts the file back to `offset`, but only if all that follows is from the spool. */
static int take_back(const char *path, uint64_t offset, const char *spool_path)
{
    struct stat file;
    int status = tbox_stat(path, &file);
    if (status <= 0 || (uint64_t)file.st_size <= offset)
        return status < 0 ? tbox_fail_within("%s", path) : 0;
    const int shared = open(path, O_RDWR | O_CLOEXEC);
    if (shared < 0)
        return tbox_fail_errno("cannot open %s", path);
    const int spool = open(spool_path, O_RDONLY | O_CLOEXEC);
    status = spool < 0 ? 1 : cut(shared, offset, (uint64_t)file.st_size - offset, spool);
    if (spool >= 0)
        close(spool);
    close(shared);
    if (status > 0)
        tbox_set_error("it may hold the output of a unit that is not done, and has been changed "
                       "since; cut it to its first %" PRIu64 " bytes, or remove it and give -f",
                       offset);
    return status != 0 ? tbox_fail_within("%s", path) : 0;
}

static int log_offset(history_t *history, const joblog_event_t *start, const char *path,
                      uint64_t offset)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, offset);
    joblog_event_t event = history_event_of(start, JOBLOG_OUTPUT);
    event.details[JOBLOG_FILE] = path;
    event.details[JOBLOG_OFFSET] = digits;
    history_add(history, &event);
    history_sync(history);
    return history->broken ? tbox_fail("cannot write the job log") : 0;
}

static int add(const command_t *command, int spool, history_t *history, const joblog_event_t *start)
{
    const char *path = command->files[STDOUT_FILENO];
    const int shared = open_shared(path);
    if (shared < 0)
        return -1;
    const off_t offset = lseek(shared, 0, SEEK_END);
    if (offset < 0 || log_offset(history, start, path, (uint64_t)offset) < 0) {
        close(shared);
        return offset < 0 ? tbox_fail("%s is no longer a regular file", path) : -1;
    }
    int status = tbox_copy_file(spool, shared) < 0 ? -1 : tbox_sync(shared);
    if (close(shared) < 0 && status == 0)
        status = tbox_fail_errno("cannot write");
    if (status == 0)
        return 0;

    char cause[TBOX_ERROR_SIZE];
    snprintf(cause, sizeof cause, "%s", tbox_error());
    if (take_back(path, (uint64_t)offset, command->spool) < 0)
        history_break(history); /* the attempt gets no END, so the next runner tries again */
    return tbox_fail("%s: %s", path, cause);
}

int gather_add(const command_t *command, history_t *history, const joblog_event_t *start)
{
    const int spool = open(command->spool, O_RDONLY | O_CLOEXEC);
    if (spool < 0)
        return tbox_fail_errno("cannot open %s", command->spool);
    const int status = lseek(spool, 0, SEEK_END) == 0 ? 0 : add(command, spool, history, start);
    close(spool);
    return status;
}

void gather_end(command_t *command, history_t *history)
{
    if (command->spool == NULL)
        return;
    history_sync(history);
    if (!history->broken || history->log == NULL)
        unlink(command->spool);
    free(command->spool);
    command->spool = NULL;
}

int gather_undo(const history_t *history, uint64_t attempt)
{
    if (history->output.attempt != attempt)
        return 0;
    char *spool = attempt_file(SPOOL, attempt);
    const int status = take_back(history->output.file, history->output.offset, spool);
    free(spool);
    return status;
}

void gather_discard(uint64_t attempt)
{
    char *spool = attempt_file(SPOOL, attempt);
    unlink(spool);
    free(spool);
}
