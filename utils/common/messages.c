/* What a utility says on stderr, and how it ends. */
#include "messages.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <unistd.h>

#include "dfile/mark.h"
#include "once.h"
#include "posting.h"
#include "tbox/tempfile.h"

enum { EXIT_USAGE = 2 };

static const char *name;
static bool stderr_is_terminal;
static int stdout_errno = EIO;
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

void messages_show_progress(const char *line)
{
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

void messages_start(const char *program)
{
    name = program;
    stderr_is_terminal = isatty(STDERR_FILENO);
    tbox_set_handler(print_message, NULL);
}

bool messages_go_to_terminal(void)
{
    return stderr_is_terminal;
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
    once_exit_if_committed();
    posting_withdraw();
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
