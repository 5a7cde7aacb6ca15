/* File name patterns. Unlike glob(3), this never passes over a directory that it may not enter. */
#ifndef TBOX_GLOB_H
#define TBOX_GLOB_H

#include "tbox/memory.h"

/* Adds the paths that match, in the order of their bytes; there may be none. *, ? and [...] are the
 * shell's, and a backslash is itself. It first waits for, or recovers from, a commit (commit.h)
 * that is changing a match. Reasons name the directory. */
int tbox_glob(const char *pattern, tbox_strings_t *paths);

#endif
