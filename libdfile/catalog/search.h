/* Searching the directories of CFGPATH. dfile/catalog.h has the path itself. */
#ifndef DFILE_SEARCH_H
#define DFILE_SEARCH_H

#include "tbox/memory.h"

/* If it is not, the search path is the current directory. */
bool dfile_search_path_is_set(void);

/* Adds DIRECTORY/NAME for each directory of the search path where there is such a file. */
int dfile_search(const char *name, tbox_strings_t *found);

#endif
