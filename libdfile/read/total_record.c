/* Summing columns as they are read, to tell whether the last record is their total. */
#include "total_record.h"

#include <inttypes.h>

#include "tbox/text.h"

/* Below more notes than this, a record is not the last. */
enum { MOST_NOTES = 20 };

static dfile_cell_t cell_at(const dfile_batch_t *batch, size_t position, size_t field)
{
    return dfile_read_cell(dfile_batch_value(batch, position, field));
}

/* A sum that overflows is of no more use than one of text. */
static void add_to(dfile_column_sum_t *column, const tbox_decimal_t terms[DFILE_MARK_COUNT])
{
    for (size_t mark = 0; mark < DFILE_MARK_COUNT; mark++)
        column->has_text |= !tbox_decimal_add(&column->sums[mark], terms[mark]);
}

static dfile_column_sum_t add_up_column(const dfile_batch_t *batch, size_t field)
{
    enum { SHORT_SCALES = 8, AMBIGUOUS_SCALE = 3 };
    dfile_column_sum_t column = {0};
    uint64_t short_sums[SHORT_SCALES] = {0};
    for (size_t position = 0; position < batch->count; position++) {
        const tbox_slice_t text = dfile_batch_value(batch, position, field);
        uint64_t units;
        int scale;
        column.empties += text.size == 0;
        if (text.size == 0 || column.has_text)
            continue;
        if (tbox_decimal_parse_short(text, '.', &units, &scale) && scale != AMBIGUOUS_SCALE) {
            short_sums[scale] += units;
        } else {
            const dfile_cell_t cell = dfile_read_cell(text);
            column.has_text = cell.kind == TBOX_IS_TEXT || cell.kind == TBOX_IS_TIME;
            add_to(&column, cell.values);
        }
    }
    for (int scale = 0; scale < SHORT_SCALES; scale++) {
        const tbox_decimal_t sum = {short_sums[scale], scale};
        if (sum.units > 0)
            add_to(&column, (const tbox_decimal_t[]){sum, sum});
    }
    return column;
}

int dfile_total_add_up(dfile_sums_t *sums, const dfile_batch_t *batch, const bool wanted[])
{
    if (TBOX_RESERVE(sums->columns, sums->capacity, batch->field_count) < 0)
        return -1;
    for (size_t field = 0; field < batch->field_count; field++)
        sums->columns[field] = wanted == NULL || wanted[field]
                                   ? add_up_column(batch, field)
                                   : (dfile_column_sum_t){.is_partial = true};
    return 0;
}

static int add_sums(dfile_sums_t *all, const dfile_sums_t *more, size_t count)
{
    if (all->columns == NULL && (all->columns = tbox_new(count, sizeof *all->columns)) == NULL)
        return -1;
    for (size_t field = 0; field < count; field++) {
        dfile_column_sum_t *column = &all->columns[field];
        const dfile_column_sum_t *part = &more->columns[field];
        add_to(column, part->sums);
        column->has_text |= part->has_text;
        column->is_partial |= part->is_partial;
        column->empties += part->empties;
    }
    return 0;
}

/* A spreadsheet pads a note below its table to the table's width. */
static bool is_note(const dfile_batch_t *batch, size_t position)
{
    size_t filled = 0, last = 0;
    for (size_t field = 0; field < batch->field_count && filled < 2; field++) {
        if (dfile_batch_value(batch, position, field).size > 0) {
            filled++;
            last = field;
        }
    }
    return filled == 1 && cell_at(batch, position, last).kind == TBOX_IS_TEXT;
}

static int class_of_label(tbox_slice_t label)
{
    static const char *const words[] = {"totals", "total", "summe", "sum", "grand total"};
    for (size_t i = 0; i < TBOX_COUNT(words); i++) {
        const tbox_slice_t word = tbox_slice_of(words[i]);
        if (label.size < word.size ||
            !tbox_equal_ignoring_case((tbox_slice_t){label.data, word.size}, word))
            continue;
        const bool ends = label.size == word.size || strchr(" :(", label.data[word.size]) != NULL;
        return ends ? DFILE_TOTAL_LABEL : DFILE_LABEL_AS_TOTAL;
    }
    return DFILE_PLAIN_LABEL;
}

bool dfile_is_total_label(tbox_slice_t label)
{
    return class_of_label(label) == DFILE_TOTAL_LABEL;
}

static bool is_filled_above(const dfile_batch_t *batch, size_t last, size_t field)
{
    for (size_t position = 0; position < last; position++)
        if (dfile_batch_value(batch, position, field).size == 0)
            return false;
    return true;
}

/* A missing label is no sign in a column that often lacks a value. That shows within the batch,
 * and spares an ordinary file the summing. */
static int class_of_record(const dfile_cell_t cells[], size_t count, const dfile_batch_t *batch,
                           size_t position)
{
    const dfile_cell_t *label = NULL;
    bool has_number = false, has_time = false;
    for (size_t field = count; field-- > 0;) {
        has_number |= cells[field].kind == TBOX_IS_NUMBER;
        has_time |= cells[field].kind == TBOX_IS_TIME;
        label = cells[field].kind == TBOX_IS_TEXT ? &cells[field] : label;
    }
    if (!has_number)
        return DFILE_PLAIN_LABEL;
    if (label != NULL && class_of_label(label->text) != DFILE_PLAIN_LABEL)
        return class_of_label(label->text);
    for (size_t field = 0; field < (label != NULL || has_time ? 1 : count); field++)
        if (cells[field].kind == TBOX_IS_EMPTY && is_filled_above(batch, position, field))
            return field == 0 ? DFILE_EMPTY_LABEL : DFILE_NO_LABEL;
    return DFILE_PLAIN_LABEL;
}

int dfile_total_note(dfile_total_watch_t *self, const dfile_batch_t *batch,
                     const dfile_sums_t *sums)
{
    if ((sums != NULL && add_sums(&self->sums, sums, batch->field_count) < 0) ||
        TBOX_RESERVE(self->cells, self->cells_capacity, batch->field_count) < 0)
        return -1;
    self->records += batch->count;
    size_t notes = 0;
    while (notes < batch->count && notes <= MOST_NOTES && is_note(batch, batch->count - notes - 1))
        notes++;
    self->notes = notes < batch->count ? notes : self->notes + notes;
    if (notes == batch->count)
        return 0;
    const size_t last = batch->count - notes - 1;
    for (size_t field = 0; field < batch->field_count; field++)
        self->cells[field] = cell_at(batch, last, field);
    self->label = class_of_record(self->cells, batch->field_count, batch, last);
    return 0;
}

/* Once a footer has been given there is no way to say that a record is data, so only the plainest
 * label counts: that finds a total above the notes that were left out. */
bool dfile_total_is_suspected(const dfile_total_watch_t *self, uint64_t footer)
{
    return self->notes <= MOST_NOTES &&
           (footer > 0 ? self->label == DFILE_TOTAL_LABEL : self->label != DFILE_PLAIN_LABEL);
}

/* The sum includes the record itself. */
static bool sums_column(const dfile_cell_t *cell, const dfile_column_sum_t *column)
{
    for (size_t mark = 0; mark < DFILE_MARK_COUNT; mark++) {
        tbox_decimal_t twice = cell->values[mark];
        if (tbox_decimal_add(&twice, cell->values[mark]) &&
            tbox_decimal_compare(twice, column->sums[mark]) == 0)
            return !column->has_text && !column->is_partial;
    }
    return false;
}

static bool label_is_missing(const dfile_total_watch_t *self, size_t count)
{
    for (size_t field = 0; field < count; field++)
        if (self->cells[field].kind == TBOX_IS_EMPTY &&
            self->sums.columns[field].empties <= 1 + self->notes)
            return true;
    return false;
}

/* The field that shows the record to be a total, or -1. */
static ssize_t find_sum(const dfile_total_watch_t *self, size_t count)
{
    const bool is_plain = self->label == DFILE_TOTAL_LABEL;
    if (self->records - self->notes < (is_plain ? 2 : 3)) /* two records may just be alike */
        return -1;
    if (self->label < DFILE_LABEL_AS_TOTAL &&
        !label_is_missing(self, self->label == DFILE_EMPTY_LABEL ? 1 : count))
        return -1;
    ssize_t found = -1;
    for (size_t field = 0; field < count; field++) {
        const dfile_cell_t *cell = &self->cells[field];
        const dfile_column_sum_t *column = &self->sums.columns[field];
        if (cell->kind != TBOX_IS_NUMBER || cell->values[0].units == 0)
            continue;
        if (sums_column(cell, column) || (is_plain && column->is_partial && !column->has_text))
            found = (ssize_t)field;
        else if (self->label == DFILE_NO_LABEL && !column->is_partial)
            return -1; /* or 3 would be the total of the serial numbers 1 and 2 */
    }
    return found;
}

int dfile_total_judge(const dfile_total_watch_t *self, const dfile_layout_t *layout,
                      uint64_t footer)
{
    const ssize_t field = find_sum(self, layout->count);
    if (field < 0)
        return 0;
    tbox_set_error("record %" PRIu64 " looks like the total of the field %s, and would be counted "
                   "with the others; give the option footer=%" PRIu64 " to leave it out",
                   self->records - self->notes, layout->names[field], footer + self->notes + 1);
    return footer > 0 ? -1 : tbox_fail("%s, or footer=0 if it is data", tbox_error());
}

void dfile_total_watch_free(dfile_total_watch_t *self)
{
    free(self->sums.columns);
    free(self->cells);
    *self = (dfile_total_watch_t){0};
}
