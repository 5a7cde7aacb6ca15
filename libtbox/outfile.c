/* Output files that appear whole, and together, or not at all.
 *
 * An output is written to a temporary file beside its target. Sealing gives that the old file's
 * permissions and syncs it, so that publishing has only to rename. One rename is atomic, but
 * several are not, so publishing keeps a way back. For the outputs a, b and c:
 *
 * 1. The old a and b get second names, as hard links. Nothing can fail after c, so it needs none.
 * 2. With signals blocked, each temporary file is renamed to its target.
 * 3. If the rename of c fails, the second names are renamed back to a and b.
 * 4. The second names are removed, and the directories are synced.
 *
 * A pipe, a device or a descriptor cannot be replaced. It has no target, and is written directly.
 */
#include "tbox/outfile.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access.h"
#include "tbox/file.h"
#include "tbox/table.h"
#include "tbox/tempfile.h"
#include "tbox/text.h"

enum { MOST_LINKS = 40, ORDINARY_MODE = 0666 };

struct tbox_outfile {
    char *name;
    char *target; /* NULL when written directly */
    int direct_fd;
    tbox_tempfile_t temporary;
    struct stat present; /* its mode is 0 if there is none */
    const char *model;
    mode_t denied; /* permissions that it may not have */
    bool must_be_new, is_removal;

    /* While several are being published. */
    tbox_tempfile_t old; /* it has a name if the old file can be put back */
    bool replaces, in_place;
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

/* Unlike realpath(3), this also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
    char *current = tbox_string(tbox_slice_of(path));
    for (int links = 0; current != NULL && links < MOST_LINKS; links++) {
        char link[PATH_MAX];
        ssize_t size = readlink(current, link, sizeof link);
        if (size <= 0)
            break;
        const char *slash = strrchr(current, '/');
        int kept = link[0] == '/' || slash == NULL ? 0 : (int)(slash + 1 - current);
        char *next = tbox_format("%.*s%.*s", kept, current, (int)size, link);
        free(current);
        current = next;
    }
    return current;
}

/* Missing directories are not made until the output is sure to be wanted. The nearest one that
 * exists is on the same file system as they will be. */
static char *nearest_directory(const char *path)
{
    char *directory = tbox_parent(path);
    while (directory != NULL && strcmp(directory, ".") != 0 && access(directory, F_OK) < 0 &&
           errno == ENOENT) {
        char *parent = tbox_parent(directory);
        free(directory);
        directory = parent;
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
    if ((file->target = follow_links(path)) == NULL)
        return -1;
    char *directory = nearest_directory(file->target);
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
    file->is_removal = true;
    if ((file->target = tbox_string(tbox_slice_of(path))) == NULL ||
        (file->temporary.directory = tbox_parent(path)) == NULL)
        return -1;
    if (lstat(path, &old) < 0 || access(path, W_OK) < 0)
        return tbox_fail_errno("cannot remove");
    return check_replaceable(file->temporary.directory, &old);
}

static tbox_outfile_t *new_outfile(const char *path, int (*prepare)(tbox_outfile_t *, const char *))
{
    tbox_outfile_t *file = tbox_new(1, sizeof *file);
    if (file == NULL)
        return NULL;
    file->direct_fd = file->temporary.fd = file->old.fd = -1;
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
    if ((named != NULL ? stat(named, &source) : fstat(STDIN_FILENO, &source)) < 0)
        return tbox_fail_errno("%s: cannot open", path);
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

int tbox_outfile_seal(tbox_outfile_t *file)
{
    if (file->target == NULL) {
        int status = close(file->direct_fd) < 0 ? tbox_fail_errno("cannot write") : 0;
        file->direct_fd = -1;
        return within(file, status);
    }
    if (tbox_tempfile_reopen(&file->temporary) < 0 || inherit_access(file) < 0 ||
        tbox_sync(file->temporary.fd) < 0 || tbox_make_parents(file->target) < 0 ||
        tbox_tempfile_close(&file->temporary) < 0)
        return within(file, -1);
    return 0;
}

/* Notes the target, as its directory's identity and its own name, in `seen`. */
static int claim_target(const tbox_outfile_t *file, tbox_table_t *seen)
{
    char *directory = tbox_parent(file->target);
    if (directory == NULL)
        return -1;
    struct stat parent;
    int status = stat(directory, &parent) < 0 ? tbox_fail_errno("cannot reach %s", directory) : 0;
    free(directory);
    if (status < 0)
        return -1;

    const char *slash = strrchr(file->target, '/');
    char *key = tbox_format("%jx/%jx/%s", (uintmax_t)parent.st_dev, (uintmax_t)parent.st_ino,
                            slash != NULL ? slash + 1 : file->target);
    bool added = false;
    void *unused;
    status = key != NULL ? tbox_table_lookup(seen, tbox_slice_of(key), 0, &added, &unused) : -1;
    free(key);
    return status < 0 ? -1 : added ? 0 : tbox_fail("two outputs are this same file");
}

static int check_distinct(tbox_outfile_t *const files[], size_t count)
{
    tbox_table_t seen;
    int status = tbox_table_init(&seen);
    for (size_t i = 0; i < count && status == 0; i++)
        if (files[i]->target != NULL)
            status = within(files[i], claim_target(files[i], &seen));
    tbox_table_free(&seen);
    return status;
}

static size_t directory_size(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? (size_t)(slash - path) + 1 : 0;
}

static bool in_same_directory(const char *a, const char *b)
{
    return tbox_slice_equal((tbox_slice_t){a, directory_size(a)},
                            (tbox_slice_t){b, directory_size(b)});
}

/* Syncs the target's directory and any that were made to hold it. The new file is in place by
 * now, and a caller told of failure would believe otherwise: so trouble here is a warning. */
static void sync_directories(const tbox_outfile_t *file)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s", file->target);
    size_t size;
    do {
        size = directory_size(directory);
        directory[size] = '\0';
        int fd = open(size > 0 ? directory : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd < 0)
            return; /* the directory may be written, but not read */
        if (tbox_sync(fd) < 0)
            tbox_notify("%s is in place, but may not survive a power cut: %s", file->name,
                        tbox_error());
        close(fd);
        if (size > 0)
            directory[--size] = '\0';
    } while (size > 0 && strcmp(directory, file->temporary.directory) != 0);
}

void tbox_outfile_require_new(tbox_outfile_t *file)
{
    file->must_be_new = true;
}

/* Gives the old file a second name. On a file system without hard links, publishing goes ahead with
 * no way back. */
static int keep_old(tbox_outfile_t *file)
{
    if (file->target == NULL || file->must_be_new)
        return 0;
    int status = tbox_tempfile_link(&file->old, file->target);
    file->replaces = status == 0 || errno != ENOENT;
    if (status < 0 && (errno == ENOENT || tbox_is_unsupported(errno)))
        return 0;
    return within(file, status);
}

static int take_effect(tbox_outfile_t *file)
{
    if (!file->is_removal)
        return tbox_tempfile_move(&file->temporary, file->target, !file->must_be_new);
    return unlink(file->target) < 0 && errno != ENOENT ? tbox_fail_errno("cannot remove") : 0;
}

static int put_in_place(tbox_outfile_t *const files[], size_t count, bool must_be_new)
{
    int status = 0;
    for (size_t i = 0; i < count && status == 0; i++) {
        tbox_outfile_t *file = files[i];
        if (file->target == NULL || file->must_be_new != must_be_new)
            continue;
        status = within(file, take_effect(file));
        file->in_place = status == 0;
    }
    return status;
}

/* Undoes take_effect. Trouble here is only a warning, so that the first failure is the one
 * reported. */
static void put_back(tbox_outfile_t *file)
{
    char reason[TBOX_ERROR_SIZE];
    snprintf(reason, sizeof reason, "%s", tbox_error());
    assert(file->in_place);
    const char *state = file->is_removal ? "gone" : "the new file";
    if (file->old.name == NULL) {
        if (file->replaces || unlink(file->target) < 0)
            tbox_notify("%s is %s, and cannot be taken back", file->name, state);
    } else if (tbox_tempfile_move(&file->old, file->target, true) < 0) {
        tbox_notify("%s is %s, and cannot be taken back; the old one is %s", file->name, state,
                    file->old.name);
        tbox_tempfile_abandon(&file->old);
    }
    file->in_place = false;
    tbox_set_error("%s", reason);
}

static int replace_all(tbox_outfile_t *const files[], size_t count)
{
    int status = count > 1 ? check_distinct(files, count) : 0;
    for (size_t i = 0; i + 1 < count && status == 0; i++) /* nothing fails after the last */
        status = keep_old(files[i]);

    tbox_tempfiles_hold();
    if (status == 0 && (status = put_in_place(files, count, true)) == 0)
        status = put_in_place(files, count, false);
    for (size_t i = 0; i < count && status != 0; i++)
        if (files[i]->in_place)
            put_back(files[i]);
    tbox_tempfiles_release();

    for (size_t i = 0; i < count; i++)
        tbox_tempfile_discard(&files[i]->old);
    return status;
}

int tbox_outfile_publish(tbox_outfile_t *const files[], size_t count)
{
    int status = replace_all(files, count);
    const char *synced = NULL;
    for (size_t i = 0; i < count && status == 0; i++) {
        if (files[i]->target == NULL || (synced && in_same_directory(synced, files[i]->target)))
            continue;
        sync_directories(files[i]);
        synced = files[i]->target;
    }
    return status;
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
