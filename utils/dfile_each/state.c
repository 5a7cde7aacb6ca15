/* The file is opened anew each time it is locked: a network file system shows one host's
 * writes to another only from a close to the next open. */
#include "state.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tbox/file.h"

status_t status_of_exit(int code)
{
    status_t status;
    snprintf(status.text, sizeof status.text, "%3d\n", (unsigned char)code);
    return status;
}

status_t status_of_signal(int number)
{
    status_t status;
    snprintf(status.text, sizeof status.text, "!%02x\n", (unsigned char)number);
    return status;
}

/* -1 if the text is no status. */
static int phase_of(const char *text)
{
    size_t width = STATUS_SIZE - 1, spaces = strspn(text, " ");
    if (text[width] != '\n')
        return -1;
    if (spaces == width)
        return PENDING;
    if (strspn(text, ".") == width)
        return RUNNING;
    if (spaces + strspn(text + spaces, "0") == width)
        return SUCCEEDED;
    if (spaces + strspn(text + spaces, "0123456789") == width)
        return FAILED;
    return text[0] == '!' && strspn(text + 1, "0123456789abcdefABCDEF") == 2 ? FAILED : -1;
}

int state_init(state_t *state, const char *input_path, bool quasi)
{
    *state = (state_t){.path = tbox_format("%s.uniproc", input_path),
                       .lock_path = tbox_format("%s.uniproc%s", input_path, quasi ? ".lock" : ""),
                       .quasi = quasi};
    return state->path != NULL && state->lock_path != NULL ? 0 : -1;
}

void state_free(state_t *state)
{
    free(state->path);
    free(state->lock_path);
}

int state_lock(state_t *state)
{
    if (lock_wait(&state->lock, state->lock_path, state->quasi) < 0)
        return -1;
    struct stat file;
    state->fd = open(state->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (state->fd < 0 || fstat(state->fd, &file) < 0)
        return state_unlock(state, tbox_fail_errno("%s: cannot open for writing", state->path));
    state->size = (uint64_t)file.st_size;
    state->ahead_count = 0;
    return 0;
}

int state_unlock(state_t *state, int status)
{
    if (state->fd >= 0 && close(state->fd) < 0 && status >= 0)
        status = tbox_fail_errno("%s: cannot write", state->path);
    lock_release(&state->lock);
    return status;
}

uint64_t state_count(const state_t *state)
{
    return (state->size + STATUS_SIZE - 1) / STATUS_SIZE;
}

static int read_ahead(state_t *state, uint64_t first)
{
    size_t size = tbox_min(sizeof state->ahead, state->size - first * STATUS_SIZE);
    if (tbox_read_at(state->fd, state->ahead, size, first * STATUS_SIZE) < 0)
        return tbox_fail_within("%s", state->path);
    /* The last newline may be missing; if more is, this makes a line that is too short. */
    while (size % STATUS_SIZE != 0)
        state->ahead[size++] = '\n';
    state->ahead_first = first;
    state->ahead_count = size / STATUS_SIZE;
    return 0;
}

int state_get(state_t *state, uint64_t number, status_t *status)
{
    *status = STATUS_PENDING;
    if (number >= state_count(state))
        return PENDING;
    if (number - state->ahead_first >= state->ahead_count && read_ahead(state, number) < 0)
        return -1;
    memcpy(status->text, state->ahead + (number - state->ahead_first) * STATUS_SIZE, STATUS_SIZE);
    int phase = phase_of(status->text);
    if (phase >= 0)
        return phase;
    return tbox_fail("%s:%ju: %s is not a status of three characters and a newline; mend the line, "
                     "or remove the file to run every item again",
                     state->path, (uintmax_t)number + 1,
                     tbox_show((tbox_slice_t){status->text, STATUS_SIZE}).text);
}

static int put(state_t *state, const char *text, uint64_t offset)
{
    if (tbox_write_at(state->fd, text, strlen(text), offset) < 0)
        return tbox_fail_within("%s", state->path);
    state->size = tbox_max(state->size, offset + strlen(text));
    state->ahead_count = 0;
    return 0;
}

int state_set(state_t *state, uint64_t number, status_t status)
{
    /* Whatever the file lacks before this item is filled in, or it would read as NULs. */
    while (state->size < number * STATUS_SIZE)
        if (put(state, &STATUS_PENDING.text[state->size % STATUS_SIZE], state->size) < 0)
            return -1;
    return put(state, status.text, number * STATUS_SIZE);
}

int state_sync(const state_t *state)
{
    int fd = open(state->path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return tbox_fail_errno("%s: cannot open for writing", state->path);
    int status = tbox_sync(fd) < 0 ? tbox_fail_within("%s", state->path) : 0;
    close(fd);
    return status;
}
