/* A utility's messages, and its ways out. */
#ifndef MESSAGES_H
#define MESSAGES_H

#include <stdnoreturn.h>

#include "tbox/memory.h"

/* From here on the libraries' errors and warnings go to stderr, after this name. */
void messages_start(const char *program);

bool messages_go_to_terminal(void);

/* On a terminal, the next message wipes the line. */
void messages_show_progress(const char *line);
void tool_clear_progress(void);

const char *tool_name(void);

/* Exit 2. */
noreturn void tool_usage_error(const char *format, ...) TBOX_PRINTF(1);

/* Reports the current reason, discards unpublished outputs and exits 1. */
noreturn void tool_die(void);
#define tool_fail(...) (tbox_set_error(__VA_ARGS__), tool_die())

/* Each passes on a result that is not a failure. */
static inline int tool_check(int status)
{
    if (status < 0)
        tool_die();
    return status;
}

static inline void *tool_need(const void *pointer)
{
    if (pointer == NULL)
        tool_die();
    return (void *)pointer;
}

/* Flushes stdout. A failure is kept for tool_end. */
void tool_flush(void);

/* Checks that all written to stdout arrived, and returns 0 for main to return. */
int tool_end(void);

#endif
