/*     <sheetData><row r="7"><c r="B7" s="2" t="n"><f>B6*2</f><v>25</v></c>...
 *
 * A row or a cell with no `r` follows the one before. `s` is the style, and `t` the type. */
#include "cells.h"

#include <inttypes.h>

#include "sheet.h"

dfile_cell_name_t dfile_cell_name(uint32_t row, uint32_t column)
{
    char letters[4] = "", *first = letters + sizeof letters - 1;
    for (uint32_t rest = column + 1; rest > 0 && first > letters; rest = (rest - 1) / 26)
        *--first = (char)('A' + (rest - 1) % 26);
    dfile_cell_name_t name;
    snprintf(name.text, sizeof name.text, "%s%" PRIu32, first, row + 1);
    return name;
}

static int refuse(const char *what, const char *text)
{
    return tbox_fail("the workbook is damaged: %s is not %s", tbox_show(tbox_slice_of(text)).text,
                     what);
}

static int start_row(dfile_cells_t *self, const char **attributes)
{
    uint32_t number = self->rows + 1;
    const char *given = dfile_xml_attribute(attributes, "r");
    if (*given != '\0' && (!dfile_xml_count(given, &number) || number <= self->rows))
        return refuse("the number of a later row", given);
    if (number > DFILE_SHEET_ROWS)
        return tbox_fail("there are more rows than the limit of %d", DFILE_SHEET_ROWS);
    self->rows = number;
    self->columns = 0;
    self->in_row = true;
    return 0;
}

/* Returns the column, counted from 1; or 0 if this names no cell of the row. */
static uint32_t column_of(const char *name, uint32_t row)
{
    uint32_t column = 0, own_row;
    for (; *name >= 'A' && *name <= 'Z' && column <= DFILE_SHEET_COLUMNS; name++)
        column = 26 * column + (uint32_t)(*name - 'A' + 1);
    return dfile_xml_count(name, &own_row) && own_row == row ? column : 0;
}

static int take_type(dfile_cells_t *self, const char *type)
{
    if (strcmp(type, "str") == 0)
        self->type = 'f';
    else if (*type != '\0' &&
             (type[1] == '\0' ? strchr("nsbed", *type) != NULL : strcmp(type, "inlineStr") == 0))
        self->type = *type;
    else
        return refuse("a cell's type", type);
    return 0;
}

static int start_cell(dfile_cells_t *self, const char **attributes)
{
    const dfile_contents_t *contents = self->contents;
    uint32_t column = self->columns + 1, style = 0;
    self->type = 'n';
    for (; *attributes != NULL; attributes += 2) {
        const char *value = attributes[1];
        const int name = attributes[0][1] == '\0' ? attributes[0][0] : '\0';
        if (name == 'r' && (column = column_of(value, self->rows)) <= self->columns)
            return refuse("the name of a later cell in the row", value);
        if (name == 's' &&
            (!dfile_xml_count(value, &style) || style >= tbox_max(contents->style_count, 1)))
            return refuse("one of its styles", value);
        if (name == 't' && take_type(self, value) < 0)
            return -1;
    }
    if (column > DFILE_SHEET_COLUMNS)
        return tbox_fail("there are more columns than the limit of %d", DFILE_SHEET_COLUMNS);
    self->format =
        contents->style_count > 0 ? contents->formats[style] : (dfile_number_format_t){0};
    self->columns = column;
    self->in_cell = true;
    self->has_formula = self->has_value = self->text.in_reading = false;
    self->text.bytes.size = 0;
    return 0;
}

/* For a cell that stores something. */
static int read_value(dfile_cells_t *self, dfile_sheet_cell_t *cell, char shown[DFILE_SHOWN_SIZE])
{
    const char *stored = self->text.bytes.data;
    uint32_t number;
    switch (self->type) {
    case 'n':
    case 'd':
        cell->kind = DFILE_NUMBER_CELL;
        cell->value.data = shown;
        cell->value.size =
            self->type == 'd'
                ? dfile_show_iso_date(stored, self->format, shown)
                : dfile_show_number(stored, self->format,
                                    (dfile_showing_t){self->contents->from_1904, self->point},
                                    shown);
        return cell->value.size > 0 ? 0 : refuse(self->type == 'd' ? "a date" : "a number", stored);
    case 's':
        return dfile_xml_count(stored, &number)
                   ? dfile_shared_string(self->strings, number, &cell->value)
                   : refuse("the number of a shared string", stored);
    case 'b':
        number = strcmp(stored, "1") == 0 || strcmp(stored, "true") == 0;
        cell->value = tbox_slice_of(number ? "TRUE" : "FALSE");
        return number || strcmp(stored, "0") == 0 || strcmp(stored, "false") == 0
                   ? 0
                   : refuse("true or false", stored);
    default:
        cell->kind = self->type == 'e' ? DFILE_ERROR_CELL : DFILE_TEXT_CELL;
        cell->value = dfile_cell_text_finish(&self->text);
        return 0;
    }
}

static int end_cell(dfile_cells_t *self)
{
    char shown[DFILE_SHOWN_SIZE];
    dfile_sheet_cell_t cell = {self->rows - 1, self->columns - 1, DFILE_TEXT_CELL, {"", 0}};
    const bool has_empty_text = self->type == 'i' || (self->type == 'f' && self->has_value);
    if (self->text.bytes.size > 0) {
        if (read_value(self, &cell, shown) < 0)
            return -1;
    } else if (self->type == 'e' || (self->has_formula && !has_empty_text)) {
        cell.kind = DFILE_UNCOMPUTED_CELL;
        cell.value = tbox_slice_of("=");
    }
    const bool is_shown = cell.value.size > 0 || self->format.marks_record;
    if (!is_shown && (has_empty_text || self->text.bytes.size > 0))
        cell.kind = DFILE_EMPTY_STRING_CELL;
    if ((is_shown || cell.kind == DFILE_EMPTY_STRING_CELL) && self->take(self->context, &cell) < 0)
        return -1;
    self->in_cell = self->text.is_gathering = false;
    return 0;
}

static bool is_named(const char *name, char letter)
{
    return name[0] == letter && name[1] == '\0';
}

static int start_element(void *context, const char *name, const char **attributes)
{
    dfile_cells_t *self = context;
    if (self->in_cell) {
        self->has_formula |= is_named(name, 'f');
        self->has_value |= is_named(name, 'v');
        dfile_cell_text_pass(&self->text, name, true);
    } else if (self->in_table && is_named(name, 'c')) {
        return self->in_row ? start_cell(self, attributes) : refuse("in a row", name);
    } else if (self->in_table && strcmp(name, "row") == 0) {
        return start_row(self, attributes);
    } else if (strcmp(name, "sheetData") == 0) {
        self->has_table = self->in_table = true;
    }
    return 0;
}

static int end_element(void *context, const char *name)
{
    dfile_cells_t *self = context;
    if (self->in_cell && is_named(name, 'c'))
        return end_cell(self);
    if (self->in_cell)
        dfile_cell_text_pass(&self->text, name, false);
    else if (strcmp(name, "row") == 0)
        self->in_row = false;
    else if (strcmp(name, "sheetData") == 0)
        self->in_table = false;
    return 0;
}

static int add_text(void *context, tbox_slice_t text)
{
    return dfile_cell_text_add(&((dfile_cells_t *)context)->text, text);
}

int dfile_cells_open(dfile_cells_t *self, const char *part)
{
    static const dfile_xml_handlers_t handlers = {start_element, end_element, add_text};
    return dfile_xml_open(&self->xml, self->contents->package, part, &handlers, self);
}

int dfile_cells_advance(dfile_cells_t *self)
{
    if (dfile_xml_advance(&self->xml) < 0) {
        if (self->columns > 0)
            return tbox_fail_within("%scell %s", self->in_cell ? "" : "after ",
                                    dfile_cell_name(self->rows - 1, self->columns - 1).text);
        return self->rows > 0 ? tbox_fail_within("row %" PRIu32, self->rows) : -1;
    }
    if (self->xml.has_ended && !self->has_table)
        return tbox_fail("the workbook is damaged: the sheet's part is no worksheet");
    return !self->xml.has_ended;
}

void dfile_cells_close(dfile_cells_t *self)
{
    dfile_xml_close(&self->xml);
    tbox_buffer_free(&self->text.bytes);
}
