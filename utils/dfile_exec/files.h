/* The files that the patterns of a `reads` or `writes` clause stand for. */
#ifndef FILES_H
#define FILES_H

#include <sys/stat.h>

#include "tbox/memory.h"

typedef void files_visitor_t(void *context, const char *path, const struct stat *file);

/* Visits each match in order of name, and in place of a directory all that is under it. What cannot
 * be examined counts as absent. Returns whether the pattern had a match. */
bool files_visit(const char *pattern, files_visitor_t *visit, void *context);

/* Whether files_visit would come to `path` for one of the patterns. */
bool files_include(const tbox_strings_t *patterns, const char *path);

bool files_is_regular(const char *path);

/* Whether some path, which need not exist, seems to match both patterns. */
bool files_may_overlap(const char *one, const char *other);

/* For messages: the pattern without its backslashes. */
tbox_shown_t files_show(const char *pattern);

#endif
