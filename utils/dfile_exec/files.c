/* Finding the files that a `reads` or `writes` clause names. */
#include "files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>

#include "tool.h"

/* Receipts, journals and staged files come and go, and are not the user's data. */
static int is_member(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return name[0] != '.' ||
           (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strstr(name, ".dfile-") == NULL);
}

static void add_members(tbox_strings_t *paths, const char *directory)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_member, alphasort);
    if (count < 0 && errno == ENOMEM)
        tool_fail("out of memory");
    const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *path = tool_need(tbox_format("%s%s%s", directory, slash, entries[i]->d_name));
        tool_check(tbox_strings_add(paths, tbox_slice_of(path)));
        free(path);
        free(entries[i]);
    }
    free(entries);
}

bool files_is_regular(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

static bool is_link(const char *path)
{
    struct stat link;
    return lstat(path, &link) == 0 && S_ISLNK(link.st_mode);
}

/* Links to directories are followed only at the top, since those below may form a loop. */
static bool visit_tree(const char *top, files_visitor_t *visit, void *context)
{
    tbox_strings_t paths = {0};
    tool_check(tbox_strings_add(&paths, tbox_slice_of(top)));
    bool exists = false;
    for (size_t i = 0; i < paths.count; i++) {
        struct stat file;
        if (stat(paths.items[i], &file) < 0)
            continue;
        exists = true;
        if (!S_ISDIR(file.st_mode))
            visit(context, paths.items[i], &file);
        else if (i == 0 || !is_link(paths.items[i]))
            add_members(&paths, paths.items[i]);
    }
    tbox_strings_free(&paths);
    return exists;
}

bool files_visit(const char *pattern, files_visitor_t *visit, void *context)
{
    glob_t found = {0};
    int status = glob(pattern, 0, NULL, &found);
    if (status == GLOB_NOSPACE)
        tool_fail("out of memory");
    bool matched = false;
    for (size_t i = 0; status == 0 && i < found.gl_pathc; i++)
        matched |= visit_tree(found.gl_pathv[i], visit, context);
    globfree(&found);
    return matched;
}

static const char *without_dot(const char *path)
{
    while (path[0] == '.' && path[1] == '/')
        path += 2;
    return path;
}

bool files_include(const tbox_strings_t *patterns, const char *path)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(without_dot(patterns->items[i]), without_dot(path),
                    FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

/* Copies the pattern's next component, and moves past it. */
static void take_component(const char **pattern, char *component, size_t capacity)
{
    size_t size = strcspn(*pattern, "/");
    snprintf(component, capacity, "%.*s", (int)size, *pattern);
    *pattern += size + strspn(*pattern + size, "/");
}

/* The shorter pattern may name a directory that holds the other's files. */
bool files_may_overlap(const char *one, const char *other)
{
    for (one = without_dot(one), other = without_dot(other); *one != '\0' && *other != '\0';) {
        char left[512], right[512];
        take_component(&one, left, sizeof left);
        take_component(&other, right, sizeof right);
        if (strcmp(left, right) != 0 && fnmatch(left, right, 0) != 0 &&
            fnmatch(right, left, 0) != 0)
            return false;
    }
    return true;
}

tbox_shown_t files_show(const char *pattern)
{
    char plain[sizeof(tbox_shown_t)];
    size_t size = 0;
    for (; *pattern != '\0' && size < sizeof plain; pattern++) {
        pattern += pattern[0] == '\\' && pattern[1] != '\0';
        plain[size++] = *pattern;
    }
    return tbox_show((tbox_slice_t){plain, size});
}
