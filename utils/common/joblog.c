/* After its heading, a log has one event a line: tab-separated fields, of which the last is the
 * CRC-32 of all before it. A line counts if and only if its checksum is right. A runner that finds
 * the last line unfinished closes it with a mark, which tells a tear from damage ever after.
 *
 * Locks belong to open files, not to processes, so that children can inherit them. The runner's is
 * on byte 0, and the claim of attempt N on byte N. */
#include "joblog.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "tbox/file.h"
#include "tbox/process.h"
#include "tbox/text.h"

#define FORMAT_NAME "#dfile_exec log "
#define TEAR_MARK "~"

static const char HEADING[] = FORMAT_NAME "1\n";
static const char HEX_DIGITS[] = "0123456789abcdef";
static const char *const ACTIONS[] = {"START", "END", "LOST", "RESET"};
static const char *const OUTCOMES[] = {"", "succeeded", "failed", "timed-out"};

enum { ACTION, TIME, STARTED, ATTEMPT, RUN, JOB, STEP, PARTITION, PID, EXIT, SIGNAL, OUTCOME };
enum { FIELD_COUNT = OUTCOME + 1, CHECKSUM_SIZE = 8, RUNNER_BYTE = 0 };

/* A runner that was killed a moment ago may not have let go yet. */
enum { LOCK_TRIES = 20, LOCK_PAUSE_NANOSECONDS = 10000000 };

/* The year 9999: sums and differences of times cannot overflow. */
static const uint64_t LATEST_TIME = UINT64_C(253402214400) * JOBLOG_SECOND;

struct joblog {
    char *path;
    int fd;
    FILE *stream; /* reads fd, and owns it */
    char *line;
    size_t line_capacity, line_number;
    tbox_buffer_t draft;
};

int64_t joblog_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * JOBLOG_SECOND + now.tv_nsec / 1000;
}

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
    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) < 0 || (claim = tbox_bequeath(fd)) < 0)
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

/* Returns how much of the heading is there: a new log may have been cut short within it. */
static int read_heading(joblog_t *log)
{
    char text[sizeof HEADING] = "";
    size_t size = fread(text, 1, strlen(HEADING), log->stream);
    if (ferror(log->stream))
        return tbox_fail_errno("cannot read");
    log->line_number = 1;
    if (memcmp(text, HEADING, size) == 0 || strcmp(text, FORMAT_NAME "1\r") == 0)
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

static int open_stream(joblog_t *log, int flags)
{
    if ((log->fd = open(log->path, flags | O_CLOEXEC, 0666)) < 0)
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

static void write_checksum(char text[CHECKSUM_SIZE + 1], const char *bytes, size_t size)
{
    snprintf(text, CHECKSUM_SIZE + 1, "%08" PRIx32,
             (uint32_t)crc32_z(0, (const Bytef *)bytes, size));
}

static int add_text(tbox_buffer_t *line, const char *text)
{
    if (tbox_buffer_reserve(line, 3 * strlen(text) + 1) < 0)
        return -1;
    for (; *text != '\0'; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte >= ' ' && byte != '%' && byte != 0x7f) {
            line->data[line->size++] = *text;
        } else {
            line->data[line->size++] = '%';
            line->data[line->size++] = HEX_DIGITS[byte / 16];
            line->data[line->size++] = HEX_DIGITS[byte % 16];
        }
    }
    line->data[line->size++] = '\t';
    return 0;
}

static int add_number(tbox_buffer_t *line, int64_t number)
{
    return number < 0 ? add_text(line, "") : tbox_buffer_format(line, "%" PRId64 "\t", number);
}

int joblog_append(joblog_t *log, const joblog_event_t *event)
{
    tbox_buffer_t *line = &log->draft;
    line->size = 0;
    if (add_text(line, ACTIONS[event->action]) < 0 || add_number(line, event->time) < 0 ||
        add_number(line, event->started) < 0 || add_number(line, (int64_t)event->attempt) < 0 ||
        add_text(line, event->run) < 0 || add_text(line, event->job) < 0 ||
        add_text(line, event->step) < 0 || add_text(line, event->partition) < 0 ||
        add_number(line, event->pid) < 0 || add_number(line, event->exit_code) < 0 ||
        add_number(line, event->signal) < 0 || add_text(line, OUTCOMES[event->outcome]) < 0)
        return tbox_fail_within("%s", log->path);

    char checksum[CHECKSUM_SIZE + 1];
    write_checksum(checksum, line->data, line->size);
    checksum[CHECKSUM_SIZE] = '\n';
    if (tbox_buffer_add(line, (tbox_slice_t){checksum, sizeof checksum}) < 0 ||
        tbox_write(log->fd, line->data, line->size) < 0)
        return tbox_fail_within("%s", log->path);
    return 0;
}

int joblog_sync(joblog_t *log)
{
    return tbox_sync(log->fd) < 0 ? tbox_fail_within("%s", log->path) : 0;
}

static bool is_intact(const char *line, size_t size)
{
    if (size <= CHECKSUM_SIZE)
        return false;
    char checksum[CHECKSUM_SIZE + 1];
    write_checksum(checksum, line, size - CHECKSUM_SIZE);
    return memcmp(checksum, line + size - CHECKSUM_SIZE, CHECKSUM_SIZE) == 0;
}

static const char *decode_text(char *text)
{
    char *to = text;
    for (const char *from = text; *from != '\0'; from++) {
        if (*from == '%' && strspn(from + 1, HEX_DIGITS) >= 2) {
            *to++ = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return text;
}

static int64_t decode_number(const char *text, uint64_t most)
{
    uint64_t number;
    if (text[0] == '\0' || tbox_parse_count(tbox_slice_of(text), 0, most, &number) < 0)
        return JOBLOG_NONE;
    return (int64_t)number;
}

static int decode_word(const char *text, const char *const words[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(text, words[i]) == 0)
            return (int)i;
    return JOBLOG_NONE;
}

/* Whether the intact line is an event that this release knows. More fields may follow its own. */
static bool decode_event(char *line, joblog_event_t *event)
{
    char *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        fields[i] = strsep(&line, "\t");
        if (line == NULL)
            return false;
    }
    int action = decode_word(fields[ACTION], ACTIONS, TBOX_COUNT(ACTIONS));
    int outcome = decode_word(fields[OUTCOME], OUTCOMES, TBOX_COUNT(OUTCOMES));
    int64_t attempt = decode_number(fields[ATTEMPT], INT64_MAX / 2);
    *event = (joblog_event_t){
        .action = (joblog_action_t)action,
        .time = decode_number(fields[TIME], LATEST_TIME),
        .started = decode_number(fields[STARTED], LATEST_TIME),
        .attempt = (uint64_t)attempt,
        .run = decode_text(fields[RUN]),
        .job = decode_text(fields[JOB]),
        .step = decode_text(fields[STEP]),
        .partition = decode_text(fields[PARTITION]),
        .pid = (long)decode_number(fields[PID], INT_MAX),
        .exit_code = (int)decode_number(fields[EXIT], INT_MAX),
        .signal = (int)decode_number(fields[SIGNAL], INT_MAX),
        .outcome = outcome < 0 ? JOBLOG_FAILED : (joblog_outcome_t)outcome,
    };
    return action >= 0 && attempt >= 0 && event->time >= 0 && event->started >= 0 &&
           event->pid >= 0;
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
        if (is_intact(line, size)) {
            if (decode_event(line, event))
                return 1;
        } else if (!torn && size > 0 && line[0] != '#') {
            tbox_notify("%s:%zu: the line is damaged, and is ignored", log->path, log->line_number);
        }
    }
    return 0;
}
