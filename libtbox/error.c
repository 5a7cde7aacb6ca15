/* Each thread's reason for its last failure, and the reporting of errors and notices. */
#include "tbox/error.h"

#include <errno.h>
#include <stdarg.h>

enum { SHOWN_BYTES = 64, LONGEST_ESCAPE = 4 };

static _Thread_local char reason[TBOX_ERROR_SIZE];
static tbox_handler_t *installed_handler;
static void *handler_context;
static bool is_strict;

/* Spells out control characters, so that no value or file name can break the line. */
static char *copy_printable(char *to, size_t room, tbox_slice_t text)
{
    const char *const end = to + room - 1;
    for (size_t i = 0; i < text.size && end - to >= LONGEST_ESCAPE; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte >= ' ' && byte != 0x7f) {
            *to++ = (char)byte;
        } else if (byte == '\n' || byte == '\r' || byte == '\t') {
            *to++ = '\\';
            *to++ = (char)(byte == '\n' ? 'n' : byte == '\r' ? 'r' : 't');
        } else {
            to += snprintf(to, LONGEST_ESCAPE + 1, "\\x%02x", byte);
        }
    }
    *to = '\0';
    return to;
}

/* Formats apart from `line`, which the arguments and `cause` may point into. */
static void format_line(char line[TBOX_ERROR_SIZE], const char *cause, const char *format,
                        va_list arguments)
{
    char text[TBOX_ERROR_SIZE];
    int size = vsnprintf(text, sizeof text, format, arguments);
    if (cause != NULL && size >= 0 && (size_t)size < sizeof text)
        snprintf(text + size, sizeof text - (size_t)size, ": %s", cause);
    copy_printable(line, TBOX_ERROR_SIZE, tbox_slice_of(text));
}

const char *tbox_error(void)
{
    return reason;
}

void tbox_set_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_line(reason, NULL, format, arguments);
    va_end(arguments);
}

void tbox_set_error_errno(const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    format_line(reason, strerror(number), format, arguments);
    va_end(arguments);
    errno = number;
}

void tbox_prefix_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_line(reason, reason, format, arguments);
    va_end(arguments);
}

void tbox_set_handler(tbox_handler_t *handler, void *context)
{
    installed_handler = handler;
    handler_context = context;
}

static void deliver(tbox_severity_t severity, const char *message)
{
    if (installed_handler != NULL)
        installed_handler(handler_context, severity, message);
    else
        fprintf(stderr, "%s%s\n", severity == Tbox_warning ? "warning: " : "", message);
}

void tbox_report(void)
{
    deliver(Tbox_failure, reason);
}

void tbox_set_strict(void)
{
    is_strict = true;
}

bool tbox_is_strict(void)
{
    return is_strict;
}

void tbox_notify(const char *format, ...)
{
    char line[TBOX_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_line(line, NULL, format, arguments);
    va_end(arguments);
    deliver(Tbox_warning, line);
}

tbox_shown_t tbox_show(tbox_slice_t value)
{
    tbox_shown_t shown = {"'"};
    tbox_slice_t head = {value.data, tbox_min(value.size, SHOWN_BYTES)};
    char *end = copy_printable(shown.text + 1, SHOWN_BYTES * LONGEST_ESCAPE + 1, head);
    snprintf(end, sizeof "...'", "%s", head.size < value.size ? "...'" : "'");
    return shown;
}
