/* Temporary files that are not left behind.
 *
 * Where the system allows it (O_TMPFILE), a file starts with no name, and so vanishes however the
 * process ends. It gets a hidden name only when it must be closed:
 *
 *     after open    no name
 *     after close   .dfile-UID-LEASE-N.tmp
 *     after move    the name of its target
 *
 * Every file that has such a name is on one list, from which a signal handler removes them. A name
 * is made or removed under the same lock as its place on the list, so the two always agree.
 * The lease (commit/lease.h) is for when no handler runs. */
#include "tbox/tempfile.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "access.h"
#include "commit/lease.h"
#include "staging.h"
#include "tbox/file.h"

enum { PRIVATE_MODE = 0600, ORDINARY_MODE = 0666 };

/* The files that have names. A signal handler must be able to take the lock, so it is a flag, and
 * whoever holds it has all signals blocked. */
static tbox_tempfile_t *named_files;
static atomic_flag list_lock = ATOMIC_FLAG_INIT;
static _Thread_local unsigned hold_depth;
static _Thread_local sigset_t mask_before_hold;

void tbox_tempfiles_hold(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (hold_depth++ > 0)
        return;
    mask_before_hold = before;
    while (atomic_flag_test_and_set(&list_lock))
        poll(NULL, 0, 1);
}

void tbox_tempfiles_release(void)
{
    assert(hold_depth > 0);
    if (--hold_depth > 0)
        return;
    int number = errno;
    atomic_flag_clear(&list_lock);
    pthread_sigmask(SIG_SETMASK, &mask_before_hold, NULL);
    errno = number;
}

void tbox_tempfiles_remove_all(void)
{
    tbox_tempfiles_hold();
    for (const tbox_tempfile_t *file = named_files; file != NULL; file = file->next)
        unlink(file->name);
    tbox_leases_drop_all();
}

static void list_name(tbox_tempfile_t *file, char *name)
{
    assert(hold_depth > 0 && file->name == NULL);
    file->name = name;
    file->next = named_files;
    file->link = &named_files;
    if (named_files != NULL)
        named_files->link = &file->next;
    named_files = file;
}

static void forget_name(tbox_tempfile_t *file)
{
    assert(hold_depth > 0 && *file->link == file);
    *file->link = file->next;
    if (file->next != NULL)
        file->next->link = file->link;
    free(file->name);
    file->name = NULL;
}

typedef struct {
    char text[32];
} descriptor_path_t;

static descriptor_path_t path_of(int fd)
{
    descriptor_path_t path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

/* Makes `name` a link to `original`, if that is given. Otherwise it names or renames the file, or
 * makes a new one if there is none. */
static int make_at(tbox_tempfile_t *file, const char *name, const char *original, mode_t mode)
{
    if (original != NULL)
        return linkat(AT_FDCWD, original, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
    if (file->name != NULL)
        return tbox_rename_to_new(file->name, name);
    if (file->fd < 0)
        return file->fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return linkat(AT_FDCWD, path_of(file->fd).text, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* The file takes over `name`, which is freed on failure. */
static int give_name(tbox_tempfile_t *file, char *name, const char *original, mode_t mode)
{
    if (name == NULL)
        return -1;
    tbox_tempfiles_hold();
    const bool made = make_at(file, name, original, mode) >= 0;
    if (made && file->name != NULL)
        forget_name(file);
    if (made)
        list_name(file, name);
    tbox_tempfiles_release();
    if (made)
        return 0;
    tbox_set_error_errno("cannot create a file in %s", file->directory);
    const int error = errno;
    free(name);
    errno = error;
    return -1;
}

static int take_name(tbox_tempfile_t *file, const char *original, mode_t mode)
{
    tbox_tempfiles_hold();
    if (file->lease == NULL)
        file->lease = tbox_lease_take(file->directory);
    const int status =
        file->lease != NULL ? give_name(file, tbox_lease_name(file->lease), original, mode) : -1;
    tbox_tempfiles_release();
    return status;
}

int tbox_tempfile_rename(tbox_tempfile_t *file, const char *path)
{
    if (give_name(file, tbox_string(tbox_slice_of(path)), NULL, 0) == 0)
        return 0;
    return errno == EEXIST ? 1 : -1;
}

static int open_with_mode(tbox_tempfile_t *file, const char *directory, mode_t mode)
{
    *file = (tbox_tempfile_t){.fd = -1, .directory = tbox_string(tbox_slice_of(directory))};
    if (file->directory == NULL)
        return -1;
#ifdef O_TMPFILE
    if (access("/proc/self/fd", X_OK) == 0)
        file->fd = open(directory, O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
#endif
    return file->fd >= 0 ? 0 : take_name(file, NULL, mode);
}

int tbox_tempfile_open(tbox_tempfile_t *file, const char *directory, mode_t mode)
{
    /* Creating it as an ordinary file is the one safe way to learn what the umask makes of that. */
    if (open_with_mode(file, directory, mode) < 0)
        return -1;
    struct stat created;
    if (fstat(file->fd, &created) < 0 || tbox_set_mode(file->fd, PRIVATE_MODE) < 0)
        return tbox_fail_errno("cannot make a private file in %s", directory);
    file->mode = created.st_mode & ORDINARY_MODE;
    return 0;
}

int tbox_tempfile_link(tbox_tempfile_t *file, const char *directory, const char *path)
{
    *file = (tbox_tempfile_t){.fd = -1, .directory = tbox_string(tbox_slice_of(directory))};
    return file->directory != NULL ? take_name(file, path, 0) : -1;
}

/* Without hard links a file cannot be given its first name, so a named copy takes its place. */
static int become_named_copy(tbox_tempfile_t *file)
{
    const int unnamed = file->fd;
    struct stat model;
    if (fstat(unnamed, &model) < 0)
        return tbox_fail_errno("cannot examine");
    file->fd = -1;
    bool failed = take_name(file, NULL, model.st_mode & ORDINARY_MODE) < 0 ||
                  tbox_copy_file(unnamed, file->fd) < 0 ||
                  tbox_copy_access(path_of(unnamed).text, &model, file->fd) < 0;
    close(unnamed);
    return failed ? -1 : 0;
}

int tbox_tempfile_hide(tbox_tempfile_t *file)
{
    if (take_name(file, NULL, 0) == 0)
        return 0;
    return file->name == NULL && tbox_is_unsupported(errno) ? become_named_copy(file) : -1;
}

int tbox_tempfile_close(tbox_tempfile_t *file)
{
    if (file->fd < 0)
        return 0;
    if (file->name == NULL && tbox_tempfile_hide(file) < 0)
        return -1;
    int status = close(file->fd);
    file->fd = -1;
    return status < 0 ? tbox_fail_errno("cannot write") : 0;
}

int tbox_tempfile_reopen(tbox_tempfile_t *file)
{
    if (file->fd >= 0)
        return 0;
    file->fd = open(file->name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (file->fd < 0 || lseek(file->fd, 0, SEEK_END) < 0)
        return tbox_fail_errno("cannot reopen %s", file->name);
    return 0;
}

/* Of the three ways tried, only the last can be overtaken by another process. */
int tbox_rename_to_new(const char *from, const char *to)
{
#ifdef SYS_renameat2
    enum { NO_REPLACE = 1 };
    if (syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, NO_REPLACE) == 0)
        return 0;
    if (errno != EINVAL && !tbox_is_unsupported(errno))
        return -1;
#endif
    if (link(from, to) == 0) {
        unlink(from);
        return 0;
    }
    if (!tbox_is_unsupported(errno))
        return -1;
    struct stat taken;
    if (lstat(to, &taken) < 0)
        return errno == ENOENT ? rename(from, to) : -1;
    errno = EEXIST;
    return -1;
}

int tbox_tempfile_move(tbox_tempfile_t *file, const char *path, bool replace)
{
    tbox_tempfiles_hold();
    int status = replace ? rename(file->name, path) : tbox_rename_to_new(file->name, path);
    if (status == 0)
        forget_name(file);
    tbox_tempfiles_release();
    if (status < 0 && !replace && errno == EEXIST)
        return 1;
    return status < 0 ? tbox_fail_errno("cannot put the new file in place") : 0;
}

void tbox_tempfile_discard(tbox_tempfile_t *file)
{
    if (file->fd >= 0)
        close(file->fd);
    if (file->name != NULL || file->lease != NULL) {
        tbox_tempfiles_hold();
        if (file->name != NULL) {
            unlink(file->name);
            forget_name(file);
        }
        if (file->lease != NULL)
            tbox_lease_drop(file->lease);
        tbox_tempfiles_release();
    }
    free(file->directory);
    *file = (tbox_tempfile_t){.fd = -1};
}

const char *tbox_scratch_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory != NULL && directory[0] != '\0' ? directory : "/tmp";
}

int tbox_scratch_file(void)
{
    tbox_tempfile_t file;
    int fd = -1;
    if (open_with_mode(&file, tbox_scratch_directory(), PRIVATE_MODE) < 0) {
        tbox_fail_remedy("set TMPDIR to a directory for temporary files");
    } else {
        fd = file.fd;
        file.fd = -1;
    }
    tbox_tempfile_discard(&file);
    return fd;
}
