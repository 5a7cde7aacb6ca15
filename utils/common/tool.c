/* A utility's start: its descriptors, its signals, and the clock that paces its progress. */
#include "tool.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "dfile/mark.h"
#include "job.h"
#include "once.h"
#include "tbox/machine.h"
#include "tbox/periods.h"
#include "tbox/tempfile.h"

static const double QUIET_SECONDS = 1.0, TERMINAL_INTERVAL = 0.2, LOG_INTERVAL = 2.0;

static double started, progress_due;

void tool_progress(const char *format, ...)
{
    const bool stderr_is_terminal = messages_go_to_terminal();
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
    messages_show_progress(line);
}

static void end_by_signal(int number)
{
    tbox_tempfiles_remove_all();
    once_exit_if_committed();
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
    started = tbox_now();
    tbox_hold_present(NULL);
    limit_arenas();
    fill_standard_descriptors();
#ifndef __GLIBC__
    /* musl writes the first line at once, and the cause of a failure there would be lost. */
    if (!isatty(STDOUT_FILENO))
        setvbuf(stdout, NULL, _IOFBF, 0);
#endif
    messages_start(tool->name);
    handle_signals();
    job_join(tool, argc, argv);
    options_start(tool, argc, argv);
}
