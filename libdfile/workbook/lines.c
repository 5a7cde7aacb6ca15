/* Laying a sheet's cells out as lines of CSV. */
#include "lines.h"

#include "sheet.h"
#include "tbox/text.h"
#include "tbox/value.h"

enum { NUMBER_LIKE_THOUSANDS = 1, TEXT_WITH_COMMA = 2, BOTH_MARKS = 3 };

static int repeat(tbox_buffer_t *text, char byte, size_t count)
{
    if (tbox_buffer_reserve(text, count) < 0)
        return -1;
    memset(text->data + text->size, byte, count);
    text->size += count;
    return 0;
}

int dfile_lines_finish(dfile_lines_t *self)
{
    if (!self->is_open)
        return 0;
    if (repeat(&self->text, ',', self->end_column - 1 - self->column) < 0 ||
        (self->remark.size > 0 &&
         tbox_buffer_format(&self->text, ",%c%s", DFILE_BAD_CELL_REMARK, self->remark.data) < 0))
        return -1;
    self->is_open = false;
    self->remark.size = 0;
    self->row++;
    return repeat(&self->text, '\n', 1);
}

/* The remark has no quote and no line end, so the CSV around it stays sound. */
static int remark(dfile_lines_t *self, const dfile_sheet_cell_t *cell, const char *before,
                  tbox_slice_t shown, const char *after)
{
    enum { MOST_SHOWN = 20 };
    if (self->remark.size > 0)
        return 0;
    size_t size = 0;
    while (size < tbox_min(shown.size, MOST_SHOWN) && shown.data[size] >= ' ' &&
           shown.data[size] <= '~' && shown.data[size] != '"')
        size++;
    return tbox_buffer_format(&self->remark, "cell %s %s%.*s%s",
                              dfile_cell_name(cell->row, cell->column).text, before, (int)size,
                              shown.data, after);
}

/* As text, the number 1.234 would be read as a thousand and more if its column had the text 2,5.
 * Returns 1 if this cell is the second of such a pair. */
static int has_rival_mark(dfile_lines_t *self, const dfile_sheet_cell_t *cell)
{
    const tbox_slice_t value = cell->value;
    const bool is_number = cell->kind == DFILE_NUMBER_CELL;
    tbox_numeral_t numeral;
    if (self->point != '.' ||
        (is_number ? value.size < 5 || value.data[value.size - 4] != '.'
                   : !tbox_may_be_value(value) || memchr(value.data, ',', value.size) == NULL) ||
        tbox_read_numeral(value, &numeral) != TBOX_NUMBER ||
        (is_number ? !numeral.is_ambiguous : numeral.mark != ','))
        return 0;
    if (self->marks == NULL && (self->marks = tbox_new(self->end_column, 1)) == NULL)
        return -1;
    const uint8_t marks =
        self->marks[cell->column] | (is_number ? NUMBER_LIKE_THOUSANDS : TEXT_WITH_COMMA);
    if (marks != BOTH_MARKS)
        self->marks[cell->column] = marks;
    return marks == BOTH_MARKS;
}

static int review(dfile_lines_t *self, const dfile_sheet_cell_t *cell)
{
    if (cell->kind == DFILE_ERROR_CELL)
        return remark(self, cell, "holds the error ", cell->value, "");
    if (cell->kind == DFILE_UNCOMPUTED_CELL)
        return remark(self, cell, "has a formula with no stored result", tbox_slice_of(""),
                      "; open the workbook in a spreadsheet, and save it");
    const int has_rival = cell->value.size > 0 ? has_rival_mark(self, cell) : 0;
    if (has_rival <= 0)
        return has_rival;
    return remark(self, cell, "holds ", cell->value,
                  ", and its column has both numbers and text with a decimal comma; give the "
                  "option decimal-comma");
}

static bool needs_quotes(tbox_slice_t value)
{
    if (value.size == 0)
        return true;
    bool has_special = false;
    for (size_t i = 0; i < value.size; i++)
        has_special |= value.data[i] == ',' || value.data[i] == '"' || value.data[i] == '\n' ||
                       value.data[i] == '\r';
    return has_special || tbox_slice_starts(value, TBOX_UTF8_BOM) ||
           tbox_slice_trim(value).size < value.size;
}

static int add_value(dfile_lines_t *self, size_t separators, tbox_slice_t value)
{
    tbox_buffer_t *text = &self->text;
    if (text->size > DFILE_LONGEST_RECORD)
        return tbox_fail("the row is longer than the limit of %d MiB", DFILE_LONGEST_RECORD >> 20);
    if (tbox_buffer_reserve(text, separators + 2 * value.size + 2) < 0)
        return -1;
    char *to = text->data + text->size;
    while (separators-- > 0)
        *to++ = ',';
    if (needs_quotes(value)) {
        *to++ = '"';
        for (size_t i = 0; i < value.size; i++) {
            if (value.data[i] == '"')
                *to++ = '"';
            *to++ = (char)(value.data[i] == '\n' ? DFILE_LINE_BREAK_IN_CELL : value.data[i]);
        }
        *to++ = '"';
    } else {
        to = mempcpy(to, value.data, value.size);
    }
    text->size = (size_t)(to - text->data);
    return 0;
}

static int move_to(dfile_lines_t *self, uint32_t column, tbox_slice_t value)
{
    const size_t separators = column - self->column;
    self->column = column;
    return add_value(self, separators, value);
}

static int add_empty_string(dfile_lines_t *self, const dfile_sheet_cell_t *cell)
{
    if (cell->column < self->first_column || cell->column >= self->end_column)
        return 0;
    if (self->is_open && cell->row == self->row)
        return move_to(self, cell->column, cell->value);
    if (cell->row != self->waiting_row)
        self->waiting_count = 0;
    self->waiting_row = cell->row;
    if (TBOX_RESERVE(self->waiting, self->waiting_capacity, self->waiting_count + 1) < 0)
        return -1;
    self->waiting[self->waiting_count++] = cell->column;
    return 0;
}

static int open_line(dfile_lines_t *self, uint32_t row)
{
    if (dfile_lines_finish(self) < 0 || repeat(&self->text, '\n', row - self->row) < 0)
        return -1;
    self->is_open = true;
    self->row = row;
    self->column = self->first_column;
    for (size_t i = 0; row == self->waiting_row && i < self->waiting_count; i++)
        if (move_to(self, self->waiting[i], tbox_slice_of("")) < 0)
            return -1;
    return 0;
}

int dfile_lines_add(void *context, const dfile_sheet_cell_t *cell)
{
    dfile_lines_t *self = context;
    if (cell->kind == DFILE_EMPTY_STRING_CELL)
        return add_empty_string(self, cell);
    if ((!self->is_open || cell->row != self->row) && open_line(self, cell->row) < 0)
        return -1;
    if (cell->column < self->first_column || cell->column >= self->end_column)
        return remark(self, cell, "lies outside the columns that the first rows fill",
                      tbox_slice_of(""), "; clear it, or put a name at the top of its column");
    const size_t separators = cell->column - self->column;
    self->column = cell->column;
    dfile_sheet_cell_t own = *cell;
    if (self->trims && own.value.size > 0 && (own.value = tbox_slice_trim(own.value)).size == 0)
        return repeat(&self->text, ',', separators);
    return review(self, &own) < 0 ? -1 : add_value(self, separators, own.value);
}

void dfile_lines_free(dfile_lines_t *self)
{
    tbox_buffer_free(&self->text);
    tbox_buffer_free(&self->remark);
    free(self->marks);
    free(self->waiting);
}

void dfile_sheet_restore_line_breaks(char *text, size_t size)
{
    const char *const end = text + size;
    while ((text = memchr(text, DFILE_LINE_BREAK_IN_CELL, (size_t)(end - text))) != NULL)
        *text = '\n';
}

/* The size of the line's values, less the separator before any remark. */
static size_t before_remark(tbox_slice_t line)
{
    const char *mark = memchr(line.data, DFILE_BAD_CELL_REMARK, line.size);
    return mark != NULL ? (size_t)(mark - line.data) - 1 : line.size;
}

void dfile_sheet_explain(tbox_slice_t line)
{
    const tbox_slice_t reason = tbox_slice_from(line, before_remark(line) + 2);
    tbox_set_error("%.*s", (int)reason.size, reason.data);
}

static ssize_t find_column(const dfile_member_t *member, const char *field)
{
    if (member->header.count == 0 || !member->headed)
        return dfile_layout_find(member->layout, tbox_slice_of(field));
    for (size_t column = 0; column < member->header.count; column++)
        if (tbox_equal_ignoring_case(tbox_slice_of(member->header.items[column]),
                                     tbox_slice_of(field)))
            return (ssize_t)column;
    return -1;
}

int dfile_sheet_mend_reject(const dfile_member_t *member, dfile_reject_t *reject,
                            tbox_buffer_t *room)
{
    const size_t size = before_remark(reject->text);
    const ssize_t column = reject->field != NULL ? find_column(member, reject->field) : -1;
    if (tbox_buffer_add(room, (tbox_slice_t){reject->text.data, size}) < 0)
        return -1;
    if (column >= 0) {
        const dfile_cell_name_t name =
            dfile_cell_name((uint32_t)reject->line - 1, member->first_column + (uint32_t)column);
        if (tbox_buffer_format(room, "cell %s: %s", name.text, reject->reason) < 0)
            return -1;
        reject->reason = room->data + size;
    }
    dfile_sheet_restore_line_breaks(room->data, size);
    reject->text = (tbox_slice_t){room->data, size};
    return 0;
}
