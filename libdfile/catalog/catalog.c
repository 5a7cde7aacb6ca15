/* Finding a name's entry in the catalogs. */
#include <unistd.h>

#include "../stream/pipe.h"
#include "dfile/mark.h"
#include "entry.h"
#include "search.h"
#include "tbox/file.h"
#include "tbox/text.h"

static int walk_file(const char *file, int (*visit)(void *, const dfile_catalog_line_t *),
                     void *context)
{
    tbox_buffer_t text = {0};
    int status = tbox_text_load(file, &text);
    tbox_lines_t lines = {.rest = tbox_buffer_slice(&text)};
    for (tbox_slice_t line; status == 0 && tbox_next_line(&lines, &line);) {
        const char *colon = memchr(line.data, ':', line.size);
        tbox_slice_t name = {line.data, colon != NULL ? (size_t)(colon - line.data) : line.size};
        status = visit(context,
                       &(dfile_catalog_line_t){tbox_slice_trim(name), line, file, lines.number});
    }
    tbox_buffer_free(&text);
    return status;
}

int dfile_catalog_walk(int (*visit)(void *context, const dfile_catalog_line_t *line), void *context)
{
    tbox_strings_t files = {0};
    int status = dfile_search("dfile.cfg", &files);
    for (size_t i = 0; i < files.count && status == 0; i++)
        status = walk_file(files.items[i], visit, context);
    tbox_strings_free(&files);
    return status;
}

typedef struct {
    tbox_slice_t name;
    dfile_entry_t *entry;
    char *path;
    tbox_strings_t others;
} search_t;

static bool is_trusted_owner(uid_t owner)
{
    return owner == 0 || owner == geteuid();
}

/* A catalog that is in use only because it lies here may have come with the data, from anybody. */
int dfile_check_command(const dfile_entry_t *entry)
{
    const char *const file = "dfile.cfg";
    if (entry->origin == NULL || dfile_search_path_is_set())
        return 0;
    if (dfile_names_path(entry->name))
        return tbox_fail("the name is that of a file, but %s would run a command for it; if you "
                         "trust that catalog, set CFGPATH=.",
                         entry->origin);
    struct stat link, catalog;
    if (lstat(file, &link) < 0 || stat(file, &catalog) < 0)
        return tbox_fail_errno("%s: cannot examine", file);
    if (!is_trusted_owner(link.st_uid) || !is_trusted_owner(catalog.st_uid))
        return tbox_fail("%s would run a command, and another user owns that catalog; if you trust "
                         "it, set CFGPATH=.",
                         entry->origin);
    return 0;
}

static int take_if_named(void *context, const dfile_catalog_line_t *line)
{
    search_t *search = context;
    if (!tbox_slice_equal(line->name, search->name))
        return tbox_strings_add(&search->others, line->name);
    /* With options, the name could be a file's as well. It keeps them, so that this can be told. */
    dfile_catalog_line_t named = *line;
    named.name = tbox_slice_of(search->name.data);
    const char *after = search->name.data + search->name.size;
    search->entry = dfile_entry_parse_with(&named, after + (*after == ':'));
    return search->entry != NULL ? 1 : -1;
}

static bool is_foreign_workbook(tbox_slice_t name)
{
    static const char *const suffixes[] = {".xlsb", ".xls", ".ods"};
    for (size_t i = 0; i < TBOX_COUNT(suffixes); i++)
        if (tbox_ends_ignoring_case(name, suffixes[i]))
            return true;
    return false;
}

static void explain_absence(const search_t *search)
{
    if (is_foreign_workbook(search->name))
        tbox_set_error(
            "%s: a workbook in the .xls, .xlsb or .ods format cannot be read or written; "
            "save it as .xlsx, or write that",
            search->name.data);
    else if (search->others.count > 0)
        tbox_fail_unknown("dfile", search->name, (const char *const *)search->others.items,
                          search->others.count);
    else
        tbox_set_error("unknown dfile %s: no dfile.cfg in CFGPATH (%s) has entries; set CFGPATH, "
                       "or name a file with a header as ./FILE",
                       tbox_show(search->name).text, dfile_search_path());
}

dfile_entry_t *dfile_entry_find(const char *name)
{
    search_t search = {.name = dfile_catalog_name(name)};
    if (dfile_catalog_walk(take_if_named, &search) == 0) {
        if (dfile_names_path(name))
            search.entry = dfile_entry_for_path(name);
        else
            explain_absence(&search);
    }
    tbox_strings_free(&search.others);
    return search.entry;
}

static int take_path_if_named(void *context, const dfile_catalog_line_t *line)
{
    search_t *search = context;
    if (!tbox_slice_equal(line->name, search->name))
        return 0;
    search->path = dfile_path_of(line, NULL);
    return 1;
}

void dfile_expect_output(const char *name, const dfile_tags_t *tags)
{
    search_t search = {.name = dfile_catalog_name(name)};
    if (dfile_catalog_walk(take_path_if_named, &search) != 1)
        search.path = dfile_path_of(NULL, name);
    char *path = search.path != NULL ? dfile_expand(search.path, tags) : NULL;
    if (path != NULL)
        dfile_pipe_expect(path);
    free(path);
    free(search.path);
}
