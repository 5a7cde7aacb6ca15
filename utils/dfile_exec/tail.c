/* Keeping the last lines of a unit's stderr. */
#include "tail.h"

#include <fcntl.h>
#include <unistd.h>

#include "tbox/file.h"
#include "tool.h"

enum { MOST_LINES = 20 };

/* A file that is stdout too is always written directly, to keep the order of the two streams. On a
 * cluster the monitor sees only what srun passes on. */
off_t tail_locate(const command_t *command, bool on_cluster)
{
    const char *path = command->files[STDERR_FILENO], *output = command->files[STDOUT_FILENO];
    struct stat file = {.st_mode = S_IFREG};
    if (path == NULL || tbox_stat(path, &file) < 0 || !S_ISREG(file.st_mode))
        return TAIL_IN_MONITOR;
    if (!command->shared[STDERR_FILENO])
        return 0;
    bool direct = on_cluster || (output != NULL && strcmp(path, output) == 0);
    return direct ? file.st_size : TAIL_IN_MONITOR;
}

static tbox_slice_t read_end(const char *path, off_t start, char bytes[MONITOR_TAIL_SIZE])
{
    struct stat file;
    size_t size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return (tbox_slice_t){bytes, 0};
    if (fstat(fd, &file) == 0 && file.st_size > start) {
        size = tbox_min((size_t)(file.st_size - start), MONITOR_TAIL_SIZE);
        if (tbox_read_at(fd, bytes, size, (uint64_t)file.st_size - size) < 0)
            size = 0;
    }
    close(fd);
    return (tbox_slice_t){bytes, size};
}

/* Text that fills the buffer begins in the middle of a line, which is dropped if another follows.
 */
static tbox_slice_t last_lines(tbox_slice_t text)
{
    const bool cut = text.size == MONITOR_TAIL_SIZE;
    while (text.size > 0 && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
        text.size--;
    size_t lines = 0, start = 0;
    for (size_t i = text.size; i > 0 && lines < MOST_LINES; i--) {
        if (text.data[i - 1] == '\n') {
            start = i;
            lines++;
        }
    }
    return lines == MOST_LINES || cut ? tbox_slice_from(text, start) : text;
}

char *tail_read(off_t location, const command_t *command, const launch_t *launch)
{
    char bytes[MONITOR_TAIL_SIZE];
    tbox_slice_t text = monitor_tail(&launch->monitor);
    const char *path = command->files[STDERR_FILENO];
    if (location != TAIL_IN_MONITOR && path != NULL && launch->leader > 0 && text.size == 0)
        text = read_end(path, location, bytes);
    if ((text = last_lines(text)).size == 0)
        return NULL;
    char *lines = tool_need(tbox_string(text));
    for (size_t i = 0; i < text.size; i++)
        if (lines[i] == '\0')
            lines[i] = '?';
    return lines;
}
