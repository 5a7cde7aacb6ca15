/* Going through the whole catalog. A fault in one entry does not hide the others. */
#include "info.h"

typedef struct {
    dfile_catalog_line_t *lines; /* in search order; their strings are in the arena */
    size_t count, capacity;
    tbox_arena_t arena;
} catalog_t;

static tbox_slice_t copy(catalog_t *catalog, tbox_slice_t text)
{
    return (tbox_slice_t){tool_need(tbox_arena_string(&catalog->arena, text)), text.size};
}

static int keep_line(void *context, const dfile_catalog_line_t *line)
{
    catalog_t *catalog = context;
    tool_check(TBOX_RESERVE(catalog->lines, catalog->capacity, catalog->count + 1));
    catalog->lines[catalog->count++] =
        (dfile_catalog_line_t){copy(catalog, line->name), copy(catalog, line->text),
                               copy(catalog, tbox_slice_of(line->file)).data, line->number};
    return 0;
}

static catalog_t load_catalog(void)
{
    catalog_t catalog = {0};
    tool_check(dfile_catalog_walk(keep_line, &catalog));
    if (catalog.count == 0)
        tool_fail("no dfile.cfg in CFGPATH (%s) has entries; set CFGPATH", dfile_search_path());
    return catalog;
}

static void free_catalog(catalog_t *catalog)
{
    free(catalog->lines);
    tbox_arena_free(&catalog->arena);
}

/* The first line with the same name: anywhere, or in the same file. It may be the line itself. */
static const dfile_catalog_line_t *namesake(const catalog_t *catalog,
                                            const dfile_catalog_line_t *line, bool in_same_file)
{
    const dfile_catalog_line_t *first = catalog->lines;
    while (!tbox_slice_equal(first->name, line->name) ||
           (in_same_file && strcmp(first->file, line->file) != 0))
        first++;
    return first;
}

/* Returns how many faults it reported: 0 or 1. */
static size_t list_entry(const dfile_catalog_line_t *line, int name_width)
{
    dfile_entry_t *entry = dfile_entry_parse(line);
    if (entry == NULL) {
        fflush(stdout);
        tbox_report();
        return 1;
    }
    printf("%-*s  %-9s  %s\n", name_width, entry->name, dfile_format_name(&entry->format),
           entry->path);
    dfile_entry_free(entry);
    return 0;
}

size_t list_catalog(bool names_only)
{
    catalog_t catalog = load_catalog();
    size_t width = 0, faults = 0;
    for (size_t i = 0; i < catalog.count; i++)
        width = tbox_max(width, catalog.lines[i].name.size);
    for (size_t i = 0; i < catalog.count; i++) {
        const dfile_catalog_line_t *line = &catalog.lines[i];
        if (namesake(&catalog, line, false) != line)
            continue;
        if (names_only)
            puts(line->name.data);
        else
            faults += list_entry(line, (int)width);
    }
    free_catalog(&catalog);
    return faults;
}

static size_t report_if_failed(const dfile_catalog_line_t *line, int status)
{
    if (status == 0)
        return 0;
    tbox_prefix_error("%s:%zu: %s", line->file, line->number, line->name.data);
    tbox_report();
    return 1;
}

static int check_name(const catalog_t *catalog, const dfile_catalog_line_t *line)
{
    size_t first = namesake(catalog, line, true)->number;
    if (line->name.size == 0)
        return tbox_fail("the name column is empty");
    return first == line->number ? 0 : tbox_fail("line %zu has this name too, and wins", first);
}

static int check_variables(const char *text)
{
    if (text == NULL)
        return 0;
    char *expanded = dfile_expand(text, NULL);
    int status = expanded != NULL ? 0 : -1;
    free(expanded);
    return status;
}

static size_t check_entry(const dfile_catalog_line_t *line)
{
    dfile_entry_t *entry = dfile_entry_parse(line);
    if (entry == NULL) {
        tbox_report();
        return 1;
    }
    size_t faults = report_if_failed(line, check_variables(entry->path));
    faults += report_if_failed(line, check_variables(entry->member));
    faults += report_if_failed(line, check_variables(entry->archive));
    if (entry->encoding != NULL)
        faults += report_if_failed(line, dfile_encoding_check(entry->encoding));
    dfile_entry_free(entry);
    return faults;
}

size_t check_catalog(void)
{
    catalog_t catalog = load_catalog();
    size_t faults = 0;
    for (size_t i = 0; i < catalog.count; i++) {
        faults += report_if_failed(&catalog.lines[i], check_name(&catalog, &catalog.lines[i]));
        faults += check_entry(&catalog.lines[i]);
    }
    free_catalog(&catalog);
    return faults;
}
