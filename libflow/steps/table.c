/* Rows are held back a few megabytes at a time, and the columns widened to fit them; so memory
 * stays small, and only a very long table can change its widths part-way. */
#include "table.h"

#include <locale.h>
#include <wchar.h>

#include "tbox/value.h"

enum { HELD_BYTES = 4 << 20, WIDEST_PADDING = 200, GAP = 2 };

typedef struct {
    size_t width;
    bool has_text; /* otherwise it holds numbers, which line up on the right */
} column_t;

struct flow_table {
    dfile_writer_t *writer;
    const dfile_layout_t *layout;
    locale_t utf8; /* for wcwidth; 0 where the system has none */
    dfile_builder_t held;
    bool headed;
    tbox_buffer_t text;
    size_t owed_spaces; /* written only if something follows on the line */
    column_t columns[];
};

flow_table_t *flow_table_new(dfile_writer_t *writer)
{
    const dfile_layout_t *layout = dfile_writer_layout(writer);
    flow_table_t *table = tbox_new(1, sizeof *table + layout->count * sizeof(column_t));
    if (table == NULL)
        return NULL;
    table->writer = writer;
    table->layout = layout;
    table->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (dfile_builder_start(&table->held, layout->count, NULL) == 0)
        return table;
    flow_table_free(table);
    return NULL;
}

/* In a terminal's columns, under the table's locale. A byte that is no character takes one. */
static size_t width_of(tbox_slice_t value)
{
    size_t width = 0;
    for (size_t size; value.size > 0; value = tbox_slice_from(value, size)) {
        wchar_t character = L' ';
        size =
            value.data[0] & 0x80 ? mbrtowc(&character, value.data, value.size, &(mbstate_t){0}) : 1;
        const int columns = size <= value.size ? wcwidth(character) : 1;
        width += columns >= 0 ? (size_t)columns : 1;
        size = size <= value.size ? size : 1;
    }
    return tbox_min(width, WIDEST_PADDING);
}

static void fit_columns(flow_table_t *table, const dfile_batch_t *batch)
{
    for (size_t field = 0; field < table->layout->count; field++) {
        column_t *column = &table->columns[field];
        column->width =
            tbox_max(column->width, width_of(tbox_slice_of(table->layout->names[field])));
        for (size_t position = 0; position < batch->count; position++) {
            tbox_slice_t value = dfile_batch_value(batch, position, field);
            tbox_numeral_t numeral;
            column->width = tbox_max(column->width, width_of(value));
            column->has_text =
                column->has_text || tbox_read_numeral(value, &numeral) == TBOX_NOT_A_NUMBER;
        }
    }
}

static int put_cell(flow_table_t *table, size_t field, tbox_slice_t value)
{
    const column_t *column = &table->columns[field];
    size_t padding = column->width - width_of(value);
    table->owed_spaces += column->has_text ? 0 : padding;
    tbox_buffer_t *text = &table->text;
    if (tbox_buffer_reserve(text, table->owed_spaces + value.size + 1) < 0)
        return -1;
    for (; value.size > 0 && table->owed_spaces > 0; table->owed_spaces--)
        text->data[text->size++] = ' ';
    for (size_t i = 0; i < value.size; i++) {
        bool is_control = (unsigned char)value.data[i] < ' ' || value.data[i] == 0x7f;
        text->data[text->size++] = (char)(is_control ? '?' : value.data[i]);
    }
    table->owed_spaces += GAP + (column->has_text ? padding : 0);
    if (field + 1 == table->layout->count) {
        text->data[text->size++] = '\n';
        table->owed_spaces = 0;
    }
    return 0;
}

static int put_heading(flow_table_t *table)
{
    char rule[WIDEST_PADDING];
    memset(rule, '-', sizeof rule);
    table->headed = true;
    for (size_t field = 0; field < table->layout->count; field++)
        if (put_cell(table, field, tbox_slice_of(table->layout->names[field])) < 0)
            return -1;
    for (size_t field = 0; field < table->layout->count; field++)
        if (put_cell(table, field, (tbox_slice_t){rule, table->columns[field].width}) < 0)
            return -1;
    return 0;
}

static int write_text(flow_table_t *table, size_t record_count)
{
    const tbox_slice_t text = tbox_buffer_slice(&table->text);
    table->text.size = 0;
    return dfile_writer_write(table->writer, text, record_count);
}

static int write_rows(flow_table_t *table, const dfile_batch_t *batch)
{
    fit_columns(table, batch);
    if (!table->headed && put_heading(table) < 0)
        return -1;
    for (size_t position = 0; position < batch->count; position++) {
        if (table->text.size >= DFILE_BUILDER_FULL && write_text(table, 0) < 0)
            return -1;
        for (size_t field = 0; field < batch->field_count; field++)
            if (put_cell(table, field, dfile_batch_value(batch, position, field)) < 0)
                return -1;
    }
    return write_text(table, batch->count);
}

int flow_table_finish(flow_table_t *table)
{
    const locale_t before = uselocale(table->utf8);
    const int status = write_rows(table, dfile_builder_batch(&table->held));
    uselocale(before);
    return status < 0 ? -1 : dfile_builder_start(&table->held, table->layout->count, NULL);
}

int flow_table_add(flow_table_t *table, dfile_record_t record)
{
    if ((table->held.text.size >= HELD_BYTES && flow_table_finish(table) < 0) ||
        dfile_builder_add_fields(&table->held, record, 0, table->layout->count) < 0)
        return -1;
    return dfile_builder_end_record(&table->held, 0);
}

void flow_table_free(flow_table_t *table)
{
    if (table == NULL)
        return;
    if (table->utf8 != (locale_t)0)
        freelocale(table->utf8);
    dfile_builder_free(&table->held);
    tbox_buffer_free(&table->text);
    free(table);
}
