/* Choosing a workbook's sheet, finding the columns of its table, and being the source of its lines.
 */
#include "read.h"

#include <unistd.h>

#include "lines.h"
#include "sheet.h"
#include "tbox/text.h"

/* A sheet does state its extent, but that counts cells that are only formatted, or is wrong. */
enum { SURVEYED_ROWS = 1000, MOST_NAMED_SHEETS = 8 };

typedef struct {
    dfile_source_t source;
    dfile_source_t *below;
    int copy; /* of a workbook that is no regular file; or -1 */
    dfile_contents_t contents;
    dfile_shared_strings_t *strings;
    dfile_cells_t cells;
    dfile_lines_t lines;
    size_t given; /* of the lines' text */
    bool has_ended;
} workbook_t;

/* The columns that a sheet's first rows fill. Blank rows are not counted. */
typedef struct {
    uint32_t rows_left, row, first, end;
} survey_t;

static int note_cell(void *context, const dfile_sheet_cell_t *cell)
{
    survey_t *survey = context;
    if (cell->kind == DFILE_EMPTY_STRING_CELL)
        return 0;
    survey->rows_left -= survey->rows_left > 0 && survey->end > 0 && cell->row != survey->row;
    survey->row = cell->row;
    if (survey->rows_left > 0) {
        survey->first = (uint32_t)tbox_min(survey->first, cell->column);
        survey->end = (uint32_t)tbox_max(survey->end, cell->column + 1);
    }
    return 0;
}

static int survey_sheet(const workbook_t *self, const dfile_listed_sheet_t *sheet, uint32_t rows,
                        survey_t *survey)
{
    *survey = (survey_t){rows, .first = DFILE_SHEET_COLUMNS};
    if (sheet->part == NULL)
        return 0;
    dfile_cells_t cells = {&self->contents, self->strings, '.', note_cell, .context = survey};
    int status = dfile_cells_open(&cells, sheet->part) < 0 ? -1 : 1;
    while (status > 0 && survey->rows_left > 0)
        status = dfile_cells_advance(&cells);
    dfile_cells_close(&cells);
    return status < 0 ? tbox_fail_within("sheet %s", tbox_show(tbox_slice_of(sheet->name)).text)
                      : 0;
}

static int list_filled(const workbook_t *self, tbox_strings_t *names,
                       const dfile_listed_sheet_t **last)
{
    for (size_t i = 0; i < self->contents.sheet_count; i++) {
        const dfile_listed_sheet_t *sheet = &self->contents.sheets[i];
        survey_t survey;
        if (survey_sheet(self, sheet, 1, &survey) < 0)
            return -1;
        if (survey.end > 0 && tbox_strings_add(names, tbox_slice_of((*last = sheet)->name)) < 0)
            return -1;
    }
    return 0;
}

static int refuse_several(const tbox_strings_t *names)
{
    tbox_set_error("%zu sheets have data:", names->count);
    for (size_t i = 0; i < tbox_min(names->count, MOST_NAMED_SHEETS); i++)
        tbox_set_error("%s%s %s", tbox_error(), i > 0 ? "," : "",
                       tbox_show(tbox_slice_of(names->items[i])).text);
    return tbox_fail("%s%s; choose one with the option sheet=NAME", tbox_error(),
                     names->count > MOST_NAMED_SHEETS ? " and more" : "");
}

static const dfile_listed_sheet_t *find_only_sheet(const workbook_t *self)
{
    const dfile_listed_sheet_t *sheet = &self->contents.sheets[0];
    tbox_strings_t names = {0};
    if (self->contents.sheet_count > 1 &&
        (list_filled(self, &names, &sheet) < 0 || (names.count > 1 && refuse_several(&names) < 0)))
        sheet = NULL;
    tbox_strings_free(&names);
    return sheet;
}

/* An option can hold no comma, and no space at its ends, so those may be left out of a name. */
static bool is_spelled_as(const char *name, const char *option)
{
    tbox_slice_t rest = tbox_slice_trim(tbox_slice_of(name));
    for (; rest.size > 0; rest = tbox_slice_from(rest, 1))
        if (rest.data[0] != ',' && tbox_lower(rest.data[0]) != tbox_lower(*option++))
            return false;
    return *option == '\0';
}

static const dfile_listed_sheet_t *find_sheet(const dfile_contents_t *contents, const char *name)
{
    const dfile_listed_sheet_t *const end = contents->sheets + contents->sheet_count, *sheet;
    for (sheet = contents->sheets; sheet < end; sheet++)
        if (tbox_equal_ignoring_case(tbox_slice_of(sheet->name), tbox_slice_of(name)))
            return sheet;
    for (sheet = contents->sheets; sheet < end; sheet++)
        if (is_spelled_as(sheet->name, name))
            return sheet;

    const char **names = tbox_new(contents->sheet_count, sizeof *names);
    if (names == NULL)
        return NULL;
    for (size_t i = 0; i < contents->sheet_count; i++)
        names[i] = contents->sheets[i].name;
    tbox_fail_unknown("sheet", tbox_slice_of(name), names, contents->sheet_count);
    free(names);
    return NULL;
}

static int make_lines(workbook_t *self)
{
    self->given = self->lines.text.size = 0;
    while (self->lines.text.size == 0 && !self->has_ended) {
        const int more = dfile_cells_advance(&self->cells);
        self->has_ended = more == 0;
        if (more < 0 || (self->has_ended && (dfile_shared_strings_finish(self->strings) < 0 ||
                                             dfile_lines_finish(&self->lines) < 0)))
            return -1;
    }
    return 0;
}

static ssize_t read_lines(dfile_source_t *source, char *bytes, size_t room)
{
    workbook_t *self = (workbook_t *)source;
    if (self->given == self->lines.text.size && make_lines(self) < 0)
        return -1;
    const tbox_slice_t rest = tbox_slice_from(tbox_buffer_slice(&self->lines.text), self->given);
    const size_t size = tbox_min(rest.size, room);
    memcpy(bytes, rest.data, size);
    self->given += size;
    return (ssize_t)size;
}

static void close_workbook(dfile_source_t *source)
{
    workbook_t *self = (workbook_t *)source;
    dfile_lines_free(&self->lines);
    dfile_cells_close(&self->cells);
    dfile_shared_strings_free(self->strings);
    dfile_contents_free(&self->contents);
    if (self->copy >= 0)
        close(self->copy);
    self->below->close(self->below);
    free(self);
}

static int read_contents(workbook_t *self, dfile_package_t package)
{
    if (dfile_require_workbooks(false) < 0 || dfile_contents_read(&self->contents, package) < 0)
        return -1;
    return (self->strings = dfile_shared_strings_new(&self->contents)) != NULL ? 0 : -1;
}

int dfile_list_filled_sheets(dfile_package_t package, tbox_strings_t *names)
{
    workbook_t self = {0};
    const dfile_listed_sheet_t *last;
    const int status = read_contents(&self, package) < 0 ? -1 : list_filled(&self, names, &last);
    dfile_shared_strings_free(self.strings);
    dfile_contents_free(&self.contents);
    return status;
}

static int name_member(dfile_member_t *member, const char *sheet)
{
    char *name = tbox_format("%s(%s)", member->name, sheet);
    if (name == NULL)
        return -1;
    for (char *at = name + strlen(member->name); *at != '\0'; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    free(member->name);
    member->name = name;
    return 0;
}

/* With no header, fields go by their places, so the table starts in column A. */
static int open_sheet(workbook_t *self, dfile_member_t *member, const dfile_entry_t *entry)
{
    const dfile_listed_sheet_t *sheet =
        entry->sheet != NULL ? find_sheet(&self->contents, entry->sheet) : find_only_sheet(self);
    survey_t survey;
    if (sheet == NULL || survey_sheet(self, sheet, SURVEYED_ROWS, &survey) < 0 ||
        name_member(member, sheet->name) < 0)
        return -1;
    self->has_ended = survey.end == 0;
    if (self->has_ended)
        return 0;
    if (!entry->header && entry->layout != NULL)
        survey.end = (uint32_t)tbox_max(survey.end, entry->layout->count);
    member->first_column = entry->header ? survey.first : 0;
    const char point = tbox_decimal_mark(entry->point);
    self->lines = (dfile_lines_t){member->first_column, survey.end, point,
                                  .trims = entry->format.dialect.trim};
    self->cells = (dfile_cells_t){&self->contents, self->strings, point, dfile_lines_add,
                                  .context = &self->lines};
    return dfile_cells_open(&self->cells, sheet->part);
}

int dfile_sheet_open(dfile_member_t *member, const dfile_entry_t *entry)
{
    workbook_t *self = tbox_new(1, sizeof *self);
    if (self == NULL)
        return -1;
    *self = (workbook_t){{read_lines, close_workbook, .fd = -1}, member->source, .copy = -1};
    member->source = &self->source;

    /* A zip archive is read from its end. */
    dfile_package_t package = {self->below->fd, self->below->file_size};
    if (package.size == 0 &&
        (package.fd = self->copy = dfile_source_save(self->below, &package.size)) < 0)
        return -1;
    return read_contents(self, package) < 0 ? -1 : open_sheet(self, member, entry);
}
