/* Searching the directories of CFGPATH, for catalogs and layout files. */
#include "search.h"

#include <errno.h>
#include <unistd.h>

#include "dfile/catalog.h"

bool dfile_search_path_is_set(void)
{
    const char *path = getenv("CFGPATH");
    return path != NULL && path[0] != '\0';
}

const char *dfile_search_path(void)
{
    return dfile_search_path_is_set() ? getenv("CFGPATH") : ".";
}

int dfile_search(const char *name, tbox_strings_t *found)
{
    tbox_strings_t directories = {0};
    int status = tbox_strings_split(&directories, tbox_slice_of(dfile_search_path()), ':');
    for (size_t i = 0; i < directories.count && status == 0; i++) {
        const char *directory = directories.items[i];
        bool here = directory[0] == '\0' || strcmp(directory, ".") == 0;
        char *path = here ? tbox_format("%s", name) : tbox_format("%s/%s", directory, name);
        if (path == NULL)
            status = -1;
        /* A file that is there but out of reach must not be passed over for a later one. */
        else if (access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR))
            status = tbox_strings_add(found, tbox_slice_of(path));
        free(path);
    }
    tbox_strings_free(&directories);
    return status;
}
