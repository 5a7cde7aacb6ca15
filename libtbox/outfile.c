/* Outputs, from their opening until they are ready to commit.
 *
 * An output is written to a temporary file beside its target. Sealing gives that the old file's
 * permissions and a name, and syncs it, so that a commit has only to rename it. A pipe, a device or
 * a descriptor cannot be replaced. It has no target, and is written directly. */
#include "tbox/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access.h"
#include "commit/sidecar.h"
#include "staging.h"
#include "tbox/text.h"

enum { ORDINARY_MODE = 0666 };

struct tbox_outfile {
    char *name;
    char *target; /* NULL when written directly */
    int direct_fd;
    tbox_tempfile_t temporary;
    struct stat present; /* its mode is 0 if there is none */
    const char *model;
    mode_t denied; /* permissions that it may not have */
    size_t missing_levels;
    bool is_removal, is_prepared, is_sealed;
};

int tbox_named_descriptor(const char *path)
{
    static const char *const prefixes[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    for (size_t i = 0; i < TBOX_COUNT(prefixes); i++) {
        uint64_t fd;
        if (tbox_slice_starts(tbox_slice_of(path), prefixes[i]) &&
            tbox_parse_count(tbox_slice_of(path + strlen(prefixes[i])), 0, INT_MAX, &fd) == 0)
            return (int)fd;
    }
    return -1;
}

/* Missing directories are not made until the output is sure to be wanted. The nearest one that
 * exists is on the same file system as they will be. */
static char *nearest_directory(tbox_outfile_t *file)
{
    char *directory = tbox_parent(file->target);
    while (directory != NULL && strcmp(directory, ".") != 0 && access(directory, F_OK) < 0 &&
           errno == ENOENT) {
        char *parent = tbox_parent(directory);
        free(directory);
        directory = parent;
        file->missing_levels++;
    }
    return directory;
}

/* In a sticky directory such as /tmp, even a file that we may write may not be ours to replace. */
static int check_replaceable(const char *directory, const struct stat *old)
{
    struct stat parent;
    const uid_t user = geteuid();
    if (user == 0 || old->st_uid == user || stat(directory, &parent) < 0 ||
        !(parent.st_mode & S_ISVTX) || parent.st_uid == user)
        return 0;
    return tbox_fail("cannot replace another user's file in a sticky directory");
}

/* `old` is NULL if there is no file there yet. */
static int open_beside_target(tbox_outfile_t *file, const char *path, const struct stat *old)
{
    if ((file->target = tbox_string(tbox_slice_of(tbox_follow_links(path).text))) == NULL)
        return -1;
    char *directory = nearest_directory(file);
    const mode_t mode =
        old != NULL ? S_IRUSR | S_IWUSR | (old->st_mode & ORDINARY_MODE) : ORDINARY_MODE;
    int status = directory == NULL || (old != NULL && check_replaceable(directory, old) < 0)
                     ? -1
                     : tbox_tempfile_open(&file->temporary, directory, mode);
    free(directory);
    return status;
}

static int open_path(tbox_outfile_t *file, const char *path)
{
    struct stat *old = &file->present;
    int descriptor = tbox_named_descriptor(path);
    if (descriptor >= 0) {
        if (fstat(descriptor, old) == 0)
            file->direct_fd = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    } else if (path[0] == '\0' || path[strlen(path) - 1] == '/') {
        return tbox_fail("the path lacks a file name");
    } else if (stat(path, old) < 0) {
        if (errno == ENOENT)
            return open_beside_target(file, path, NULL);
    } else if (!S_ISREG(old->st_mode)) {
        file->direct_fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else if (access(path, W_OK) == 0) {
        return open_beside_target(file, path, old);
    }
    return file->direct_fd < 0 ? tbox_fail_errno("cannot open for writing") : 0;
}

static int prepare_removal(tbox_outfile_t *file, const char *path)
{
    struct stat old;
    file->is_removal = file->is_sealed = true;
    if ((file->target = tbox_string(tbox_slice_of(path))) == NULL ||
        (file->temporary.directory = tbox_parent(path)) == NULL)
        return -1;
    if (lstat(path, &old) < 0 || access(path, W_OK) < 0)
        return errno == ENOENT ? 0 : tbox_fail_errno("cannot remove");
    return check_replaceable(file->temporary.directory, &old);
}

static tbox_outfile_t *new_outfile(const char *path, int (*prepare)(tbox_outfile_t *, const char *))
{
    tbox_outfile_t *file = tbox_new(1, sizeof *file);
    if (file == NULL)
        return NULL;
    file->direct_fd = file->temporary.fd = -1;
    const char *name = strcmp(path, "-") == 0 ? "standard output" : path;
    if ((file->name = tbox_string(tbox_slice_of(name))) == NULL || prepare(file, path) < 0) {
        tbox_prefix_error("%s", name);
        tbox_outfile_close(file);
        return NULL;
    }
    return file;
}

tbox_outfile_t *tbox_outfile_open(const char *path)
{
    return new_outfile(path, open_path);
}

tbox_outfile_t *tbox_outfile_removal(const char *path)
{
    return new_outfile(path, prepare_removal);
}

static int within(const tbox_outfile_t *file, int status)
{
    return status < 0 ? tbox_fail_within("%s", file->name) : status;
}

int tbox_outfile_fd(tbox_outfile_t *file)
{
    if (file->target == NULL)
        return file->direct_fd;
    return within(file, tbox_tempfile_reopen(&file->temporary)) < 0 ? -1 : file->temporary.fd;
}

int tbox_outfile_write(tbox_outfile_t *file, const void *bytes, size_t size)
{
    int fd = tbox_outfile_fd(file);
    return fd < 0 ? -1 : within(file, tbox_write(fd, bytes, size));
}

int tbox_outfile_park(tbox_outfile_t *file)
{
    return within(file, tbox_tempfile_close(&file->temporary));
}

const char *tbox_outfile_target(const tbox_outfile_t *file)
{
    return file->target;
}

const struct stat *tbox_outfile_present(const tbox_outfile_t *file)
{
    return file->present.st_mode != 0 ? &file->present : NULL;
}

const char *tbox_outfile_name(const tbox_outfile_t *file)
{
    return file->name;
}

static int inherit_access(const tbox_outfile_t *file)
{
    const char *model = file->model != NULL ? file->model : file->target;
    struct stat old;
    int exists = tbox_stat(model, &old);
    if (exists < 0)
        return -1;
    if (!exists)
        return tbox_set_mode(file->temporary.fd, file->temporary.mode & ~file->denied);
    old.st_mode &= ~file->denied;
    return tbox_copy_access(model, &old, file->temporary.fd);
}

int tbox_outfile_restrict(tbox_outfile_t *file, const char *path)
{
    if (file->target == NULL)
        return 0;
    const char *named = strcmp(path, "-") != 0 ? path : NULL;
    struct stat source, own = file->present;
    if ((named != NULL ? stat(named, &source) : fstat(STDIN_FILENO, &source)) < 0) {
        file->denied |=
            S_IRWXG | S_IRWXO; /* if it has been removed, nobody can say who may read it */
        return errno == ENOENT ? 0 : tbox_fail_errno("%s: cannot open", path);
    }
    if (own.st_mode == 0 && fstat(tbox_outfile_fd(file), &own) < 0)
        return tbox_fail_errno("%s: cannot examine", file->name);
    if (S_ISREG(source.st_mode))
        file->denied |= tbox_access_beyond(named, &source, own.st_gid);
    return 0;
}

void tbox_outfile_set_model(tbox_outfile_t *file, const char *path)
{
    file->model = path;
}

bool tbox_outfile_is_removal(const tbox_outfile_t *file)
{
    return file->is_removal;
}

tbox_tempfile_t *tbox_outfile_temporary(tbox_outfile_t *file)
{
    return &file->temporary;
}

/* A file that has no name yet will get it in its target's own directory, where it is looked for. */
static int make_directories(tbox_outfile_t *file)
{
    if (tbox_make_parents(file->target) < 0)
        return -1;
    if (file->missing_levels == 0 || file->temporary.name != NULL)
        return 0;
    char *directory = tbox_parent(file->target);
    if (directory == NULL)
        return -1;
    free(file->temporary.directory);
    file->temporary.directory = directory;
    return 0;
}

int tbox_outfile_prepare(tbox_outfile_t *file)
{
    if (file->is_prepared || file->is_sealed)
        return 0;
    if (tbox_tempfile_reopen(&file->temporary) < 0 || inherit_access(file) < 0 ||
        make_directories(file) < 0)
        return within(file, -1);
    file->is_prepared = true;
    return 0;
}

int tbox_outfile_complete(tbox_outfile_t *file)
{
    if (file->is_sealed)
        return 0;
    if (tbox_sync(file->temporary.fd) < 0 || tbox_tempfile_close(&file->temporary) < 0)
        return within(file, -1);
    file->is_sealed = true;
    return 0;
}

/* The name comes before the sync, for the count of links is among what that makes durable. */
int tbox_outfile_seal(tbox_outfile_t *file)
{
    if (file->is_sealed)
        return 0;
    if (file->target == NULL) {
        int status = close(file->direct_fd) < 0 ? tbox_fail_errno("cannot write") : 0;
        file->direct_fd = -1;
        file->is_sealed = true;
        return within(file, status);
    }
    if (tbox_outfile_prepare(file) < 0 ||
        (file->temporary.name == NULL && within(file, tbox_tempfile_hide(&file->temporary)) < 0))
        return -1;
    return tbox_outfile_complete(file);
}

/* A link fails across file systems, and where there are none. */
static int link_or_copy(tbox_outfile_t *file, const char *original)
{
    tbox_tempfile_t *temporary = &file->temporary;
    char *directory = tbox_make_parents(file->target) == 0 ? tbox_parent(file->target) : NULL;
    tbox_tempfile_discard(temporary);
    file->is_sealed = directory != NULL && tbox_tempfile_link(temporary, directory, original) == 0;
    int status = directory != NULL ? 0 : -1;
    if (status == 0 && !file->is_sealed) {
        tbox_tempfile_discard(temporary);
        const int from = open(original, O_RDONLY | O_CLOEXEC);
        status = from < 0 ? tbox_fail_errno("cannot open %s", original)
                 : tbox_tempfile_open(temporary, directory, ORDINARY_MODE) < 0
                     ? -1
                     : tbox_copy_file(from, temporary->fd);
        if (from >= 0)
            close(from);
    }
    free(directory);
    return within(file, status);
}

tbox_outfile_t *tbox_outfile_duplicate(const char *original, const char *path)
{
    tbox_outfile_t *file = tbox_outfile_open(path);
    if (file == NULL)
        return NULL;
    file->model = original;
    if (file->target == NULL)
        tbox_set_error("%s: it is no regular file", path);
    else if (link_or_copy(file, original) == 0 && tbox_outfile_seal(file) == 0)
        return file;
    tbox_outfile_close(file);
    return NULL;
}

size_t tbox_outfile_missing_levels(const tbox_outfile_t *file)
{
    return file->missing_levels;
}

int tbox_outfile_sync_ancestors(const tbox_outfile_t *file)
{
    tbox_path_t folder = tbox_folder_of(file->target);
    for (size_t level = 0; level < file->missing_levels; level++) {
        folder = tbox_path("%s../", folder.text);
        if (tbox_sync_folder(folder.text) < 0)
            return -1;
    }
    return 0;
}

void tbox_outfile_close(tbox_outfile_t *file)
{
    if (file == NULL)
        return;
    if (file->direct_fd >= 0)
        close(file->direct_fd);
    tbox_tempfile_discard(&file->temporary);
    free(file->target);
    free(file->name);
    free(file);
}
