/* Who may use a file: its owner, group, mode and ACL, with its other extended attributes. */
#ifndef TBOX_ACCESS_H
#define TBOX_ACCESS_H

#include <stdbool.h>
#include <sys/stat.h>

/* Whether the error says that the file system has no such feature as hard links or modes. */
bool tbox_is_unsupported(int error);

/* Sets the mode, if the file system has modes. */
int tbox_set_mode(int fd, mode_t mode);

/* Makes the open file like the one at `path`, whose status is `model`, as far as we are allowed to.
 * It fails rather than let a group or others do more with the new file than with the old. */
int tbox_copy_access(const char *path, const struct stat *model, int fd);

/* The permissions that a file of this group must not have, if it is to let no group and no others
 * do more than the file `model` lets them. `path` is that file's, or NULL for standard input. */
mode_t tbox_access_beyond(const char *path, const struct stat *model, gid_t group);

#endif
