/* A unit's identity, and the numbering of its calls.
 *
 * An attempt's calls have files in a directory beside its report. One is locked while its call
 * runs, and is given a size when that has succeeded, which needs no room on the disk. */
#include "joblog/unit.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "joblog/report.h"
#include "tbox/file.h"
#include "tbox/table.h"

#define DIRECTORY_SUFFIX ".calls"

typedef struct {
    char text[PATH_MAX + 64];
} path_t;

bool joblog_find_unit(joblog_unit_t *unit)
{
    const char *text = getenv(JOBLOG_UNIT_VARIABLE);
    uint64_t *const parts[] = {&unit->job, &unit->work, &unit->attempt, &unit->console};
    if (text == NULL || joblog_report_path() == NULL)
        return false;
    for (size_t i = 0; i < TBOX_COUNT(parts); i++) {
        char *end;
        *parts[i] = strtoull(text, &end, 16);
        if (end == text || *end != (i + 1 < TBOX_COUNT(parts) ? '.' : '\0'))
            return false;
        text = end + 1;
    }
    return true;
}

joblog_unit_text_t joblog_print_unit(const joblog_unit_t *unit)
{
    joblog_unit_text_t printed;
    snprintf(printed.text, sizeof printed.text, "%" PRIx64 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64,
             unit->job, unit->work, unit->attempt, unit->console);
    return printed;
}

uint64_t joblog_new_id(void)
{
    static uint64_t count;
    uint64_t id = tbox_hash_seed().words[0];
    joblog_hash_number(&id, (uint64_t)joblog_now());
    joblog_hash_number(&id, ++count);
    return id != 0 ? id : 1;
}

uint64_t joblog_stream_identity(const struct stat *file)
{
    uint64_t hash = JOBLOG_EMPTY_HASH;
    joblog_hash_number(&hash, file->st_dev);
    joblog_hash_number(&hash, file->st_ino);
    return hash;
}

static path_t directory_of(const char *report)
{
    path_t path;
    snprintf(path.text, sizeof path.text, "%s" DIRECTORY_SUFFIX, report);
    return path;
}

/* The file with a `where` of 0 says only that the call has been made. */
static path_t file_of(const joblog_unit_t *unit, uint64_t id, uint64_t where)
{
    path_t path;
    snprintf(path.text, sizeof path.text, "%s" DIRECTORY_SUFFIX "/%" PRIx64 ".%" PRIx64 ".%" PRIx64,
             joblog_report_path(), unit->attempt, id, where);
    return path;
}

static int open_file(const char *path)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return fd < 0 ? tbox_fail_errno("%s: cannot open", path) : fd;
}

/* Returns 1 with call->fd set, 0 if the number is taken, or -1. */
static int take_number(joblog_call_t *call, const char *path)
{
    if ((call->fd = open_file(path)) < 0)
        return -1;
    struct stat file;
    int status;
    if (flock(call->fd, LOCK_EX | LOCK_NB) < 0)
        status = errno == EWOULDBLOCK ? 0 : tbox_fail_errno("%s: cannot lock", path);
    else if (fstat(call->fd, &file) < 0)
        status = tbox_fail_errno("%s: cannot examine", path);
    else
        status = file.st_size == 0;
    if (status <= 0) {
        close(call->fd);
        call->fd = -1;
    }
    return status;
}

int joblog_begin_call(joblog_call_t *call, const joblog_unit_t *unit, uint64_t what, uint64_t where)
{
    const path_t directory = directory_of(joblog_report_path());
    if (mkdir(directory.text, 0777) < 0 && errno != EEXIST)
        return tbox_fail_errno("cannot make %s", directory.text);
    int status = 0;
    for (uint64_t number = 0; status == 0; number++) {
        call->id = unit->work;
        joblog_hash_number(&call->id, what);
        joblog_hash_number(&call->id, number);
        status = take_number(call, file_of(unit, call->id, where | 1).text);
    }
    const int made = status < 0 ? -1 : open_file(file_of(unit, call->id, 0).text);
    return made < 0 ? -1 : close(made);
}

bool joblog_complete_call(const joblog_call_t *call)
{
    return ftruncate(call->fd, 1) == 0;
}

bool joblog_has_call(const joblog_unit_t *unit, uint64_t id)
{
    return access(file_of(unit, id, 0).text, F_OK) == 0;
}

void joblog_forget_calls(const char *report)
{
    const path_t path = directory_of(report);
    DIR *directory = opendir(path.text);
    if (directory == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;)
        if (entry->d_name[0] != '.')
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    rmdir(path.text);
}

void joblog_forget_all_calls(const char *start)
{
    const char *name = strrchr(start, '/') + 1;
    path_t path;
    snprintf(path.text, sizeof path.text, "%.*s", (int)(name - start), start);
    DIR *directory = opendir(path.text);
    if (directory == NULL)
        return;
    const size_t name_size = strlen(name);
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        if (strncmp(entry->d_name, name, name_size) != 0)
            continue;
        const char *number = entry->d_name + name_size;
        const size_t digits = strspn(number, "0123456789");
        snprintf(path.text, sizeof path.text, "%s%.*s", start, (int)digits, number);
        if (strcmp(number + digits, DIRECTORY_SUFFIX) == 0)
            joblog_forget_calls(path.text);
    }
    closedir(directory);
}
