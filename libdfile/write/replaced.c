/* The files that a writer is about to replace: whether they are inputs, and whether they have
 * records. */
#include <unistd.h>

#include "dfile/reader.h"
#include "output.h"
#include "tbox/file.h"

int dfile_find_file(tbox_table_t *set, const struct stat *file, bool add)
{
    bool added;
    void *unused;
    return tbox_table_lookup(set, tbox_file_key(&(tbox_file_key_t){0}, file), 0,
                             add ? &added : NULL, &unused);
}

bool dfile_writer_appends(const dfile_writer_t *writer)
{
    return writer->append;
}

/* As dfile_find_file. A path that leads to no file is in no set. */
static int find_path(tbox_table_t *set, const char *path, bool add)
{
    struct stat file;
    const int exists = tbox_stat(path, &file);
    if (exists <= 0)
        return exists < 0 ? tbox_fail_within("%s", path) : 0;
    return dfile_find_file(set, &file, add);
}

static int find_input(tbox_table_t *set, const char *path)
{
    struct stat file;
    if (strcmp(path, "-") != 0)
        return find_path(set, path, false);
    if (fstat(STDIN_FILENO, &file) < 0)
        return tbox_fail_errno("standard input: cannot examine");
    return dfile_find_file(set, &file, false);
}

ssize_t dfile_writer_count_own(const dfile_writer_t *writer, const tbox_strings_t *paths,
                               const char **first)
{
    tbox_table_t own;
    int found = tbox_table_init(&own);
    for (size_t i = 0; i < writer->part_count && paths->count > 0 && found >= 0; i++) {
        const char *target = tbox_outfile_target(writer->parts[i]->file);
        if (target != NULL)
            found = find_path(&own, target, true);
    }
    ssize_t count = 0;
    for (size_t i = 0; i < paths->count && found >= 0 && own.count > 0; i++)
        if ((found = find_input(&own, paths->items[i])) > 0 && count++ == 0)
            *first = paths->items[i];
    tbox_table_free(&own);
    return found < 0 ? -1 : count;
}

/* Bytes that cannot be read as this dfile are taken for records of some other kind. */
static bool has_records(const dfile_writer_t *writer, char *path)
{
    struct stat file;
    const int exists = tbox_stat(path, &file);
    if (exists == 0 || (exists > 0 && file.st_size == 0))
        return false;
    dfile_entry_t entry = *writer->entry;
    entry.literal = true;
    entry.layout = writer->layout;
    dfile_reader_t *reader =
        dfile_reader_open(&entry, &path, 1, &(dfile_reader_options_t){.threads = 1});
    dfile_batch_t *batch;
    const bool is_empty = reader != NULL && dfile_reader_next(reader, &batch) == 0;
    dfile_reader_close(reader);
    return !is_empty;
}

int dfile_writer_find_records(dfile_writer_t *writer, tbox_buffer_t *path)
{
    tbox_strings_t doomed = {0};
    int status = writer->stale == DFILE_REMOVE_STALE ? dfile_stale_find(writer, &doomed) : 0;
    for (size_t i = 0; i < writer->part_count && status == 0 && !writer->append; i++)
        if (tbox_outfile_target(writer->parts[i]->file) != NULL)
            status = tbox_strings_add(&doomed, tbox_slice_of(writer->parts[i]->path));
    for (size_t i = 0; i < doomed.count && status == 0; i++)
        if (has_records(writer, doomed.items[i]))
            status = tbox_buffer_format(path, "%s", doomed.items[i]) < 0 ? -1 : 1;
    tbox_strings_free(&doomed);
    return status;
}
