/* Copying a file's owner, mode and attributes, and limiting access to what another file allows. */
#include "access.h"

#include <errno.h>
#include <unistd.h>

#include "tbox/memory.h"

enum { PERMISSIONS = 07777, GROUP_SHIFT = 3 };

bool tbox_is_unsupported(int error)
{
    return error == EPERM || error == ENOTSUP || error == ENOSYS;
}

int tbox_set_mode(int fd, mode_t mode)
{
    if (fchmod(fd, mode) == 0 || tbox_is_unsupported(errno))
        return 0;
    return tbox_fail_errno("cannot set the mode");
}

#ifdef __linux__
#include <sys/xattr.h>

/* The kernel's limit, for a value and for the list of names. */
enum { ATTRIBUTE_ROOM = 64 << 10 };

static const char posix_acl[] = "system.posix_acl_access";

/* These vouch for the old contents, and writing to a file would drop or renew them too. */
static bool is_of_contents(const char *name)
{
    return strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
           strcmp(name, "security.evm") == 0;
}

/* ACLs of every kind are in the system namespace, and must not be lost. */
static int copy_attribute(const char *path, int fd, const char *name, char *value)
{
    ssize_t size = getxattr(path, name, value, ATTRIBUTE_ROOM);
    if ((size >= 0 && fsetxattr(fd, name, value, (size_t)size, 0) == 0) || errno == ENODATA)
        return 0;
    if (!tbox_slice_starts(tbox_slice_of(name), "system.") &&
        (tbox_is_unsupported(errno) || errno == EACCES))
        return 0;
    return tbox_fail_errno("cannot keep the attribute %s", name);
}

static int copy_attributes(const char *path, int fd)
{
    /* The directory may have given the new file an ACL that the old one was rid of. */
    if (fremovexattr(fd, posix_acl) < 0 && errno != ENODATA && !tbox_is_unsupported(errno))
        return tbox_fail_errno("cannot set the ACL");
    char *names = tbox_new(2, ATTRIBUTE_ROOM);
    if (names == NULL)
        return -1;
    ssize_t size = listxattr(path, names, ATTRIBUTE_ROOM);
    int status = size < 0 && !tbox_is_unsupported(errno) && errno != ENOENT
                     ? tbox_fail_errno("cannot list the attributes")
                     : 0;
    for (ssize_t at = 0; at < size && status == 0; at += (ssize_t)strlen(names + at) + 1)
        if (!is_of_contents(names + at))
            status = copy_attribute(path, fd, names + at, names + ATTRIBUTE_ROOM);
    free(names);
    return status;
}

static bool has_acl(const char *path)
{
    return (path != NULL ? getxattr(path, posix_acl, NULL, 0)
                         : fgetxattr(STDIN_FILENO, posix_acl, NULL, 0)) > 0;
}
#else
static bool has_acl(const char *path)
{
    (void)path;
    return false;
}

static int copy_attributes(const char *path, int fd)
{
    (void)path, (void)fd;
    return 0;
}
#endif

/* Only root may give a file away, and only a member may choose its group. Returns the mode that
 * suits the owners that it has then: another group gets no more than everybody had. */
static mode_t copy_owners(const struct stat *model, const struct stat *file, int fd)
{
    mode_t mode = model->st_mode & PERMISSIONS;
    if (fchown(fd, model->st_uid, model->st_gid) == 0)
        return mode;
    if (file->st_uid != model->st_uid)
        mode &= ~(mode_t)S_ISUID;
    if (file->st_gid != model->st_gid && fchown(fd, (uid_t)-1, model->st_gid) < 0)
        mode &= ~(mode_t)(S_ISGID | (S_IRWXG & ~(mode << GROUP_SHIFT)));
    return mode;
}

int tbox_copy_access(const char *path, const struct stat *model, int fd)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return tbox_fail_errno("cannot examine");
    const mode_t mode = copy_owners(model, &file, fd);
    if (copy_attributes(path, fd) < 0 || tbox_set_mode(fd, mode) < 0)
        return -1;
    if (fstat(fd, &file) < 0)
        return tbox_fail_errno("cannot examine");
    if (file.st_mode & ~mode & (S_IRWXG | S_IRWXO))
        return tbox_fail("the file system will not give the new file the old one's mode, %03o",
                         (unsigned)mode);
    return 0;
}

/* The members of another group are among the model's others. And with an ACL, the mode's bits for
 * the group only bound what it gives. */
mode_t tbox_access_beyond(const char *path, const struct stat *model, gid_t group)
{
    mode_t allowed = model->st_mode;
    if (model->st_gid != group || has_acl(path)) {
        const mode_t everybody = allowed & allowed >> GROUP_SHIFT & S_IRWXO;
        allowed = everybody << GROUP_SHIFT | everybody;
    }
    return ~allowed & (S_IRWXG | S_IRWXO);
}
