/* Finding a file in a tar archive, through GNU tar. */
#ifndef DFILE_TAR_H
#define DFILE_TAR_H

#include "tbox/memory.h"

/* Followed by an archive, the command that prints its listing. */
#define DFILE_TAR_LIST "tar", "--force-local", "--quoting-style=c", "--numeric-owner", "-tvf"

/* Adds the command that prints what extracting the archive would leave under that name: the last
 * member of the name, or what that is a hard link to. NAME is also found as ./NAME, and with a
 * compression suffix; *found is set to the name in the archive, to free. The listing is spoilt. */
int dfile_tar_command(const char *archive, const tbox_strings_t *lines, const char *name,
                      tbox_strings_t *argv, char **found);

#endif
