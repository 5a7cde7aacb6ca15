/* For LD_PRELOAD: stops a program at a named point of its commit. HALT is "CALL NAME SIGNAL". At
 * the first such call on a path that ends in NAME, the signal is raised; or with 0, the call fails.
 *
 *     rename, unlink, fsync            before the call
 *     write                            before a pwrite of NAME and a newline: the commit record
 *     copy                             when half the bytes have been copied into the file
 *
 * The path of a file that was made with no name ends in "(deleted)", even once it has one. If
 * HALT_LOG is set, the path of each file that is synced is added to that file. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char call[16], name[NAME_MAX + 1];
static int signal_number;

__attribute__((constructor)) static void read_plan(void)
{
    const char *plan = getenv("HALT");
    char number[16];
    if (plan != NULL && sscanf(plan, "%15s %255s %15s", call, name, number) == 3)
        signal_number = (int)strtol(number, NULL, 10);
}

typedef struct {
    char text[PATH_MAX];
} path_t;

static path_t path_of(int fd)
{
    path_t path = {""};
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path.text, sizeof path.text - 1) < 0)
        abort();
    return path;
}

static bool is_due(const char *this_call, const char *path)
{
    return strcmp(call, this_call) == 0 && strlen(path) >= strlen(name) &&
           strcmp(path + strlen(path) - strlen(name), name) == 0;
}

static bool fails(const char *this_call, const char *path)
{
    if (!is_due(this_call, path))
        return false;
    call[0] = '\0';
    if (signal_number != 0)
        kill(getpid(), signal_number);
    errno = EIO;
    return signal_number == 0;
}

/* The C names differ from the symbols, so that no header's declaration is in the way. */
int halt_rename(const char *from, const char *to) __asm__("rename");
int halt_unlink(const char *path) __asm__("unlink");
int halt_fsync(int fd) __asm__("fsync");
ssize_t halt_copy(int from, int64_t *at, int to, int64_t *to_at, size_t size,
                  unsigned flags) __asm__("copy_file_range");
#ifdef __GLIBC__
ssize_t halt_pwrite(int fd, const void *bytes, size_t size, int64_t at) __asm__("pwrite64");
#else
ssize_t halt_pwrite(int fd, const void *bytes, size_t size, int64_t at) __asm__("pwrite");
#endif

int halt_rename(const char *from, const char *to)
{
    return fails("rename", to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int halt_unlink(const char *path)
{
    return fails("unlink", path) ? -1 : unlinkat(AT_FDCWD, path, 0);
}

int halt_fsync(int fd)
{
    const path_t path = path_of(fd);
    const char *log_path = getenv("HALT_LOG");
    FILE *log = log_path != NULL ? fopen(log_path, "ae") : NULL;
    if (log != NULL && (fprintf(log, "%s\n", path.text) < 0 || fclose(log) != 0))
        abort();
    return fails("fsync", path.text) ? -1 : 0;
}

ssize_t halt_copy(int from, int64_t *at, int to, int64_t *to_at, size_t size, unsigned flags)
{
    const path_t path = path_of(to);
    const size_t part = is_due("copy", path.text) ? (size + 1) / 2 : size;
    const ssize_t copied = syscall(SYS_copy_file_range, from, at, to, to_at, part, flags);
    return fails("copy", path.text) ? -1 : copied;
}

ssize_t halt_pwrite(int fd, const void *bytes, size_t size, int64_t at)
{
    char line[16] = "";
    if (size > 0 && size <= sizeof line)
        memcpy(line, bytes, size - 1);
    return fails("write", line) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, at);
}
