#include "tbox/glob.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

static bool is_absence(int error)
{
    return error == ENOENT || error == ENOTDIR;
}

/* `directory` is empty or ends in a slash. */
static int list_matching(const char *directory, const char *pattern, tbox_strings_t *names)
{
    const char *shown = directory[0] != '\0' ? directory : ".";
    DIR *stream = opendir(shown);
    if (stream == NULL)
        return is_absence(errno) ? 0 : tbox_fail_errno("%s: cannot list", shown);
    int status = 0;
    const struct dirent *entry;
    while (status == 0 && (errno = 0, entry = readdir(stream)) != NULL) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        int result = fnmatch(pattern, entry->d_name, FNM_PERIOD | FNM_NOESCAPE);
        if (result == 0)
            status = tbox_strings_add(names, tbox_slice_of(entry->d_name));
        else if (result != FNM_NOMATCH)
            status = tbox_fail("out of memory");
    }
    if (status == 0 && errno != 0)
        status = tbox_fail_errno("%s: cannot list", shown);
    closedir(stream);
    return status;
}

static int add_if_present(const char *path, tbox_strings_t *paths)
{
    struct stat file;
    if (lstat(path, &file) == 0)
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
        status =
            wild ? list_matching(path->data, pattern, &names) : add_if_present(path->data, paths);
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
