/* Stale partitions: files that fit a partitioned output's path, but that this run did not write.
 * Whoever reads the output by a pattern would take them for part of it. */
#include <unistd.h>

#include "output.h"
#include "tbox/file.h"
#include "tbox/glob.h"

int dfile_stale_prepare(dfile_writer_t *writer, const dfile_writer_options_t *options)
{
    const dfile_entry_t *entry = writer->entry;
    if (options->append || options->stale == DFILE_KEEP_STALE)
        return 0;
    dfile_tags_t tags = options->tags != NULL ? *options->tags : (dfile_tags_t){0};
    tags.of['p'] = TBOX_PARTITION;
    writer->stale = options->stale;
    if ((writer->pattern = dfile_expand(entry->path, &tags)) == NULL ||
        (entry->archive != NULL &&
         !(writer->stale_archive = dfile_expand(entry->archive, &tags))) ||
        tbox_table_init(&writer->spared) < 0)
        return -1;
    return entry->layout_path != NULL ? dfile_writer_spare(writer, entry->layout_path) : 0;
}

static int spare_descriptor(dfile_writer_t *writer, int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && dfile_find_file(&writer->spared, &file, true) < 0 ? -1 : 0;
}

int dfile_writer_spare(dfile_writer_t *writer, const char *path)
{
    if (writer->pattern == NULL || strcmp(path, "-") == 0)
        return 0;
    struct stat file;
    int exists = tbox_stat(path, &file);
    if (exists <= 0)
        return exists < 0 ? tbox_fail_within("%s", path) : 0;
    return dfile_find_file(&writer->spared, &file, true) < 0 ? -1 : 0;
}

void dfile_writer_tolerate(dfile_writer_t *writer, dfile_partition_test_t *test,
                           const void *context)
{
    writer->tolerates = test;
    writer->tolerance = context;
}

/* The text with each TBOX_PARTITION replaced by `name`; for a glob, with its brackets escaped too.
 */
static char *fill(const char *text, tbox_slice_t name, bool as_glob)
{
    tbox_buffer_t filled = {0};
    int status = 0;
    for (const char *at = text; *at != '\0' && status == 0; at++)
        status = *at == TBOX_PARTITION[0]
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
    for (const char *at = pattern; (at = strchr(at, TBOX_PARTITION[0])) != NULL; at++)
        uses++;
    if (uses == 0 || path_size < size || (path_size - size) % uses != 0)
        return none;
    const tbox_slice_t name = {path + strcspn(pattern, TBOX_PARTITION),
                               (path_size - size) / uses + 1};
    for (; *pattern != '\0'; path += *pattern++ == TBOX_PARTITION[0] ? name.size : 1)
        if (*pattern == TBOX_PARTITION[0] ? memcmp(path, name.data, name.size) != 0
                                          : *pattern != *path)
            return none;
    return name;
}

static int is_stale(dfile_writer_t *writer, const char *path)
{
    static const char read_only[] = "-READONLY";
    const tbox_slice_t name = partition_of(writer->pattern, path);
    if (name.size == 0 || tbox_named_descriptor(path) >= 0 ||
        memmem(name.data, name.size, read_only, strlen(read_only)) != NULL)
        return 0;
    if (writer->stale == DFILE_REFUSE_STALE && writer->tolerates != NULL &&
        writer->tolerates(writer->tolerance, name))
        return 0;
    struct stat file;
    int exists = tbox_stat(path, &file);
    if (exists <= 0 || !S_ISREG(file.st_mode))
        return exists < 0 ? tbox_fail_within("%s", path) : 0;
    int spared = dfile_find_file(&writer->spared, &file, false);
    return spared < 0 ? -1 : !spared;
}

static int add_removal(dfile_writer_t *writer, const char *path)
{
    const tbox_slice_t name = partition_of(writer->pattern, path);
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

int dfile_stale_find(dfile_writer_t *writer, tbox_strings_t *stale)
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
    if (tbox_glob(glob, &paths) < 0 && writer->stale == DFILE_REMOVE_STALE)
        status = -1;
    for (size_t i = 0; i < paths.count && status == 0; i++)
        if ((status = is_stale(writer, paths.items[i])) > 0)
            status = tbox_strings_add(stale, tbox_slice_of(paths.items[i]));
    tbox_strings_free(&paths);
    free(glob);
    return status;
}

static int refuse_stale(const tbox_strings_t *stale)
{
    if (stale->count == 1)
        tbox_set_error("%s fits the output's path, but this run does not write it",
                       stale->items[0]);
    else
        tbox_set_error("%s and %zu more fit the output's path, but this run does not write them",
                       stale->items[0], stale->count - 1);
    return tbox_fail_remedy("give --replace-all to remove such files, or --keep-others to leave "
                            "them; in a flow's write, ( replace-all ) or ( keep-others )");
}

int dfile_stale_settle(dfile_writer_t *writer)
{
    tbox_strings_t stale = {0};
    int status = dfile_stale_find(writer, &stale);
    if (status == 0 && stale.count > 0 && writer->stale == DFILE_REFUSE_STALE)
        status = refuse_stale(&stale);
    for (size_t i = 0; i < stale.count && status == 0; i++)
        status = add_removal(writer, stale.items[i]);
    tbox_strings_free(&stale);
    return status;
}
