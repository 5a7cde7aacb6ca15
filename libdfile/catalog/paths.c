/* From an entry to its files: one path, a pattern, a list, or what a command prints. */
#include <errno.h>
#include <unistd.h>

#include "../stream/source.h"
#include "dfile/compression.h"
#include "dfile/reader.h"
#include "entry.h"
#include "expand.h"
#include "tbox/glob.h"
#include "tbox/text.h"

/* A file that is missing may have been removed by a run that has not committed. */
static int add_file(tbox_strings_t *paths, const char *path)
{
    if (strcmp(path, "-") != 0 && access(path, R_OK) < 0) {
        if (tbox_recover(path) < 0)
            return -1;
        if (access(path, R_OK) < 0)
            return tbox_fail_errno("%s: cannot open", path);
    }
    return tbox_strings_add(paths, tbox_slice_of(path));
}

bool dfile_has_vanished(const char *path)
{
    struct stat file;
    return lstat(path, &file) < 0 && errno == ENOENT;
}

/* Another run may remove a match at any moment, and perhaps make others. */
static int add_matches(tbox_strings_t *paths, tbox_strings_t *matched, const char *pattern)
{
    if (strpbrk(pattern, "*?[") == NULL || access(pattern, F_OK) == 0)
        return add_file(paths, pattern);

    tbox_strings_t found = {0};
    const size_t before = paths->count;
    int status = tbox_glob(pattern, &found);
    if (status == 0 && found.count == 0)
        status = tbox_fail("no file matches %s", pattern);
    for (size_t i = 0; i < found.count && status == 0; i++) {
        status = add_file(paths, found.items[i]);
        if (status < 0 && dfile_has_vanished(found.items[i]))
            status = 0;
        else if (status == 0 && matched != NULL)
            status = tbox_strings_add(matched, tbox_slice_of(found.items[i]));
    }
    tbox_strings_free(&found);
    return status == 0 && paths->count == before ? add_matches(paths, matched, pattern) : status;
}

static int add_listed(tbox_strings_t *paths, tbox_strings_t *matched, char *list)
{
    char *rest;
    for (char *path = strtok_r(list, " \t\r\n", &rest); path != NULL;
         path = strtok_r(NULL, " \t\r\n", &rest))
        if (add_matches(paths, matched, path) < 0)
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

static int add_inputs(const dfile_entry_t *entry, const dfile_tags_t *tags, tbox_strings_t *paths,
                      tbox_strings_t *matched)
{
    if (entry->command)
        return dfile_check_command(entry) < 0 ? -1 : add_printed(paths, entry->path, tags);
    /* A file named on the command line is that file, whatever signs its name holds. */
    if (entry->origin == NULL && access(entry->path, F_OK) == 0)
        return add_file(paths, entry->path);

    char *expanded = dfile_expand(entry->path, tags);
    if (expanded == NULL)
        return -1;
    int status =
        entry->list ? add_listed(paths, matched, expanded) : add_matches(paths, matched, expanded);
    free(expanded);
    return status;
}

static int fail_within_entry(const dfile_entry_t *entry)
{
    return entry->origin != NULL ? tbox_fail_within("dfile %s", entry->name) : -1;
}

int dfile_entry_inputs(const dfile_entry_t *entry, const dfile_tags_t *tags, tbox_strings_t *paths)
{
    return dfile_entry_match_inputs(entry, tags, paths, NULL);
}

int dfile_entry_match_inputs(const dfile_entry_t *entry, const dfile_tags_t *tags,
                             tbox_strings_t *paths, tbox_strings_t *matched)
{
    size_t before = paths->count;
    int status = add_inputs(entry, tags, paths, matched);
    if (status == 0 && paths->count == before)
        status = tbox_fail("%s names no file", tbox_show(tbox_slice_of(entry->path)).text);
    return status < 0 ? fail_within_entry(entry) : 0;
}

/* Text under such a name would be of no use to the program that the name promises it to. */
static const char *foreign_suffix(const char *path)
{
    static const char *const suffixes[] = {
        ".xlsx", ".xlsm",  ".xlsb",    ".xls",    ".ods", ".xml",    ".html",
        ".htm",  ".pdf",   ".docx",    ".zip",    ".7z",  ".rar",    ".tar",
        ".tgz",  ".lz4",   ".lzma",    ".lz",     ".lzo", ".snappy", ".avro",
        ".orc",  ".arrow", ".feather", ".sqlite", ".dbf", ".gpg",    ".pgp",
    };
    tbox_slice_t name = tbox_slice_of(path);
    const dfile_compression_t *compression = dfile_compression_of(name);
    if (compression != NULL)
        name.size -= strlen(compression->suffix);
    for (size_t i = 0; i < TBOX_COUNT(suffixes); i++)
        if (tbox_ends_ignoring_case(name, suffixes[i]))
            return suffixes[i];
    return NULL;
}

/* A suffix that comes from a partition's value, such as the site x.zip, promises nothing. */
static int check_output_path(const char *path, const dfile_entry_t *entry)
{
    const char *unexpanded = entry->path;
    if (strpbrk(path, "*?") != NULL)
        return tbox_fail("%s: an output is one file, so its path cannot hold * or ?", path);
    const char *suffix = foreign_suffix(path);
    const bool is_workbook = suffix != NULL && strcmp(suffix, ".xlsx") == 0;
    if (is_workbook && entry->format.dialect.is_sheet)
        return 0;
    if (suffix != NULL && (!dfile_uses_tag(unexpanded, 'p') || foreign_suffix(unexpanded) != NULL))
        return is_workbook ? tbox_fail("%s: the name promises a workbook, but the format is %s; "
                                       "give the format xlsx, or another name",
                                       path, dfile_format_name(&entry->format))
                           : tbox_fail("%s: %s files cannot be written; write .csv or .xlsx, or "
                                       ".csv.gz to compress it",
                                       path, suffix);
    return 0;
}

char *dfile_entry_output(const dfile_entry_t *entry, const dfile_tags_t *tags)
{
    char *path = NULL;
    if (entry->list || entry->command || entry->member != NULL || entry->part != NULL) {
        tbox_set_error("a dfile with the list, command, member or part option cannot be written");
    } else if ((path = dfile_expand(entry->path, tags)) != NULL &&
               check_output_path(path, entry) < 0) {
        free(path);
        path = NULL;
    }
    if (path == NULL)
        fail_within_entry(entry);
    return path;
}
