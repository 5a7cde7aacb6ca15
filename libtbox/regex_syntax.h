/* Reading the text of a POSIX regular expression. */
#ifndef REGEX_SYNTAX_H
#define REGEX_SYNTAX_H

#include "tbox/memory.h"

/* Refuses an escape of other languages, such as \d, which POSIX would take for the letter. */
int tbox_check_escapes(const char *pattern);

#endif
