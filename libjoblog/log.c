/* After its heading, a log has one event a line. A line counts if and only if its checksum is
 * right. A runner that finds the last line unfinished ends it with TEAR_MARK, so that later readers
 * can tell a line that a crash cut short from one that was damaged.
 *
 * Locks belong to open files, not to processes, so that children can inherit them. The runner's is
 * on byte 0, and the claim of attempt N on byte N. */
#include "joblog/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tbox/file.h"
#include "tbox/process.h"
#include "tbox/text.h"

#define FORMAT_NAME "#dfile_exec log "
#define TEAR_MARK "~"

static const char HEADING[] = FORMAT_NAME "2\n";

enum { RUNNER_BYTE = 0 };

/* A runner that was killed a moment ago may not have let go yet. */
enum { LOCK_TRIES = 20, LOCK_PAUSE_NANOSECONDS = 10000000 };

struct joblog {
    char *path;
    int fd;
    FILE *stream; /* reads fd, and owns it */
    char *line;
    size_t line_capacity, line_number;
    tbox_buffer_t draft;
};

static struct flock lock_on(uint64_t byte, short type)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)byte, .l_len = 1};
}

int joblog_is_claimed(const joblog_t *log, uint64_t attempt)
{
    struct flock lock = lock_on(attempt, F_WRLCK);
    if (fcntl(log->fd, F_OFD_GETLK, &lock) < 0)
        return tbox_fail_errno("%s: cannot test a lock", log->path);
    return lock.l_type != F_UNLCK;
}

int joblog_has_runner(const joblog_t *log)
{
    return joblog_is_claimed(log, RUNNER_BYTE);
}

int joblog_claim(const joblog_t *log, uint64_t attempt)
{
    struct flock lock = lock_on(attempt, F_RDLCK);
    int fd = open(log->path, O_RDONLY | O_CLOEXEC), claim = -1;
    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) < 0 || (claim = tbox_dup_inheritable(fd)) < 0)
        tbox_set_error_errno("%s: cannot lock", log->path);
    if (fd >= 0)
        close(fd);
    return claim;
}

static int become_runner(const joblog_t *log)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        struct flock lock = lock_on(RUNNER_BYTE, F_WRLCK);
        if (fcntl(log->fd, F_OFD_SETLK, &lock) == 0)
            return 0;
        if (errno != EAGAIN && errno != EACCES)
            return tbox_fail_errno("cannot lock");
        nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE_NANOSECONDS}, NULL);
    }
    return tbox_fail("another dfile_exec is already running with this log; wait for it to end");
}

/* Version 2 only adds to version 1, so both are read alike. */
static bool is_known_heading(const char *text)
{
    if (!tbox_slice_starts(tbox_slice_of(text), FORMAT_NAME))
        return false;
    const char *version = text + strlen(FORMAT_NAME);
    return (version[0] == '1' || version[0] == '2') && strchr("\r\n", version[1]) != NULL;
}

/* Returns how much of the heading is there: a new log may have been cut short within it. */
static int read_heading(joblog_t *log)
{
    char text[sizeof HEADING] = "";
    size_t size = fread(text, 1, strlen(HEADING), log->stream);
    if (ferror(log->stream))
        return tbox_fail_errno("cannot read");
    log->line_number = 1;
    if (memcmp(text, HEADING, size) == 0 || is_known_heading(text))
        return (int)size;
    if (tbox_slice_starts(tbox_slice_of(text), FORMAT_NAME))
        return tbox_fail("this version of the job log is unknown; use a later release");
    return tbox_fail("the file is not a job log of dfile_exec");
}

static int sync_directory(const char *path)
{
    char *parent = tbox_parent(path);
    if (parent == NULL)
        return -1;
    int fd = open(parent, O_RDONLY | O_CLOEXEC);
    free(parent);
    if (fd < 0) /* one may be allowed to write in a directory and not to read it */
        return 0;
    int status = tbox_sync(fd);
    close(fd);
    return status;
}

/* Finishes the heading or the last line, and goes back to the first event. */
static int mend(joblog_t *log, size_t heading_size, off_t file_size)
{
    char last;
    if (heading_size < strlen(HEADING)) {
        const char *rest = HEADING + heading_size;
        if (tbox_write(log->fd, rest, strlen(rest)) < 0 || sync_directory(log->path) < 0)
            return -1;
    } else if (tbox_read_at(log->fd, &last, 1, (uint64_t)file_size - 1) < 0 ||
               (last != '\n' && tbox_write(log->fd, TEAR_MARK "\n", strlen(TEAR_MARK "\n")) < 0)) {
        return -1;
    }
    if (fseeko(log->stream, (off_t)strlen(HEADING), SEEK_SET) < 0)
        return tbox_fail_errno("cannot read");
    return 0;
}

/* A log holds commands and the ends of their messages, which may show private data. */
enum { LOG_MODE = 0660 };

static int open_stream(joblog_t *log, int flags)
{
    if ((log->fd = open(log->path, flags | O_CLOEXEC, LOG_MODE)) < 0)
        return tbox_fail_errno("cannot open");
    if ((log->stream = fdopen(log->fd, "r")) != NULL)
        return 0;
    close(log->fd);
    return tbox_fail("out of memory");
}

static int prepare_to_read(joblog_t *log)
{
    return open_stream(log, O_RDONLY) < 0 ? -1 : read_heading(log);
}

static int prepare_to_run(joblog_t *log)
{
    struct stat file;
    if (tbox_make_parents(log->path) < 0 || open_stream(log, O_RDWR | O_CREAT | O_APPEND) < 0 ||
        become_runner(log) < 0)
        return -1;
    if (fstat(log->fd, &file) < 0 || !S_ISREG(file.st_mode))
        return tbox_fail("a job log must be a regular file");
    int heading_size = read_heading(log);
    return heading_size < 0 ? -1 : mend(log, (size_t)heading_size, file.st_size);
}

static joblog_t *open_log(const char *path, int (*prepare)(joblog_t *))
{
    joblog_t *log = tbox_new(1, sizeof *log);
    if (log != NULL && (log->path = tbox_string(tbox_slice_of(path))) != NULL && prepare(log) >= 0)
        return log;
    joblog_close(log);
    tbox_prefix_error("%s", path);
    return NULL;
}

joblog_t *joblog_open(const char *path)
{
    return open_log(path, prepare_to_read);
}

joblog_t *joblog_open_as_runner(const char *path)
{
    return open_log(path, prepare_to_run);
}

void joblog_close(joblog_t *log)
{
    if (log == NULL)
        return;
    if (log->stream != NULL)
        fclose(log->stream);
    tbox_buffer_free(&log->draft);
    free(log->line);
    free(log->path);
    free(log);
}

int joblog_append(joblog_t *log, const joblog_event_t *event)
{
    if (joblog_encode(event, &log->draft) < 0 ||
        tbox_write(log->fd, log->draft.data, log->draft.size) < 0)
        return tbox_fail_within("%s", log->path);
    return 0;
}

int joblog_sync(joblog_t *log)
{
    return tbox_sync(log->fd) < 0 ? tbox_fail_within("%s", log->path) : 0;
}

int joblog_read(joblog_t *log, joblog_event_t *event)
{
    /* An unfinished line ends the reading, even if a runner is about to finish it. */
    while (!feof(log->stream)) {
        ssize_t got = getline(&log->line, &log->line_capacity, log->stream);
        if (got < 0)
            return feof(log->stream) ? 0 : tbox_fail_errno("%s: cannot read", log->path);
        log->line_number++;

        char *line = log->line;
        size_t size = (size_t)got;
        bool torn = line[size - 1] != '\n';
        for (; size > 0 && strchr("\r\n" TEAR_MARK, line[size - 1]) != NULL; size--)
            torn |= line[size - 1] == TEAR_MARK[0];
        if (joblog_is_intact(line, size)) {
            if (joblog_decode(line, event))
                return 1;
        } else if (!torn && size > 0 && line[0] != '#') {
            tbox_notify("%s:%zu: the line is damaged, and is ignored", log->path, log->line_number);
        }
    }
    return 0;
}
