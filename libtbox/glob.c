/* Finding the files that a pattern matches, one directory at a time. */
#include "tbox/glob.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "commit/sidecar.h"
#include "tbox/commit.h"

enum { FLAGS = FNM_PERIOD | FNM_NOESCAPE };

static bool is_absence(int error)
{
    return error == ENOENT || error == ENOTDIR;
}

/* If the entry is the journal of a file that the pattern could match, adds that file's name. */
static int note_journal(const char *entry, const char *pattern, tbox_strings_t *changing)
{
    bool is_whole;
    const size_t size = tbox_journal_subject(entry, &is_whole);
    if (size == 0 ||
        (is_whole && fnmatch(pattern, tbox_path("%.*s", (int)size, entry + 1).text, FLAGS) != 0))
        return 0;
    return tbox_strings_add(changing, (tbox_slice_t){entry + 1, size});
}

/* `directory` is empty or ends in a slash. */
static int list_once(const char *directory, const char *pattern, tbox_strings_t *names,
                     tbox_strings_t *changing)
{
    const char *shown = tbox_or_here(directory);
    DIR *stream = opendir(shown);
    if (stream == NULL)
        return is_absence(errno) ? 0 : tbox_fail_errno("%s: cannot list", shown);
    int status = 0;
    const struct dirent *entry;
    while (status == 0 && (errno = 0, entry = readdir(stream)) != NULL) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        int result = fnmatch(pattern, entry->d_name, FLAGS);
        if (result == 0)
            status = tbox_strings_add(names, tbox_slice_of(entry->d_name));
        else if (result == FNM_NOMATCH)
            status = note_journal(entry->d_name, pattern, changing);
        else
            status = tbox_fail("out of memory");
    }
    if (status == 0 && errno != 0)
        status = tbox_fail_errno("%s: cannot list", shown);
    closedir(stream);
    return status;
}

/* A commit that is under way, or that died, may have made a match or removed one. */
static int list_matching(const char *directory, const char *pattern, tbox_strings_t *names)
{
    tbox_strings_t changing = {0};
    int status = list_once(directory, pattern, names, &changing);
    for (size_t i = 0; i < changing.count && status == 0; i++)
        status = tbox_recover(tbox_path("%s%s", directory, changing.items[i]).text);
    if (status == 0 && changing.count > 0) {
        tbox_strings_free(names);
        status = list_once(directory, pattern, names, &changing);
    }
    tbox_strings_free(&changing);
    return status;
}

/* `was_listed` says that the name is from a listing, which has seen to its journal. Such a name
 * counts even if a commit has just removed it, or a folder whose files are all replaced could seem
 * empty. */
static int add_if_present(const char *path, bool was_listed, tbox_strings_t *paths)
{
    struct stat file;
    if (!was_listed && tbox_recover(path) < 0)
        return -1;
    if (lstat(path, &file) == 0 || (was_listed && errno == ENOENT))
        return tbox_strings_add(paths, tbox_slice_of(path));
    const char *slash = strrchr(path, '/');
    return is_absence(errno) ? 0
                             : tbox_fail_errno("%.*s: cannot enter",
                                               slash != NULL ? (int)(slash - path) : 0, path);
}

/* Adds the matches of the pattern `rest` that follow `path`, which is left as it was found. */
static int walk(tbox_buffer_t *path, const char *rest, tbox_strings_t *paths)
{
    const char *wild = strpbrk(rest, "*?["), *start = wild != NULL ? wild : rest + strlen(rest);
    while (wild != NULL && start > rest && start[-1] != '/')
        start--;
    const size_t before = path->size, directory = before + (size_t)(start - rest);
    const tbox_slice_t component = {start, strcspn(start, "/")};
    char *pattern = tbox_string(component);
    int status = pattern ? tbox_buffer_format(path, "%.*s", (int)(start - rest), rest) : -1;

    tbox_strings_t names = {0};
    if (status == 0)
        status = wild ? list_matching(path->data, pattern, &names)
                      : add_if_present(path->data, rest[0] == '\0', paths);
    for (size_t i = 0; i < names.count && status == 0; i++) {
        path->size = directory;
        if ((status = tbox_buffer_add(path, tbox_slice_of(names.items[i]))) == 0)
            status = walk(path, start + component.size, paths);
    }
    tbox_strings_free(&names);
    free(pattern);
    path->size = before;
    return status;
}

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int tbox_glob(const char *pattern, tbox_strings_t *paths)
{
    const size_t before = paths->count;
    tbox_buffer_t path = {0};
    int status = walk(&path, pattern, paths);
    tbox_buffer_free(&path);
    if (paths->count > before)
        qsort(paths->items + before, paths->count - before, sizeof *paths->items, by_bytes);
    return status;
}
