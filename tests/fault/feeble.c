/* For LD_PRELOAD: a file system that lacks things, as vfat and SMB do. It has no hard links
 * and no chmod, and a file under flock cannot be read through another descriptor. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C names differ from the symbols, so that no header's declaration is in the way. */
int refuse_link(void) __asm__("link");
int refuse_linkat(void) __asm__("linkat");
int refuse_fchmod(void) __asm__("fchmod");
ssize_t read_unless_locked(int fd, void *bytes, size_t size) __asm__("read");

int refuse_link(void)
{
    errno = EPERM;
    return -1;
}

int refuse_linkat(void)
{
    return refuse_link();
}

int refuse_fchmod(void)
{
    return refuse_link();
}

ssize_t read_unless_locked(int fd, void *bytes, size_t size)
{
    struct stat file;
    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode)) {
        if (flock(fd, LOCK_SH | LOCK_NB) < 0) {
            errno = EACCES;
            return -1;
        }
        flock(fd, LOCK_UN);
    }
    return syscall(SYS_read, fd, bytes, size);
}
