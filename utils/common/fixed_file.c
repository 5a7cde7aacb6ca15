/* Reading the control file that describes fixed-length records. */
#include "fixed_file.h"

#include "dfile/batch.h"
#include "tbox/control.h"
#include "tbox/text.h"
#include "tool.h"

enum { NAME, START, LENGTH, TRIM, PART_COUNT };

static tbox_slice_t part(const tbox_strings_t *parts, size_t index)
{
    return tbox_slice_trim(tbox_slice_of(index < parts->count ? parts->items[index] : ""));
}

static int read_column(const tbox_strings_t *parts, dfile_column_t *column)
{
    if (parts->count < TRIM || parts->count > PART_COUNT || part(parts, NAME).size == 0)
        return tbox_fail("expected FIELD:START:LENGTH:TRIM");
    uint64_t start, width;
    if (tbox_parse_count(part(parts, START), 0, DFILE_LONGEST_RECORD - 1, &start) < 0)
        return tbox_fail_within("the start");
    if (tbox_parse_count(part(parts, LENGTH), 1, DFILE_LONGEST_RECORD - start, &width) < 0)
        return tbox_fail_within("the length");

    tbox_slice_t trim = part(parts, TRIM);
    bool both = tbox_is_keyword(trim, "b");
    *column = (dfile_column_t){start, width, .trim_left = both || tbox_is_keyword(trim, "l"),
                               .trim_right = both || tbox_is_keyword(trim, "r")};
    if (trim.size > 0 && !column->trim_left && !column->trim_right)
        return tbox_fail("the trim %s is not L, R, B or empty", tbox_show(trim).text);
    return 0;
}

static int add_column(fixed_file_t *file, const tbox_strings_t *parts)
{
    dfile_fixed_t *fixed = &file->fixed;
    dfile_layout_t *layout = file->entry.layout;
    dfile_column_t column;
    if (read_column(parts, &column) < 0 || dfile_layout_add(layout, part(parts, NAME)) < 0 ||
        TBOX_RESERVE(fixed->columns, file->columns_capacity, layout->count) < 0)
        return -1;
    fixed->columns[layout->count - 1] = column;
    fixed->extent = tbox_max(fixed->extent, column.start + column.width);
    if (fixed->length > 0 && fixed->extent > fixed->length)
        return tbox_fail("the field %s needs a record of %zu bytes, but -l gives %zu; "
                         "starts count from 0",
                         layout->names[layout->count - 1], fixed->extent, fixed->length);
    return 0;
}

void fixed_file_load(fixed_file_t *file, const char *path, const char *control_path)
{
    file->entry = (dfile_entry_t){
        .name = path,
        .path = path,
        .format = {DFILE_FIXED, .record_separator = '\n', .tolerant = true, .fixed = &file->fixed},
        .layout = tool_need(dfile_layout_new(control_path, '.')),
        .point = '.',
    };
    tbox_buffer_t text = {0};
    tool_check(tbox_control_load(control_path, &text));
    tbox_lines_t lines = {.rest = tbox_buffer_slice(&text)};
    for (tbox_slice_t line; tbox_next_line(&lines, &line);) {
        tbox_strings_t parts = {0};
        if (tbox_strings_split(&parts, line, ':') < 0 || add_column(file, &parts) < 0)
            tool_fail("%s:%zu: %s", control_path, lines.number, tbox_error());
        tbox_strings_free(&parts);
    }
    tbox_buffer_free(&text);
    if (file->entry.layout->count == 0)
        tool_fail("%s: the control file names no field", control_path);
    file->fixed.names = file->entry.layout->names;
    file->fixed.shortest = file->fixed.extent;
    file->fixed.line_end = "";
}

void fixed_file_free(fixed_file_t *file)
{
    dfile_entry_clear(&file->entry);
    free(file->fixed.columns);
}
