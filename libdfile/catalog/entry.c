/* Reading one entry: a catalog line's columns and options, or a path with options after it. */
#include "entry.h"

#include <unistd.h>

#include "../layout/load.h"
#include "../layout/schema.h"
#include "../value/sample.h"
#include "options.h"
#include "search.h"
#include "tbox/decimal.h"
#include "tbox/text.h"

static int unless_zero(char character)
{
    return character != '\0' ? (unsigned char)character : DFILE_UNSET;
}

static int or_else(int character, int otherwise)
{
    return character != DFILE_UNSET ? character : otherwise;
}

static int settle_packed(const dfile_draft_t *draft)
{
    const dfile_entry_t *entry = draft->entry;
    if (draft->record_separator != DFILE_UNSET || draft->escape != DFILE_UNSET)
        return tbox_fail("the field separator is missing; give one, or leave all three "
                         "separator columns empty for the packed format");
    if (entry->skip > 0 || entry->encoding != NULL)
        return tbox_fail("the packed format has no lines to skip and no encoding to convert");
    if (entry->layout_path == NULL)
        return tbox_fail("the packed format needs a layout file");
    return dfile_settle_dialect(draft->entry);
}

/* For a format that is not ours to vary: a catalog line may give its newline, and no more. */
static int settle_standard(const dfile_draft_t *draft)
{
    dfile_entry_t *entry = draft->entry;
    const dfile_codec_t *codec = draft->codec;
    const bool is_text = !codec->is_columnar;
    if (draft->field_separator != DFILE_UNSET || draft->separated_as != NULL ||
        or_else(draft->record_separator, '\n') != '\n' || draft->escape != DFILE_UNSET)
        return tbox_fail("the format %s takes no separator, terminator or escape", codec->name);
    if (entry->skip > 0 && codec->syntax != DFILE_JSON_LINES)
        return tbox_fail("the format %s has no title lines to skip", codec->name);
    /* With no layout, JSON's first records show which keys hold strings, and those may have it. */
    if (tbox_decimal_mark(entry->point) != '.' && codec->keeps_types &&
        (!is_text || entry->layout_path != NULL))
        return tbox_fail("the format %s has no decimal-comma%s", codec->name,
                         is_text ? " with a layout" : "");
    if (entry->encoding != NULL && !is_text)
        return tbox_fail("the format %s has no encoding to convert", codec->name);
    entry->raw |= !is_text;
    entry->format = (dfile_format_t){codec->syntax, .record_separator = codec->record_separator,
                                     .tolerant = !entry->raw, .dialect = entry->format.dialect};
    return dfile_settle_dialect(entry);
}

/* A sheet is read as CSV that a spreadsheet has saved. */
static int settle_sheet(const dfile_draft_t *draft)
{
    dfile_entry_t *entry = draft->entry;
    dfile_dialect_t dialect = entry->format.dialect;
    if (draft->field_separator != DFILE_UNSET || draft->separated_as != NULL ||
        or_else(draft->record_separator, '\n') != '\n' || draft->escape != DFILE_UNSET)
        return tbox_fail("the format xlsx takes no separator, terminator or escape");
    if (entry->encoding != NULL || entry->raw || dialect.crlf || dialect.excel)
        return tbox_fail("the options encoding=, raw, crlf and excel are for text, and the format "
                         "is xlsx");
    dialect.is_sheet = true;
    dialect.saved = entry->header;
    entry->format = (dfile_format_t){DFILE_CSV, ',', '\n', '"', true, .dialect = dialect};
    return dfile_settle_dialect(entry);
}

/* The layout completes the format, when it is loaded. */
static int settle_fixed(const dfile_draft_t *draft)
{
    dfile_entry_t *entry = draft->entry;
    const int record = or_else(draft->record_separator, '\n');
    if (entry->layout_path == NULL)
        return tbox_fail("the fixed format needs a layout file; give the option layout=FILE");
    entry->format = (dfile_format_t){DFILE_FIXED, .record_separator = (char)record,
                                     .tolerant = record == '\n' && !entry->raw,
                                     .dialect = entry->format.dialect};
    return dfile_settle_dialect(entry);
}

/* COPY would take these, after a backslash, for something else. */
static int check_pgcopy(int field, int record, int escape)
{
    if (record != '\n' || escape != '\\' || field == '.' || field == 'N' || field == '\r' ||
        (field >= '0' && field <= '9') || (field >= 'a' && field <= 'z'))
        return tbox_fail("pgcopy has newlines and backslashes, and its separator may not be a "
                         "letter, a digit or a point");
    return 0;
}

static void settle_header(dfile_entry_t *entry, const dfile_codec_t *codec, bool is_path)
{
    entry->stated.header = entry->header;
    if (codec == NULL || codec->header == DFILE_HEADER_USUAL) {
        entry->header |= (is_path || codec == &dfile_codecs[DFILE_XLSX]) && !entry->no_header;
    } else {
        entry->header &= codec->header != DFILE_HEADER_INNATE;
        entry->no_header |= !entry->header;
    }
}

static int settle_format(const dfile_draft_t *draft)
{
    dfile_entry_t *entry = draft->entry;
    int field = draft->field_separator, escape = draft->escape;
    int record = or_else(draft->record_separator, '\n');
    dfile_syntax_t syntax = escape != DFILE_UNSET ? DFILE_ESCAPED : DFILE_PLAIN;
    const dfile_codec_t *codec = draft->codec;
    if (codec == &dfile_codecs[DFILE_CSV] && escape != DFILE_UNSET) {
        if (escape != '"')
            entry->format.dialect.escape = (char)escape;
        escape = DFILE_UNSET; /* the format's own is the quote */
    }
    if (entry->root != NULL && codec != &dfile_codecs[DFILE_JSON])
        return tbox_fail("the option root= is for the format json");
    if (entry->list && entry->command)
        return tbox_fail("a path cannot be both a list and a command");
    if (codec == &dfile_codecs[DFILE_XLSX])
        return settle_sheet(draft);
    if (entry->sheet != NULL)
        return tbox_fail("the option sheet= is for a workbook; if this is one, give xlsx too");
    if (codec != NULL && codec->syntax == DFILE_FIXED)
        return settle_fixed(draft);
    if (codec != NULL && codec->record_separator != '\0')
        return settle_standard(draft);
    entry->stated.separator = field != DFILE_UNSET;
    if (draft->separated_as != NULL)
        field = or_else(field, draft->separated_as->field_separator);
    entry->separator_is_open = codec == &dfile_codecs[DFILE_CSV] && field == DFILE_UNSET;
    if (codec != NULL) {
        syntax = codec->syntax;
        field = or_else(field, unless_zero(codec->field_separator));
        escape = or_else(escape, unless_zero(codec->escape));
    } else if (field == DFILE_UNSET) {
        return settle_packed(draft);
    }

    if (field == record || field == escape || record == escape)
        return tbox_fail("the separators and the escape or quote character must all differ");
    if (syntax == DFILE_PGCOPY && check_pgcopy(field, record, escape) < 0)
        return -1;
    bool tolerant = record == '\n' && !entry->raw && field != '\r' && escape != '\r';
    entry->format = (dfile_format_t){syntax,       (char)field,
                                     (char)record, (char)or_else(escape, 0),
                                     tolerant,     .dialect = entry->format.dialect};
    return dfile_settle_dialect(entry);
}

int dfile_entry_reformat(dfile_entry_t *entry, char field, char record, char escape)
{
    const dfile_codec_t *codec = dfile_codec_of(&entry->format);
    if (codec->syntax == DFILE_FIXED)
        return tbox_fail("the format is fixed, so its rec_attribute cannot be changed");
    if (field != entry->format.field_separator)
        entry->format.dialect.separator = (dfile_marker_t){0};
    entry->format = (dfile_format_t){.dialect = entry->format.dialect};
    return settle_format(&(dfile_draft_t){entry, unless_zero(field), unless_zero(record),
                                          unless_zero(escape),
                                          .codec = codec->is_option ? codec : NULL});
}

/* The first file of that name on the search path, unless the name is absolute. An option after a
 * path names its layout as the path names the data, so that is tried first. */
static int locate_layout(dfile_entry_t *entry, const char *name)
{
    if (name[0] == '/' || (entry->origin == NULL && access(name, F_OK) == 0))
        return dfile_entry_keep(entry, &entry->layout_path, tbox_slice_of(name));
    tbox_strings_t found = {0};
    int status = dfile_search(name, &found);
    if (status == 0 && found.count == 0)
        status = tbox_fail("the layout file %s is in no directory of CFGPATH (%s)", name,
                           dfile_search_path());
    if (status == 0)
        status = dfile_entry_keep(entry, &entry->layout_path, tbox_slice_of(found.items[0]));
    tbox_strings_free(&found);
    return status;
}

static int load_layout(dfile_entry_t *entry)
{
    if (entry->layout_path == NULL)
        return entry->header || entry->no_header
                   ? 0
                   : tbox_fail("the layout column is empty; name a layout file, or "
                               "give the header option");
    char *name = dfile_expand(entry->layout_path, NULL);
    int status = name != NULL ? locate_layout(entry, name) : -1;
    free(name);
    return status < 0 ? -1 : dfile_entry_load_layout(entry);
}

static int read_options(dfile_draft_t *draft, tbox_slice_t text)
{
    if (dfile_read_options(draft, text) < 0)
        return -1;
    return dfile_implies_fixed(draft->entry) ? dfile_choose_codec(draft, &dfile_codecs[DFILE_FIXED])
                                             : 0;
}

enum { NAME, FIELD_SEPARATOR, RECORD_SEPARATOR, ESCAPE, LAYOUT, PATH, COLUMN_COUNT };

/* Leaves the options, if any, in *line. In a separator column only "\:" as the whole of it is a
 * colon; in a file name, any "\:" is. */
static int split_columns(tbox_slice_t *line, tbox_slice_t columns[COLUMN_COUNT])
{
    for (int column = NAME; column < COLUMN_COUNT; column++) {
        size_t size = dfile_span_until(*line, 0, ":");
        if (column > NAME && column < LAYOUT && tbox_slice_starts(*line, "\\::"))
            size = 2;
        while (column >= LAYOUT && size > 0 && size < line->size && line->data[size - 1] == '\\')
            size = dfile_span_until(*line, size + 1, ":");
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

static int read_line(dfile_draft_t *draft, const dfile_catalog_line_t *line, const char *options)
{
    dfile_entry_t *entry = draft->entry;
    tbox_slice_t rest = line->text, columns[COLUMN_COUNT];
    char *origin = tbox_format("%s:%zu", line->file, line->number);
    int status =
        origin != NULL ? dfile_entry_keep(entry, &entry->origin, tbox_slice_of(origin)) : -1;
    free(origin);
    if (status < 0 || dfile_entry_keep(entry, &entry->name, line->name) < 0 ||
        split_columns(&rest, columns) < 0 ||
        dfile_read_character(columns[FIELD_SEPARATOR], "field separator", &draft->field_separator) <
            0 ||
        dfile_read_character(columns[RECORD_SEPARATOR], "record separator",
                             &draft->record_separator) < 0 ||
        dfile_read_character(columns[ESCAPE], "escape character", &draft->escape) < 0 ||
        keep_file_name(entry, &entry->layout_path, columns[LAYOUT]) < 0 ||
        keep_file_name(entry, &entry->path, columns[PATH]) < 0 || read_options(draft, rest) < 0 ||
        read_options(draft, tbox_slice_of(options)) < 0)
        return -1;
    if (entry->path == NULL)
        return tbox_fail("the path column is empty");
    settle_header(entry, draft->codec, false);
    return settle_format(draft) < 0 ? -1 : load_layout(entry);
}

static dfile_draft_t new_draft(void)
{
    dfile_entry_t *entry = tbox_new(1, sizeof *entry);
    if (entry != NULL)
        entry->point = '.';
    return (dfile_draft_t){entry, DFILE_UNSET, DFILE_UNSET, DFILE_UNSET, NULL, NULL};
}

dfile_entry_t *dfile_entry_parse(const dfile_catalog_line_t *line)
{
    return dfile_entry_parse_with(line, "");
}

dfile_entry_t *dfile_entry_parse_with(const dfile_catalog_line_t *line, const char *options)
{
    dfile_draft_t draft = new_draft();
    if (draft.entry != NULL && read_line(&draft, line, options) == 0)
        return draft.entry;
    tbox_prefix_error("%s:%zu: %.*s", line->file, line->number, (int)line->name.size,
                      line->name.data);
    dfile_entry_free(draft.entry);
    return NULL;
}

/* The format that a file's name implies, or NULL. */
static const dfile_codec_t *implied_codec(tbox_slice_t path)
{
    bool is_stream = tbox_slice_equal(path, tbox_slice_of("-"));
    return is_stream ? &dfile_codecs[DFILE_CSV] : dfile_codec_for_path(path);
}

/* A colon may be part of a file's name. It starts the options only after a suffix that we know, or
 * before an option that we do. */
static tbox_slice_t path_in(const char *name)
{
    for (const char *colon = name; (colon = strchr(colon, ':')) != NULL; colon++) {
        tbox_slice_t path = {name, (size_t)(colon - name)};
        tbox_slice_t word = {colon + 1, strcspn(colon + 1, "=,")};
        if (implied_codec(path) != NULL || dfile_is_option(word))
            return path;
    }
    return tbox_slice_of(name);
}

static bool looks_like_path(tbox_slice_t name)
{
    return implied_codec(name) != NULL || memchr(name.data, '/', name.size) != NULL;
}

bool dfile_names_path(const char *name)
{
    const tbox_slice_t path = path_in(name);
    return name[path.size] != '\0' || looks_like_path(path);
}

tbox_slice_t dfile_catalog_name(const char *name)
{
    const tbox_slice_t bare = path_in(name);
    return looks_like_path(bare) ? tbox_slice_of(name) : bare;
}

static int read_path(dfile_draft_t *draft, const char *name)
{
    dfile_entry_t *entry = draft->entry;
    tbox_slice_t path = path_in(name);
    const char *options = name + path.size + (name[path.size] == ':');
    if (dfile_entry_keep(entry, &entry->path, path) < 0 ||
        read_options(draft, tbox_slice_of(options)) < 0)
        return -1;
    entry->name = entry->path;
    const dfile_codec_t *implied =
        implied_codec(entry->member ? tbox_slice_of(entry->member) : path);
    if (implied == NULL)
        implied = &dfile_codecs[DFILE_CSV];
    const bool is_separated = draft->codec == NULL || draft->codec->record_separator == '\0';
    if (draft->separated_as == NULL && implied->syntax == DFILE_PLAIN && is_separated)
        draft->separated_as = implied;
    else if (draft->separated_as == NULL && draft->codec == NULL)
        draft->codec = implied;
    settle_header(entry, draft->codec, true);
    if (settle_format(draft) < 0 || load_layout(entry) < 0)
        return -1;
    if (entry->schema != NULL && entry->schema->header.layout != NULL && !entry->stated.header)
        entry->header = false; /* the layout's header stands in the place of the names */
    entry->format.dialect.saved = entry->header && entry->format.tolerant;
    return 0;
}

dfile_entry_t *dfile_entry_for_path(const char *name)
{
    dfile_draft_t draft = new_draft();
    if (draft.entry != NULL && read_path(&draft, name) == 0)
        return draft.entry;
    tbox_prefix_error("%s", name);
    dfile_entry_free(draft.entry);
    return NULL;
}

char *dfile_path_of(const dfile_catalog_line_t *line, const char *name)
{
    if (line == NULL)
        return tbox_string(path_in(name));
    tbox_slice_t rest = line->text, columns[COLUMN_COUNT];
    return split_columns(&rest, columns) == 0 ? tbox_string(tbox_slice_trim(columns[PATH])) : NULL;
}

void dfile_entry_clear(dfile_entry_t *entry)
{
    dfile_layout_free(entry->layout);
    dfile_schema_release(entry->schema);
    dfile_sample_free(entry->sample);
    tbox_arena_free(&entry->arena);
}

void dfile_entry_free(dfile_entry_t *entry)
{
    if (entry != NULL)
        dfile_entry_clear(entry);
    free(entry);
}

bool dfile_entry_has_controls(const dfile_entry_t *entry)
{
    return dfile_schema_has_controls(entry->schema);
}
