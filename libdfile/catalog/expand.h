/* Making the arguments of a catalog entry's command. */
#ifndef DFILE_EXPAND_H
#define DFILE_EXPAND_H

#include "dfile/catalog.h"

/* Adds the arguments of a shell that runs the command. Tags become positional parameters, so their
 * values are never read as code; variables are checked, and left to the shell. */
int dfile_expand_command(const char *command, const dfile_tags_t *tags, tbox_strings_t *argv);

#endif
