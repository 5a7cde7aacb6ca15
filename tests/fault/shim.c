/* For LD_PRELOAD: makes a chosen call go wrong. FAULT is one of
 *
 *     KIND N once     the Nth call of that kind fails
 *     KIND N onward   so does every one after it
 *     KIND N kill US  SIGKILL comes that many microseconds after the call begins; at 0, before it
 *
 * The kind "any" counts every call. When the moment comes, a byte goes to the descriptor FAULT_FD.
 * The program's children are left in peace. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ipc.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static char kind[16], manner[16];
static long moment, delay, report_fd;
static atomic_long calls;

__attribute__((constructor)) static void read_plan(void)
{
    const char *plan = getenv("FAULT"), *fd = getenv("FAULT_FD");
    if (plan == NULL || fd == NULL ||
        sscanf(plan, "%15s %ld %15s %ld", kind, &moment, manner, &delay) < 3)
        abort();
    report_fd = strtol(fd, NULL, 10);
    unsetenv("LD_PRELOAD");
    calls = 0;
}

static void kill_after_delay(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (delay == 0)
        kill(getpid(), SIGKILL);
    else if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0 ||
             timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = delay * 1000}, NULL) <
                 0)
        abort();
}

static bool fails(const char *kind_of_call, int error)
{
    if (strcmp(kind, kind_of_call) != 0 && strcmp(kind, "any") != 0)
        return false;
    long call = ++calls;
    if (call == moment)
        syscall(SYS_write, report_fd, "!", 1);
    if (call == moment && strcmp(manner, "kill") == 0) {
        kill_after_delay();
        return false;
    }
    if (call != moment && (call < moment || strcmp(manner, "onward") != 0))
        return false;
    errno = error;
    return true;
}

/* The C name differs from the symbol, so that no header's declaration is in the way. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAP(name, next, kind, error, failure, type, parameters, arguments)                  \
    type wrap_##name parameters __asm__(#name);                                              \
    type wrap_##name parameters                                                              \
    {                                                                                        \
        return fails(kind, error) ? (failure) : ((__typeof__(&wrap_##name))(next))arguments; \
    }
#define CALL(name, ...) WRAP(name, dlsym(RTLD_NEXT, #name), __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __GLIBC__
#define LARGE_FILE_CALL(name, ...) CALL(name##64, __VA_ARGS__)
/* glibc's dlsym may itself allocate, so these are reached by their other names. */
#define ALLOCATOR(name, ...) WRAP(name, libc_##name, __VA_ARGS__)
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *old, size_t size) __asm__("__libc_realloc");
#else
#define LARGE_FILE_CALL CALL
#define ALLOCATOR CALL
#endif

/* NOLINTBEGIN(performance-no-int-to-ptr) */
/* clang-format off */
#define NO_ADDRESS ((void *)-1)
typedef const char *path_t;

ALLOCATOR(malloc, "allocate", ENOMEM, NULL, void *, (size_t a), (a))
ALLOCATOR(calloc, "allocate", ENOMEM, NULL, void *, (size_t a, size_t b), (a, b))
ALLOCATOR(realloc, "allocate", ENOMEM, NULL, void *, (void *a, size_t b), (a, b))
LARGE_FILE_CALL(mmap, "allocate", ENOMEM, NO_ADDRESS, void *, (void *a, size_t b, int c, int d, int e, int64_t f), (a, b, c, d, e, f))
CALL(mremap, "allocate", ENOMEM, NO_ADDRESS, void *, (void *a, size_t b, size_t c, int d), (a, b, c, d))
CALL(shmget, "allocate", ENOMEM, -1, int, (key_t a, size_t b, int c), (a, b, c))
CALL(shmat, "allocate", ENOMEM, NO_ADDRESS, void *, (int a, const void *b, int c), (a, b, c))

LARGE_FILE_CALL(open, "open", EMFILE, -1, int, (path_t a, int b, mode_t c), (a, b, c))
LARGE_FILE_CALL(fopen, "open", EMFILE, NULL, FILE *, (path_t a, const char *b), (a, b))
CALL(pipe2, "open", EMFILE, -1, int, (int *a, int b), (a, b))
CALL(socketpair, "open", EMFILE, -1, int, (int a, int b, int c, int *d), (a, b, c, d))
CALL(mkdir, "open", ENOSPC, -1, int, (path_t a, mode_t b), (a, b))

CALL(read, "read", EIO, -1, ssize_t, (int a, void *b, size_t c), (a, b, c))
LARGE_FILE_CALL(pread, "read", EIO, -1, ssize_t, (int a, void *b, size_t c, int64_t d), (a, b, c, d))
LARGE_FILE_CALL(stat, "read", EIO, -1, int, (path_t a, void *b), (a, b))
LARGE_FILE_CALL(fstat, "read", EIO, -1, int, (int a, void *b), (a, b))

CALL(write, "write", ENOSPC, -1, ssize_t, (int a, const void *b, size_t c), (a, b, c))
LARGE_FILE_CALL(pwrite, "write", ENOSPC, -1, ssize_t, (int a, const void *b, size_t c, int64_t d), (a, b, c, d))
CALL(copy_file_range, "write", ENOSPC, -1, ssize_t, (int a, int64_t *b, int c, int64_t *d, size_t e, unsigned f), (a, b, c, d, e, f))
CALL(fchmod, "write", EIO, -1, int, (int a, mode_t b), (a, b))

CALL(fsync, "sync", EIO, -1, int, (int a), (a))
CALL(flock, "lock", ENOLCK, -1, int, (int a, int b), (a, b))

CALL(rename, "rename", EIO, -1, int, (path_t a, path_t b), (a, b))
CALL(shmctl, b == IPC_SET ? "rename" : "other", EPERM, -1, int, (int a, int b, void *c), (a, b, c))
CALL(link, "link", ENOSPC, -1, int, (path_t a, path_t b), (a, b))
CALL(linkat, "link", ENOSPC, -1, int, (int a, path_t b, int c, path_t d, int e), (a, b, c, d, e))

CALL(pthread_create, "start", EAGAIN, EAGAIN, int, (void *a, void *b, void *c, void *d), (a, b, c, d))
CALL(posix_spawnp, "start", EAGAIN, EAGAIN, int, (void *a, path_t b, void *c, void *d, void *e, void *f), (a, b, c, d, e, f))
/* clang-format on */
/* NOLINTEND(performance-no-int-to-ptr) */
