/* A utility's life: its start, its messages and its end. */
#include "tool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "dfile/mark.h"
#include "options.h"
#include "tbox/machine.h"
#include "tbox/tempfile.h"

enum { EXIT_USAGE = 2 };

static const double QUIET_SECONDS = 1.0, TERMINAL_INTERVAL = 0.2, LOG_INTERVAL = 2.0;

static const char *name;
static bool stderr_is_terminal;
static int stdout_errno = EIO;
static double started, progress_due;
static _Atomic bool progress_on_screen;

const char *tool_name(void)
{
    return name;
}

void tool_clear_progress(void)
{
    if (progress_on_screen)
        fputs("\r\033[K", stderr);
    progress_on_screen = false;
}

void tool_progress(const char *format, ...)
{
    if (!tool_settings.progress && !stderr_is_terminal)
        return;
    double now = tbox_now();
    if (now < progress_due || (!tool_settings.progress && now < started + QUIET_SECONDS))
        return;
    progress_due = now + (stderr_is_terminal ? TERMINAL_INTERVAL : LOG_INTERVAL);

    char line[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    /* A line too long for the terminal must not wrap, or it could not be wiped. */
    fprintf(stderr, stderr_is_terminal ? "\r\033[?7l%s: %s\033[K\033[?7h" : "%s: %s\n", name, line);
    progress_on_screen = stderr_is_terminal;
}

static void print_message(void *context, tbox_severity_t severity, const char *message)
{
    (void)context;
    tool_clear_progress();
    fprintf(stderr, "%s: %s%s\n", name, severity == Tbox_warning ? "warning: " : "", message);
}

/* Worker threads may still be running, so nothing is torn down. Under --strict they may come here
 * too, and all but the first wait for the end. */
static noreturn void leave(int code)
{
    static atomic_flag leaving = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&leaving))
        for (;;)
            pause();
    tbox_report();
    fflush(stdout);
    tbox_tempfiles_remove_all();
    dfile_mark_pipes();
    _exit(code);
}

noreturn void tool_die(void)
{
    leave(EXIT_FAILURE);
}

noreturn void tool_usage_error(const char *format, ...)
{
    char problem[TBOX_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    tbox_set_error("%s (see %s --help)", problem, name);
    leave(EXIT_USAGE);
}

void tool_flush(void)
{
    if (fflush(stdout) != 0)
        stdout_errno = errno;
}

int tool_end(void)
{
    tool_clear_progress();
    tool_flush();
    if (ferror(stdout)) {
        errno = stdout_errno;
        tbox_set_error_errno("standard output: cannot write");
        tool_die();
    }
    dfile_forget_expected_outputs();
    return EXIT_SUCCESS;
}

static void end_by_signal(int number)
{
    tbox_tempfiles_remove_all();
    signal(number, SIG_DFL);
    raise(number); /* it stays pending, which bounds the wait for a full pipe */
    dfile_mark_pipes();
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}

static void handle_signals(void)
{
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE,   SIGTERM, SIGALRM,
                                SIGUSR1, SIGUSR2, SIGXCPU, SIGVTALRM, SIGPROF, SIGABRT,
                                SIGBUS,  SIGFPE,  SIGILL,  SIGSEGV};
    struct sigaction action = {.sa_handler = end_by_signal};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < TBOX_COUNT(fatal); i++) {
        /* What nohup or the shell has us ignore stays ignored, and a profiler's handler stays;
         * but a closed pipe always ends us quietly. */
        struct sigaction inherited;
        if (sigaction(fatal[i], NULL, &inherited) == 0 &&
            (inherited.sa_handler == SIG_DFL || fatal[i] == SIGPIPE))
            sigaction(fatal[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
    signal(SIGCHLD, SIG_DFL); /* or children's exit codes would be lost */
}

/* A closed standard descriptor would be given to the next file opened. Each is filled with one
 * that faces the wrong way, so that using it is still an error. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
            _exit(EXIT_FAILURE);
}

/* glibc reserves 64 MiB of address space for each thread's arena, which ulimit -v counts. */
static void limit_arenas(void)
{
#ifdef M_ARENA_MAX
    enum { SPACE_PER_ARENA = 1 << 30 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / SPACE_PER_ARENA < TBOX_MOST_THREADS)
        mallopt(M_ARENA_MAX, 1 + (int)(limit.rlim_cur / SPACE_PER_ARENA));
#endif
}

void tool_start(const tool_t *tool, int argc, char *argv[])
{
    name = tool->name;
    started = tbox_now();
    limit_arenas();
    fill_standard_descriptors();
#ifndef __GLIBC__
    /* musl writes the first line at once, and the cause of a failure there would be lost. */
    if (!isatty(STDOUT_FILENO))
        setvbuf(stdout, NULL, _IOFBF, 0);
#endif
    stderr_is_terminal = isatty(STDERR_FILENO);
    tbox_set_handler(print_message, NULL);
    handle_signals();
    options_start(tool, argc, argv);
}
