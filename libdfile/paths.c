/* From an entry to its files: one path, a pattern, a list, or what a command prints. */
#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "entry.h"
#include "expand.h"
#include "stream/source.h"
#include "tbox/text.h"

static int add_file(tbox_strings_t *paths, const char *path)
{
    if (strcmp(path, "-") != 0 && access(path, R_OK) < 0)
        return tbox_fail_errno("%s: cannot open", path);
    return tbox_strings_add(paths, tbox_slice_of(path));
}

/* An unreadable directory would hide members without a word. */
static int stop_unless_absent(const char *directory, int error)
{
    if (error == ENOENT || error == ENOTDIR)
        return 0;
    tbox_set_error("%s: cannot list: %s", directory, strerror(error));
    return 1;
}

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int add_matches(tbox_strings_t *paths, const char *pattern)
{
    if (strpbrk(pattern, "*?[") == NULL || access(pattern, F_OK) == 0)
        return add_file(paths, pattern);

    glob_t found;
    int status = glob(pattern, GLOB_NOSORT | GLOB_NOESCAPE, stop_unless_absent, &found);
    if (status == GLOB_NOMATCH)
        return tbox_fail("no file matches %s", pattern);
    if (status == GLOB_NOSPACE)
        tbox_set_error("out of memory");
    if (status == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, by_bytes);
    for (size_t i = 0; status == 0 && i < found.gl_pathc; i++)
        status = add_file(paths, found.gl_pathv[i]);
    globfree(&found);
    return status == 0 ? 0 : -1;
}

static int add_listed(tbox_strings_t *paths, char *list)
{
    char *rest;
    for (char *path = strtok_r(list, " \t\r\n", &rest); path != NULL;
         path = strtok_r(NULL, " \t\r\n", &rest))
        if (add_matches(paths, path) < 0)
            return -1;
    return 0;
}

static int add_printed(tbox_strings_t *paths, const char *command, const dfile_tags_t *tags)
{
    tbox_strings_t argv = {0}, lines = {0};
    int status = dfile_expand_command(command, tags, &argv);
    if (status == 0)
        status = dfile_read_lines_of((const char *const *)argv.items, &lines);
    for (size_t i = 0; i < lines.count && status == 0; i++)
        status = add_file(paths, lines.items[i]);
    tbox_strings_free(&lines);
    tbox_strings_free(&argv);
    return status;
}

static int add_inputs(const dfile_entry_t *entry, const dfile_tags_t *tags, tbox_strings_t *paths)
{
    if (entry->command)
        return dfile_check_command(entry) < 0 ? -1 : add_printed(paths, entry->path, tags);
    /* A file named on the command line is that file, whatever signs its name holds. */
    if (entry->origin == NULL && access(entry->path, F_OK) == 0)
        return add_file(paths, entry->path);

    char *expanded = dfile_expand(entry->path, tags);
    if (expanded == NULL)
        return -1;
    int status = entry->list ? add_listed(paths, expanded) : add_matches(paths, expanded);
    free(expanded);
    return status;
}

static int fail_within_entry(const dfile_entry_t *entry)
{
    return entry->origin != NULL ? tbox_fail_within("dfile %s", entry->name) : -1;
}

int dfile_entry_inputs(const dfile_entry_t *entry, const dfile_tags_t *tags, tbox_strings_t *paths)
{
    size_t before = paths->count;
    int status = add_inputs(entry, tags, paths);
    if (status == 0 && paths->count == before)
        status = tbox_fail("%s names no file", tbox_show(tbox_slice_of(entry->path)).text);
    return status < 0 ? fail_within_entry(entry) : 0;
}

char *dfile_entry_output(const dfile_entry_t *entry, const dfile_tags_t *tags)
{
    char *path = NULL;
    if (entry->list || entry->command || entry->member != NULL) {
        tbox_set_error("a dfile with the list, command or member option cannot be written");
    } else if ((path = dfile_expand(entry->path, tags)) != NULL && strpbrk(path, "*?") != NULL) {
        tbox_set_error("%s: an output is one file, so its path cannot hold * or ?", path);
        free(path);
        path = NULL;
    }
    if (path == NULL)
        fail_within_entry(entry);
    return path;
}
