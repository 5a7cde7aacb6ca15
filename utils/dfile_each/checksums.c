/* Keeping and checking a checksum of each item's line. */
#include "checksums.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "tbox/file.h"

enum { DIGIT_COUNT = 8, ENTRY_SIZE = DIGIT_COUNT + 1 };

typedef struct {
    char text[ENTRY_SIZE + 1];
} entry_t;

static entry_t entry_for(tbox_slice_t line)
{
    entry_t entry;
    snprintf(entry.text, sizeof entry.text, "%08x\n",
             (unsigned)crc32_z(0, (const Bytef *)line.data, line.size));
    return entry;
}

char *checksums_path(const state_t *state)
{
    const char *slash = strrchr(state->path, '/'), *name = slash != NULL ? slash + 1 : state->path;
    return tbox_format("%.*s.%s.crc", (int)(name - state->path), state->path, name);
}

/* A new file gets the state file's mode, so that the users who share one can share the other. */
static int open_checksums(const char *path, const state_t *state)
{
    struct stat file;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT && (fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0 &&
        fstat(state->fd, &file) == 0)
        fchmod(fd, file.st_mode & 0666);
    return fd < 0 ? tbox_fail_errno("%s: cannot open for writing", path) : fd;
}

static int put(int fd, const char *path, uint64_t number, entry_t entry)
{
    if (tbox_write_at(fd, entry.text, ENTRY_SIZE, number * ENTRY_SIZE) < 0)
        return tbox_fail_within("%s", path);
    return 0;
}

int checksums_set(const char *path, const state_t *state, uint64_t number, tbox_slice_t line)
{
    int fd = open_checksums(path, state);
    if (fd < 0)
        return -1;
    int status = put(fd, path, number, entry_for(line));
    return close(fd) < 0 && status == 0 ? tbox_fail_errno("%s: cannot write", path) : status;
}

/* Both files are read straight through, in step with the state. */
typedef struct {
    const char *path;
    FILE *checksums, *lines;
    char *line;
    size_t capacity;
} reading_t;

/* Returns 1 if the line will do, 0 if it has changed, or -1. */
static int verify_item(reading_t *reading, uint64_t number, bool must_match, const input_t *input)
{
    entry_t known = {""};
    const ssize_t size = getline(&reading->line, &reading->capacity, reading->lines);
    if (size < 0)
        return tbox_fail_errno("%s: cannot read", input->path);
    const bool is_known = fread(known.text, ENTRY_SIZE, 1, reading->checksums) == 1 &&
                          strspn(known.text, "0123456789abcdef") == DIGIT_COUNT;
    if (!must_match)
        return 1;
    const entry_t found =
        entry_for(input_item_of((tbox_slice_t){reading->line, (size_t)size}, number));
    if (!is_known)
        return put(fileno(reading->checksums), reading->path, number, found) < 0 ? -1 : 1;
    return strcmp(known.text, found.text) == 0;
}

static int verify_all(reading_t *reading, state_t *state, const input_t *input, bool retrying)
{
    for (uint64_t number = 0; number < state_count(state); number++) {
        status_t status;
        const int phase = state_get(state, number, &status);
        const bool must_match = phase == SUCCEEDED || (phase == FAILED && !retrying);
        const int same = phase < 0 ? -1 : verify_item(reading, number, must_match, input);
        if (same < 0)
            return -1;
        if (!same)
            return tbox_fail(
                "%s:%ju: this is not the line that was run, and items are known by "
                "their numbers; restore the list and only append to it, or %sremove %s "
                "to run every item again",
                input->path, (uintmax_t)number + 1, phase == FAILED ? "give --retry, or " : "",
                state->path);
    }
    return 0;
}

static FILE *open_stream(int fd, const char *path)
{
    FILE *stream = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (stream == NULL)
        tbox_set_error_errno("%s: cannot open", path);
    if (stream == NULL && fd >= 0)
        close(fd);
    return stream;
}

/* With no state, any checksums are left over from an earlier list, and are removed. */
int checksums_verify(const char *path, state_t *state, const input_t *input, bool retrying)
{
    if (state_count(state) == 0)
        return unlink(path) < 0 && errno != ENOENT ? tbox_fail_errno("%s: cannot remove", path) : 0;
    reading_t reading = {path, .checksums = open_stream(open_checksums(path, state), path)};
    if (reading.checksums == NULL)
        return -1;
    reading.lines = open_stream(fcntl(input->fd, F_DUPFD_CLOEXEC, 0), input->path);
    int status = reading.lines != NULL ? verify_all(&reading, state, input, retrying) : -1;
    if (reading.lines != NULL)
        fclose(reading.lines);
    fclose(reading.checksums);
    free(reading.line);
    return status;
}
