/* Stale partitions: files that fit a partitioned output's path, but that this run did not write.
 * Whoever reads the output by a pattern would take them for part of it. And the reverse: an earlier
 * run's output that an input's pattern takes for part of the input. */
#include <unistd.h>

#include "output.h"
#include "tbox/file.h"
#include "tbox/glob.h"

/* It stands for %p in a writer's `pattern`; no partition's name holds it. */
#define PARTITION "\x01"

int dfile_stale_prepare(dfile_writer_t *writer, const dfile_writer_options_t *options)
{
    const dfile_entry_t *entry = writer->entry;
    if (options->append && options->replace_all)
        return tbox_fail("%s: --replace-all cannot go with appending", entry->name);
    if (options->append)
        return 0;
    dfile_tags_t tags = options->tags != NULL ? *options->tags : (dfile_tags_t){0};
    tags.of['p'] = PARTITION;
    writer->replace_all = options->replace_all;
    if ((writer->pattern = dfile_expand(entry->path, &tags)) == NULL ||
        (entry->archive != NULL &&
         !(writer->stale_archive = dfile_expand(entry->archive, &tags))) ||
        tbox_table_init(&writer->spared) < 0)
        return -1;
    return entry->layout_path != NULL ? dfile_writer_spare(writer, entry->layout_path) : 0;
}

/* Returns 1 if the file is in the set, to which it is first added if `add` is set. */
static int find_file(tbox_table_t *set, const struct stat *file, bool add)
{
    bool added;
    void *unused;
    return tbox_table_lookup(set, tbox_file_key(&(tbox_file_key_t){0}, file), 0,
                             add ? &added : NULL, &unused);
}

static int spare_descriptor(dfile_writer_t *writer, int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && find_file(&writer->spared, &file, true) < 0 ? -1 : 0;
}

int dfile_writer_spare(dfile_writer_t *writer, const char *path)
{
    if (writer->pattern == NULL || strcmp(path, "-") == 0)
        return 0;
    struct stat file;
    int exists = tbox_stat(path, &file);
    if (exists <= 0)
        return exists < 0 ? tbox_fail_within("%s", path) : 0;
    return find_file(&writer->spared, &file, true) < 0 ? -1 : 0;
}

/* The text with each PARTITION replaced by `name`; for a glob, with its brackets escaped too. */
static char *fill(const char *text, tbox_slice_t name, bool as_glob)
{
    tbox_buffer_t filled = {0};
    int status = 0;
    for (const char *at = text; *at != '\0' && status == 0; at++)
        status = *at == PARTITION[0]
                     ? tbox_buffer_format(&filled, "%.*s", (int)name.size, name.data)
                 : *at == '[' && as_glob ? tbox_buffer_format(&filled, "[[]")
                                         : tbox_buffer_format(&filled, "%c", *at);
    if (status < 0)
        tbox_buffer_free(&filled);
    return filled.data;
}

/* The partition whose file this match is; empty if none, as where two %p would have to differ. */
static tbox_slice_t partition_of(const char *pattern, const char *path)
{
    const tbox_slice_t none = {"", 0};
    size_t uses = 0, size = strlen(pattern), path_size = strlen(path);
    for (const char *at = pattern; (at = strchr(at, PARTITION[0])) != NULL; at++)
        uses++;
    if (uses == 0 || path_size < size || (path_size - size) % uses != 0)
        return none;
    const tbox_slice_t name = {path + strcspn(pattern, PARTITION), (path_size - size) / uses + 1};
    for (; *pattern != '\0'; path += *pattern++ == PARTITION[0] ? name.size : 1)
        if (*pattern == PARTITION[0] ? memcmp(path, name.data, name.size) != 0 : *pattern != *path)
            return none;
    return name;
}

static int is_stale(dfile_writer_t *writer, const char *path, tbox_slice_t name)
{
    static const char read_only[] = "-READONLY";
    if (name.size == 0 || memmem(name.data, name.size, read_only, strlen(read_only)) != NULL)
        return 0;
    struct stat file;
    int exists = tbox_stat(path, &file);
    if (exists <= 0 || !S_ISREG(file.st_mode))
        return exists < 0 ? tbox_fail_within("%s", path) : 0;
    int spared = find_file(&writer->spared, &file, false);
    return spared < 0 ? -1 : !spared;
}

static int add_removal(dfile_writer_t *writer, const char *path, tbox_slice_t name)
{
    dfile_part_t *part = tbox_new(1, sizeof *part);
    if (part == NULL ||
        TBOX_RESERVE(writer->parts, writer->part_capacity, writer->part_count + 1) < 0) {
        free(part);
        return -1;
    }
    part->writer = writer;
    writer->parts[writer->part_count++] = part;
    if ((part->path = tbox_string(tbox_slice_of(path))) == NULL ||
        (writer->stale_archive != NULL &&
         !(part->archive = fill(writer->stale_archive, name, false))))
        return -1;
    return (part->file = tbox_outfile_removal(path)) != NULL ? 0 : -1;
}

static void warn_of_stale(const char *first, size_t count)
{
    if (count == 1)
        tbox_warn("%s fits the output's path, but this run did not write it; give --replace-all to "
                  "remove such files",
                  first);
    else if (count > 1)
        tbox_warn("%s and %zu more fit the output's path, but this run did not write them; give "
                  "--replace-all to remove such files",
                  first, count - 1);
}

int dfile_stale_settle(dfile_writer_t *writer)
{
    if (writer->pattern == NULL)
        return 0;
    int status = 0;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && status == 0; fd++)
        status = spare_descriptor(writer, fd);
    char *glob = status == 0 ? fill(writer->pattern, tbox_slice_of("*"), true) : NULL;
    if (glob == NULL)
        return -1;
    /* A directory that may be written but not listed need not stop a run that removes nothing. */
    tbox_strings_t paths = {0};
    if (tbox_glob(glob, &paths) < 0 && writer->replace_all)
        status = -1;

    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < paths.count && status == 0; i++) {
        const tbox_slice_t name = partition_of(writer->pattern, paths.items[i]);
        int stale = is_stale(writer, paths.items[i], name);
        if (writer->replace_all)
            status = stale > 0 ? add_removal(writer, paths.items[i], name) : stale;
        else if (stale > 0 && count++ == 0)
            first = paths.items[i];
    }
    warn_of_stale(first, count);
    tbox_strings_free(&paths);
    free(glob);
    return status;
}

/* As find_file. A path that leads to no file is in no set. */
static int find_path(tbox_table_t *set, const char *path, bool add)
{
    struct stat file;
    return strcmp(path, "-") != 0 && stat(path, &file) == 0 ? find_file(set, &file, add) : 0;
}

int dfile_writer_doubt_matches(const dfile_writer_t *writer, const char *input,
                               const tbox_strings_t *matched)
{
    if (matched->count < 2)
        return 0;
    tbox_table_t written;
    int found = tbox_table_init(&written);
    for (size_t i = 0; i < writer->part_count && found >= 0; i++)
        found = find_path(&written, writer->parts[i]->path, true);

    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < matched->count && found >= 0; i++)
        if ((found = find_path(&written, matched->items[i], false)) > 0 && count++ == 0)
            first = matched->items[i];
    tbox_table_free(&written);
    if (found >= 0 && count > 0 && count < matched->count)
        tbox_warn(
            "%s matches %s, which this run also writes, so an earlier run's records may be "
            "read twice; write it elsewhere, or name it as an input of its own if that is meant",
            input, first);
    return found < 0 ? -1 : 0;
}
