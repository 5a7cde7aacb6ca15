/* Learning an entry's fields from its header, with no trace left. */
#include <sys/stat.h>

#include "../value/sample.h"
#include "dfile/reader.h"

static bool all_regular(const tbox_strings_t *paths)
{
    struct stat file;
    for (size_t i = 0; i < paths->count; i++)
        if (strcmp(paths->items[i], "-") == 0 || stat(paths->items[i], &file) < 0 ||
            !S_ISREG(file.st_mode))
            return false;
    return true;
}

int dfile_entry_peek(dfile_entry_t *entry, const dfile_tags_t *tags)
{
    if (entry->layout != NULL || entry->command)
        return 0;
    tbox_strings_t paths = {0};
    int status = dfile_entry_inputs(entry, tags, &paths);
    if (status == 0 && all_regular(&paths)) {
        const dfile_reader_options_t options = {tags, .threads = 1, .only_header = true};
        dfile_reader_t *reader = dfile_reader_open(entry, paths.items, paths.count, &options);
        status = reader != NULL ? 0 : -1;
        dfile_reader_close(reader);
    }
    tbox_strings_free(&paths);
    return status;
}

void dfile_entry_reset(dfile_entry_t *entry, bool fields_are_from_header)
{
    dfile_sample_free(entry->sample);
    entry->sample = NULL;
    if (fields_are_from_header) {
        dfile_layout_free(entry->layout);
        entry->layout = NULL;
    }
}

int dfile_entry_recheck(dfile_entry_t *entry, char *const paths[], size_t path_count,
                        bool fields_are_from_header, const dfile_reader_options_t *options)
{
    if (entry->sample != NULL && dfile_sample_set_files(entry->sample, paths, path_count) < 0)
        return -1;
    if (!fields_are_from_header)
        return 0;
    dfile_entry_t fresh = *entry;
    fresh.layout = NULL;
    fresh.sample = NULL;
    fresh.arena = (tbox_arena_t){0};
    dfile_reader_t *reader = dfile_reader_open(&fresh, paths, path_count, options);
    int status = reader != NULL ? 0 : -1;
    if (status == 0 && !dfile_layout_equal(fresh.layout, entry->layout))
        status =
            tbox_fail("%s: its fields changed just as this run began; run it again", entry->name);
    dfile_reader_close(reader);
    dfile_layout_free(fresh.layout);
    tbox_arena_free(&fresh.arena);
    return status;
}
