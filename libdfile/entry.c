/* Reading one entry: a catalog line's columns and options, or a path with options after it. */
#include "entry.h"

#include <limits.h>

#include "dfile/compression.h"
#include "tbox/text.h"

enum { UNSET = -1 };

typedef enum {
    OPTION_HEADER,
    OPTION_CSV,
    OPTION_UNLOAD,
    OPTION_DECIMAL_COMMA,
    OPTION_RAW,
    OPTION_LIST,
    OPTION_COMMAND,
    OPTION_SEP, /* this one and those after it take a value */
    OPTION_SKIP,
    OPTION_ENCODING,
    OPTION_MEMBER,
    OPTION_ARCHIVE,
    OPTION_COUNT,
} option_t;

static const char *const option_names[OPTION_COUNT] = {
    "header",  "csv", "unload", "decimal-comma", "raw",    "list",
    "command", "sep", "skip",   "encoding",      "member", "archive",
};

/* An entry in the making. Its format is settled once all columns and options are read. */
typedef struct {
    dfile_entry_t *entry;
    int field_separator, record_separator, escape;
    bool csv, unload;
} draft_t;

static int keep(dfile_entry_t *entry, const char **place, tbox_slice_t text)
{
    return (*place = tbox_arena_string(&entry->arena, text)) != NULL ? 0 : -1;
}

static int read_character(tbox_slice_t text, const char *role, int *character)
{
    uint64_t value;
    if (text.size == 0)
        *character = UNSET;
    else if (tbox_parse_count(text, 0, UCHAR_MAX, &value) == 0)
        *character = (int)value;
    else if (text.size == 1)
        *character = (unsigned char)text.data[0];
    else if (tbox_slice_equal(text, tbox_slice_of("\\:")))
        *character = ':';
    else
        return tbox_fail("the %s %s is neither one character nor a byte value; TAB is 9 and "
                         "newline is 10",
                         role, tbox_show(text).text);
    return 0;
}

static size_t span_until(tbox_slice_t text, size_t from, const char *stops)
{
    while (from < text.size && strchr(stops, text.data[from]) == NULL)
        from++;
    return from;
}

static option_t find_option(tbox_slice_t name)
{
    option_t option = 0;
    while (option < OPTION_COUNT && !tbox_is_keyword(tbox_slice_trim(name), option_names[option]))
        option++;
    return option;
}

static int apply_option(draft_t *draft, option_t option, tbox_slice_t value)
{
    dfile_entry_t *entry = draft->entry;
    bool *const switches[] = {
        [OPTION_HEADER] = &entry->header, [OPTION_CSV] = &draft->csv,
        [OPTION_UNLOAD] = &draft->unload, [OPTION_RAW] = &entry->raw,
        [OPTION_LIST] = &entry->list,     [OPTION_COMMAND] = &entry->command,
    };
    switch (option) {
    case OPTION_DECIMAL_COMMA:
        entry->point = ',';
        return 0;
    case OPTION_SEP:
        return read_character(value, "separator", &draft->field_separator);
    case OPTION_SKIP:
        return tbox_parse_count(value, 0, UINT16_MAX, &entry->skip) < 0 ? tbox_fail_within("skip")
                                                                        : 0;
    case OPTION_ENCODING:
        return keep(entry, &entry->encoding, value);
    case OPTION_MEMBER:
        return keep(entry, &entry->member, value);
    case OPTION_ARCHIVE:
        return keep(entry, &entry->archive, value);
    default:
        *switches[option] = true;
        return 0;
    }
}

static int read_options(draft_t *draft, tbox_slice_t text)
{
    for (size_t start = 0, end; start < text.size; start = end + 1) {
        end = span_until(text, start, "=,");
        tbox_slice_t name = tbox_slice_trim((tbox_slice_t){text.data + start, end - start});
        bool valued = end < text.size && text.data[end] == '=';
        if (name.size == 0 && !valued)
            continue;
        option_t option = find_option(name);
        if (option == OPTION_COUNT)
            return tbox_fail_unknown("option", name, option_names, OPTION_COUNT);

        tbox_slice_t value = {"", 0};
        if (valued && end + 1 < text.size) {
            /* The separator may itself be a comma or a space. */
            size_t first = end + 1;
            end = span_until(text, first + (option == OPTION_SEP), ",");
            value = (tbox_slice_t){text.data + first, end - first};
            if (value.size > 1)
                value = tbox_slice_trim(value);
        }
        if (option >= OPTION_SEP && value.size == 0)
            return tbox_fail("the option %s needs a value after '='", option_names[option]);
        if (option < OPTION_SEP && valued)
            return tbox_fail("the option %s takes no value", option_names[option]);
        if (apply_option(draft, option, value) < 0)
            return -1;
    }
    return 0;
}

static int or_else(int character, int otherwise)
{
    return character != UNSET ? character : otherwise;
}

static int settle_packed(const draft_t *draft)
{
    const dfile_entry_t *entry = draft->entry;
    if (draft->record_separator != UNSET || draft->escape != UNSET)
        return tbox_fail("the field separator is missing; give one, or leave all three "
                         "separator columns empty for the packed format");
    if (entry->skip > 0 || entry->encoding != NULL)
        return tbox_fail("the packed format has no lines to skip and no encoding to convert");
    if (entry->layout_path == NULL)
        return tbox_fail("the packed format needs a layout file");
    return 0;
}

static int settle_format(const draft_t *draft)
{
    dfile_entry_t *entry = draft->entry;
    int field = draft->field_separator, escape = draft->escape;
    int record = or_else(draft->record_separator, '\n');
    dfile_syntax_t syntax = escape != UNSET ? DFILE_ESCAPED : DFILE_PLAIN;
    if (draft->csv && (draft->unload || escape != UNSET))
        return tbox_fail("csv has quotes, so it takes neither unload nor an escape character");
    if (entry->list && entry->command)
        return tbox_fail("a path cannot be both a list and a command");
    if (draft->csv) {
        syntax = DFILE_CSV;
        field = or_else(field, ',');
        escape = '"';
    } else if (draft->unload) {
        syntax = DFILE_UNLOAD;
        field = or_else(field, '|');
        escape = or_else(escape, '\\');
    } else if (field == UNSET) {
        return settle_packed(draft);
    }

    if (field == record || field == escape || record == escape)
        return tbox_fail("the separators and the escape or quote character must all differ");
    bool tolerant = record == '\n' && !entry->raw && field != '\r' && escape != '\r';
    entry->format = (dfile_format_t){syntax,   (char)field, (char)record, (char)or_else(escape, 0),
                                     tolerant, NULL};
    return 0;
}

static int unless_zero(char character)
{
    return character != '\0' ? (unsigned char)character : UNSET;
}

int dfile_entry_reformat(dfile_entry_t *entry, char field, char record, char escape)
{
    const dfile_syntax_t syntax = entry->format.syntax;
    entry->format = (dfile_format_t){0};
    return settle_format(&(draft_t){entry, unless_zero(field), unless_zero(record),
                                    unless_zero(escape), syntax == DFILE_CSV,
                                    syntax == DFILE_UNLOAD});
}

/* The first file of that name on the search path, unless the name is absolute. */
static int locate_layout(dfile_entry_t *entry, const char *name)
{
    if (name[0] == '/')
        return keep(entry, &entry->layout_path, tbox_slice_of(name));
    tbox_strings_t found = {0};
    int status = dfile_search(name, &found);
    if (status == 0 && found.count == 0)
        status = tbox_fail("the layout file %s is in no directory of CFGPATH (%s)", name,
                           dfile_search_path());
    if (status == 0)
        status = keep(entry, &entry->layout_path, tbox_slice_of(found.items[0]));
    tbox_strings_free(&found);
    return status;
}

static int load_layout(dfile_entry_t *entry)
{
    if (entry->layout_path == NULL)
        return entry->header ? 0
                             : tbox_fail("the layout column is empty; name a layout file, or "
                                         "give the header option");
    char *name = dfile_expand(entry->layout_path, NULL);
    int status = name != NULL ? locate_layout(entry, name) : -1;
    free(name);
    if (status < 0 || (entry->layout = dfile_layout_new(entry->name, entry->point)) == NULL)
        return -1;
    return dfile_layout_load(entry->layout, entry->layout_path);
}

enum { NAME, FIELD_SEPARATOR, RECORD_SEPARATOR, ESCAPE, LAYOUT, PATH, COLUMN_COUNT };

/* Leaves the options, if any, in *line. In a separator column only "\:" as the whole of it is a
 * colon; in a file name, any "\:" is. */
static int split_columns(tbox_slice_t *line, tbox_slice_t columns[COLUMN_COUNT])
{
    for (int column = NAME; column < COLUMN_COUNT; column++) {
        size_t size = span_until(*line, 0, ":");
        if (column > NAME && column < LAYOUT && tbox_slice_starts(*line, "\\::"))
            size = 2;
        while (column >= LAYOUT && size > 0 && size < line->size && line->data[size - 1] == '\\')
            size = span_until(*line, size + 1, ":");
        if (size == line->size && column < PATH)
            return tbox_fail("the entry has %d columns, not the 6 of "
                             "NAME:SEPARATOR:TERMINATOR:ESCAPE:LAYOUT:PATH",
                             column + 1);
        columns[column] = (tbox_slice_t){line->data, size};
        *line = tbox_slice_from(*line, tbox_min(size + 1, line->size));
    }
    return 0;
}

static int keep_file_name(dfile_entry_t *entry, const char **place, tbox_slice_t column)
{
    column = tbox_slice_trim(column);
    if (column.size == 0)
        return 0;
    char *name = tbox_arena_string(&entry->arena, column);
    if (name == NULL)
        return -1;
    size_t size = 0;
    for (const char *from = name; *from != '\0'; from++)
        if (from[0] != '\\' || from[1] != ':')
            name[size++] = *from;
    name[size] = '\0';
    *place = name;
    return 0;
}

static int read_line(draft_t *draft, const dfile_catalog_line_t *line)
{
    dfile_entry_t *entry = draft->entry;
    tbox_slice_t rest = line->text, columns[COLUMN_COUNT];
    char *origin = tbox_format("%s:%zu", line->file, line->number);
    int status = origin != NULL ? keep(entry, &entry->origin, tbox_slice_of(origin)) : -1;
    free(origin);
    if (status < 0 || keep(entry, &entry->name, line->name) < 0 ||
        split_columns(&rest, columns) < 0 ||
        read_character(columns[FIELD_SEPARATOR], "field separator", &draft->field_separator) < 0 ||
        read_character(columns[RECORD_SEPARATOR], "record separator", &draft->record_separator) <
            0 ||
        read_character(columns[ESCAPE], "escape character", &draft->escape) < 0 ||
        keep_file_name(entry, &entry->layout_path, columns[LAYOUT]) < 0 ||
        keep_file_name(entry, &entry->path, columns[PATH]) < 0 || read_options(draft, rest) < 0)
        return -1;
    if (entry->path == NULL)
        return tbox_fail("the path column is empty");
    return settle_format(draft) < 0 ? -1 : load_layout(entry);
}

static draft_t new_draft(void)
{
    dfile_entry_t *entry = tbox_new(1, sizeof *entry);
    if (entry != NULL)
        entry->point = '.';
    return (draft_t){entry, UNSET, UNSET, UNSET, false, false};
}

dfile_entry_t *dfile_entry_parse(const dfile_catalog_line_t *line)
{
    draft_t draft = new_draft();
    if (draft.entry != NULL && read_line(&draft, line) == 0)
        return draft.entry;
    tbox_prefix_error("%s:%zu: %.*s", line->file, line->number, (int)line->name.size,
                      line->name.data);
    dfile_entry_free(draft.entry);
    return NULL;
}

/* The separator that a file's name implies, or UNSET. */
static int suffix_separator(tbox_slice_t path)
{
    const dfile_compression_t *compression = dfile_compression_of(path);
    if (compression != NULL)
        path.size -= strlen(compression->suffix);
    if (tbox_ends_ignoring_case(path, ".tsv"))
        return '\t';
    if (tbox_ends_ignoring_case(path, ".psv"))
        return '|';
    bool is_stream = tbox_slice_equal(path, tbox_slice_of("-"));
    return is_stream || tbox_ends_ignoring_case(path, ".csv") ? ',' : UNSET;
}

/* A colon may be part of a file's name. It starts the options only after a suffix that we know, or
 * before an option that we do. */
static tbox_slice_t path_in(const char *name)
{
    for (const char *colon = name; (colon = strchr(colon, ':')) != NULL; colon++) {
        tbox_slice_t path = {name, (size_t)(colon - name)};
        tbox_slice_t word = {colon + 1, strcspn(colon + 1, "=,")};
        if (suffix_separator(path) != UNSET || find_option(word) != OPTION_COUNT)
            return path;
    }
    return tbox_slice_of(name);
}

bool dfile_names_path(const char *name)
{
    tbox_slice_t path = path_in(name);
    return suffix_separator(path) != UNSET || memchr(path.data, '/', path.size) != NULL;
}

static int read_path(draft_t *draft, const char *name)
{
    dfile_entry_t *entry = draft->entry;
    tbox_slice_t path = path_in(name);
    const char *options = name + path.size + (name[path.size] == ':');
    if (keep(entry, &entry->path, path) < 0 || read_options(draft, tbox_slice_of(options)) < 0)
        return -1;
    entry->name = entry->path;
    entry->header = true;
    int implied = suffix_separator(entry->member ? tbox_slice_of(entry->member) : path);
    if (implied == '\t' || implied == '|')
        draft->field_separator = or_else(draft->field_separator, implied);
    else if (!draft->unload)
        draft->csv = true;
    return settle_format(draft);
}

dfile_entry_t *dfile_entry_for_path(const char *name)
{
    draft_t draft = new_draft();
    if (draft.entry != NULL && read_path(&draft, name) == 0)
        return draft.entry;
    tbox_prefix_error("%s", name);
    dfile_entry_free(draft.entry);
    return NULL;
}

void dfile_entry_free(dfile_entry_t *entry)
{
    if (entry == NULL)
        return;
    dfile_layout_free(entry->layout);
    tbox_arena_free(&entry->arena);
    free(entry);
}
