/* Reading the file of items, which may be growing. */
#include "input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tbox/commit.h"
#include "tbox/file.h"
#include "tbox/machine.h"
#include "tbox/text.h"

enum { SCAN_STEP = 64 << 10, LINE_STEP = 4 << 10, LONGEST_LINE = 4 << 20 };

static const double SETTLING_SECONDS = 1;

/* Reads up to `most` bytes of what has been measured; there must be one at least. */
static ssize_t read_step(const input_t *input, char *bytes, size_t most, uint64_t offset)
{
    if (offset >= input->size)
        return tbox_fail("%s: lines were changed during the run; only append", input->path);
    size_t size = tbox_min(most, input->size - offset);
    if (tbox_read_at(input->fd, bytes, size, offset) < 0)
        return tbox_fail_within("%s", input->path);
    return (ssize_t)size;
}

static int count_newlines(input_t *input, uint64_t offset)
{
    static char bytes[SCAN_STEP];
    while (offset < input->size) {
        ssize_t size = read_step(input, bytes, sizeof bytes, offset);
        if (size < 0)
            return -1;
        if (offset == 0 && tbox_starts_utf16((tbox_slice_t){bytes, (size_t)size}))
            return tbox_fail("%s: the file is in UTF-16; convert it with iconv", input->path);
        const char *end = bytes + size;
        for (const char *at = bytes; (at = memchr(at, '\n', (size_t)(end - at))) != NULL; at++)
            input->newlines++;
        input->ends_in_newline = end[-1] == '\n';
        offset += (uint64_t)size;
    }
    return 0;
}

static tail_t judge_tail(const input_t *input)
{
    if (input->ends_in_newline)
        return TAIL_NONE;
    if (tbox_now() < input->last_growth + SETTLING_SECONDS)
        return TAIL_FRESH;
    return input->size == input->first_size ? TAIL_SETTLED : TAIL_CUT;
}

int input_measure(input_t *input)
{
    struct stat file;
    if (fstat(input->fd, &file) < 0)
        return tbox_fail_errno("%s: cannot read", input->path);
    uint64_t known = input->size;
    if ((uint64_t)file.st_size < known)
        return tbox_fail("%s: the file shrank during the run; only append", input->path);
    input->size = (uint64_t)file.st_size;
    if (input->size > known && input->size > input->first_size)
        input->last_growth = tbox_now();
    if (count_newlines(input, known) < 0)
        return -1;
    input->tail = judge_tail(input);
    return 0;
}

int input_open(input_t *input, const char *path)
{
    *input = (input_t){.path = path, .fd = -1, .ends_in_newline = true};
    if (tbox_recover(path) < 0)
        return -1;
    /* Opening a pipe must not wait for its writer: it is about to be refused. */
    input->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat file;
    if (input->fd < 0 || fstat(input->fd, &file) < 0)
        return tbox_fail_errno("%s: cannot open", path);
    if (!S_ISREG(file.st_mode))
        return tbox_fail("%s: not a regular file; save the items in one", path);

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = difftime(now.tv_sec, file.st_mtim.tv_sec) +
                 (double)(now.tv_nsec - file.st_mtim.tv_nsec) / 1e9;
    input->last_growth = tbox_now() - (age > 0 ? age : 0);
    input->first_size = (uint64_t)file.st_size;
    return input_measure(input);
}

void input_close(input_t *input)
{
    close(input->fd);
}

int input_locate(input_t *input, uint64_t number)
{
    place_t *cursor = &input->cursor;
    while (cursor->number < number) {
        char bytes[LINE_STEP];
        ssize_t size = read_step(input, bytes, sizeof bytes, cursor->offset);
        if (size < 0)
            return -1;
        const char *at = bytes, *end = bytes + size;
        while (at < end && cursor->number < number) {
            const char *newline = memchr(at, '\n', (size_t)(end - at));
            cursor->number += newline != NULL;
            at = newline != NULL ? newline + 1 : end;
        }
        cursor->offset += (uint64_t)(at - bytes);
    }
    return 0;
}

tbox_slice_t input_item_of(tbox_slice_t line, uint64_t number)
{
    if (number == 0 && tbox_slice_starts(line, TBOX_UTF8_BOM))
        line = tbox_slice_from(line, strlen(TBOX_UTF8_BOM));
    line.size -= line.size > 0 && line.data[line.size - 1] == '\n';
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    return line;
}

int input_read(const input_t *input, place_t place, tbox_buffer_t *data)
{
    data->size = 0;
    for (const char *newline = NULL; newline == NULL && place.offset < input->size;) {
        char bytes[LINE_STEP];
        ssize_t size = read_step(input, bytes, sizeof bytes, place.offset);
        if (size < 0)
            return -1;
        newline = memchr(bytes, '\n', (size_t)size);
        tbox_slice_t part = {bytes, (size_t)(newline != NULL ? newline - bytes : size)};
        if (tbox_buffer_add(data, part) < 0)
            return -1;
        if (data->size > LONGEST_LINE)
            return tbox_fail("%s:%ju: the line is longer than the limit of %d MiB", input->path,
                             (uintmax_t)place.number + 1, LONGEST_LINE >> 20);
        place.offset += (uint64_t)size;
    }
    const tbox_slice_t item = input_item_of(tbox_buffer_slice(data), place.number);
    if ((data->size = item.size) > 0)
        memmove(data->data, item.data, item.size);
    return 0;
}
