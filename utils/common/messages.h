/* What tool.c needs of messages.c. The utilities use it through tool.h. */
#ifndef MESSAGES_H
#define MESSAGES_H

#include <stdbool.h>

/* From here on the libraries' errors and warnings go to stderr, after this name. */
void messages_start(const char *program);

bool messages_go_to_terminal(void);

/* On a terminal, the next message wipes the line. */
void messages_show_progress(const char *line);

#endif
