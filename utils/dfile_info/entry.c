/* Showing one dfile. */
#include <errno.h>
#include <inttypes.h>

#include "dfile/fixed.h"
#include "dfile/reader.h"
#include "info.h"
#include "tbox/decimal.h"
#include "tbox/zone.h"

static void print_row(const char *label, const char *text)
{
    if (text != NULL)
        printf("%-8s  %s\n", label, text);
}

static void print_list(const char *label, const char *const items[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        print_row(i == 0 ? label : "", items[i]);
}

static void print_character(const char *role, char character)
{
    if ((unsigned char)character > '~')
        printf(", %s byte %d", role, (unsigned char)character);
    else
        printf(", %s %s", role, tbox_show((tbox_slice_t){&character, 1}).text);
}

static bool has_separators(dfile_syntax_t syntax)
{
    return syntax == DFILE_PLAIN || syntax == DFILE_ESCAPED || syntax == DFILE_CSV ||
           syntax == DFILE_UNLOAD || syntax == DFILE_PGCOPY;
}

static void print_options(const dfile_entry_t *entry)
{
    printf("%s", entry->point & TBOX_ACCOUNTING ? ", accounting" : "");
    if (entry->dates != DFILE_DATES_UNSTATED)
        printf(", dates=%s", entry->dates == DFILE_DMY   ? "dmy"
                             : entry->dates == DFILE_MDY ? "mdy"
                                                         : "excel");
    if (entry->zone != NULL)
        printf(", zone=%s", tbox_zone_name(entry->zone));
    printf("%s%s", entry->fill_empty ? ", fill-empty" : "",
           entry->allow_empty ? ", allow-empty" : "");
    tbox_strings_t options = {0};
    tool_check(dfile_dialect_options(&entry->format.dialect, &options));
    for (size_t i = 0; i < options.count; i++)
        printf(", %s", options.items[i]);
    tbox_strings_free(&options);
    printf("%s%s\n", entry->part != NULL ? ", part=" : "", entry->part != NULL ? entry->part : "");
}

static void print_record(const dfile_fixed_t *fixed)
{
    const bool has_lines = fixed->line_end[0] != '\0';
    if (has_lines || fixed->has_descriptors)
        printf(", record=%s, %zu bytes",
               has_lines                   ? "line"
               : fixed->framing.has_blocks ? "bdw"
                                           : "rdw",
               fixed->extent);
    else
        printf(", record=%zu", fixed->length);
}

static void print_format(const dfile_entry_t *entry)
{
    const dfile_format_t *format = &entry->format;
    printf("%-8s  %s", "format", dfile_format_name(format));
    if (entry->sheet != NULL)
        printf(", sheet=%s", entry->sheet);
    if (has_separators(format->syntax) && !format->dialect.is_sheet) {
        print_character("separator", format->field_separator);
        print_character("terminator", format->record_separator);
    }
    if (format->syntax == DFILE_ESCAPED || format->syntax == DFILE_UNLOAD)
        print_character("escape", format->escape);
    if (format->fixed != NULL)
        print_record(format->fixed);
    if (entry->skip > 0)
        printf(", skip=%" PRIu64, entry->skip);
    printf("%s%s%s", entry->header ? ", header" : "",
           entry->raw && format->syntax != DFILE_PARQUET ? ", raw" : "",
           tbox_decimal_mark(entry->point) == ',' ? ", decimal-comma" : "");
    print_options(entry);
    print_row("encoding", format->fixed != NULL ? format->fixed->encoding : entry->encoding);
}

/* A tag with no value matches any file. A command could make anything of a '*', so it gets none. */
static dfile_tags_t widen(dfile_tags_t tags, const dfile_entry_t *entry)
{
    for (size_t letter = 0; letter < TBOX_COUNT(tags.of) && !entry->command; letter++)
        if (tags.of[letter] == NULL)
            tags.of[letter] = "*";
    return tags;
}

static void print_none(const char *label, const char *reason)
{
    printf("%-8s  (%s)\n", label, reason);
}

/* Missing files are no failure, as the dfile may be an output. Want of memory is one. */
static void print_obstacle(const char *label)
{
    if (errno == ENOMEM)
        tool_die();
    print_none(label, tbox_error());
}

static void describe(dfile_entry_t *entry, const dfile_tags_t *tags)
{
    print_row("name", entry->name);
    print_row("entry", entry->origin != NULL ? entry->origin : "(none: the name is a path)");
    print_format(entry);
    print_row("layout", entry->layout_path != NULL ? entry->layout_path
                        : entry->header            ? "(the header)"
                                                   : "(the data)");
    if (dfile_entry_peek(entry, tags) < 0)
        print_obstacle("fields");
    else if (entry->layout == NULL)
        print_none("fields", "known only once it is read");
    else
        print_list("fields", entry->layout->names, entry->layout->count);

    print_row(entry->command ? "command" : entry->list ? "list" : "path", entry->path);
    print_row("member", entry->member);
    print_row("archive", entry->archive);
    tbox_strings_t paths = {0};
    if (dfile_entry_inputs(entry, tags, &paths) < 0)
        print_obstacle("files");
    else
        print_list("files", (const char *const *)paths.items, paths.count);
    tbox_strings_free(&paths);
}

static void list_fields(dfile_entry_t *entry, const dfile_tags_t *tags)
{
    tool_check(dfile_entry_peek(entry, tags));
    if (entry->layout == NULL)
        tool_fail("%s: its header cannot be read without using up a stream or running a command; "
                  "use dcat -h -n 0",
                  entry->name);
    for (size_t field = 0; field < entry->layout->count; field++)
        puts(entry->layout->names[field]);
}

void show_entry(const char *name, const dfile_tags_t *tags, bool fields_only)
{
    dfile_entry_t *entry = tool_need(dfile_entry_find(name));
    const dfile_tags_t widened = widen(*tags, entry);
    if (fields_only)
        list_fields(entry, &widened);
    else
        describe(entry, &widened);
    dfile_entry_free(entry);
}
