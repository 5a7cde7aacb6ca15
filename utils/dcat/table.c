/* Rows are held back a few megabytes at a time, and the columns widened to fit them; so memory
 * stays small, and only a very long table can change its widths part-way. */
#include "table.h"

#include "tbox/decimal.h"
#include "tool.h"

enum { HELD_BYTES = 4 << 20, WIDEST_PADDING = 200, GAP = 2 };

typedef struct {
    size_t width;
    bool has_text; /* otherwise it holds numbers, which line up on the right */
} column_t;

struct table {
    dfile_writer_t *writer;
    const dfile_layout_t *layout;
    dfile_builder_t held;
    bool headed;
    tbox_buffer_t text;
    size_t owed_spaces; /* written only if something follows on the line */
    column_t columns[];
};

table_t *table_new(dfile_writer_t *writer)
{
    const dfile_layout_t *layout = dfile_writer_layout(writer);
    table_t *table = tool_need(tbox_new(1, sizeof *table + layout->count * sizeof(column_t)));
    table->writer = writer;
    table->layout = layout;
    tool_check(dfile_builder_start(&table->held, layout->count, NULL));
    return table;
}

/* In UTF-8 characters. */
static size_t width_of(tbox_slice_t value)
{
    size_t width = 0;
    for (size_t i = 0; i < value.size; i++)
        width += (value.data[i] & 0xc0) != 0x80;
    return tbox_min(width, WIDEST_PADDING);
}

static void fit_columns(table_t *table, const dfile_batch_t *batch)
{
    for (size_t field = 0; field < table->layout->count; field++) {
        column_t *column = &table->columns[field];
        column->width =
            tbox_max(column->width, width_of(tbox_slice_of(table->layout->names[field])));
        for (size_t position = 0; position < batch->count; position++) {
            tbox_slice_t value = dfile_batch_value(batch, position, field);
            tbox_decimal_t number;
            column->width = tbox_max(column->width, width_of(value));
            column->has_text = column->has_text || tbox_decimal_parse(value, table->layout->point,
                                                                      &number) == TBOX_NOT_A_NUMBER;
        }
    }
}

static void put_cell(table_t *table, size_t field, tbox_slice_t value)
{
    const column_t *column = &table->columns[field];
    size_t padding = column->width - width_of(value);
    table->owed_spaces += column->has_text ? 0 : padding;
    tbox_buffer_t *text = &table->text;
    tool_check(tbox_buffer_reserve(text, table->owed_spaces + value.size + 1));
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
}

static void put_heading(table_t *table)
{
    char rule[WIDEST_PADDING];
    memset(rule, '-', sizeof rule);
    for (size_t field = 0; field < table->layout->count; field++)
        put_cell(table, field, tbox_slice_of(table->layout->names[field]));
    for (size_t field = 0; field < table->layout->count; field++)
        put_cell(table, field, (tbox_slice_t){rule, table->columns[field].width});
    table->headed = true;
}

static void write_text(table_t *table, size_t record_count)
{
    tool_check(dfile_writer_write(table->writer, tbox_buffer_slice(&table->text), record_count));
    table->text.size = 0;
}

static void write_held(table_t *table)
{
    const dfile_batch_t *batch = dfile_builder_batch(&table->held);
    fit_columns(table, batch);
    if (!table->headed)
        put_heading(table);
    for (size_t position = 0; position < batch->count; position++) {
        if (table->text.size >= DFILE_BUILDER_FULL)
            write_text(table, 0);
        for (size_t field = 0; field < batch->field_count; field++)
            put_cell(table, field, dfile_batch_value(batch, position, field));
    }
    write_text(table, batch->count);
    tool_check(dfile_builder_start(&table->held, table->layout->count, NULL));
}

void table_add(table_t *table, const dfile_map_t *map, dfile_record_t record)
{
    if (table->held.text.size >= HELD_BYTES)
        write_held(table);
    tool_check(dfile_builder_add_mapped(&table->held, map, &record, 0));
}

void table_finish(table_t *table)
{
    write_held(table);
    dfile_builder_free(&table->held);
    tbox_buffer_free(&table->text);
    free(table);
}
