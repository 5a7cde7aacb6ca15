/* Making a workbook from the spools of its sheets. */
#include <unistd.h>

#include "../layout/headings.h"
#include "../write/output.h"
#include "cells.h"
#include "encode.h"
#include "sheet.h"
#include "tbox/file.h"

enum { READ_SIZE = 256 << 10, MARGIN = 2 };

typedef struct {
    void *book;
    void *styles[DFILE_STYLE_COUNT];
    tbox_buffer_t bytes;

    /* Of the sheet that is being filled. */
    const dfile_writer_t *writer;
    uint32_t row;
    uint8_t *widths;
} writing_t;

static int make_styles(writing_t *self)
{
    static const char places[] = ".000000000000000000000000000000";
    for (int style = DFILE_CODE_STYLE; style < DFILE_STYLE_COUNT; style++) {
        char code[sizeof "yyyy-mm-dd hh:mm:ss" + sizeof places];
        const bool is_number = style >= DFILE_NUMBER_STYLE;
        const int count = style - (is_number ? DFILE_NUMBER_STYLE : DFILE_TIME_STYLE);
        snprintf(code, sizeof code, "%s%.*s", is_number ? "0" : "yyyy-mm-dd hh:mm:ss",
                 count > 0 ? count + 1 : 0, places);
        const dfile_cell_style_t look = {
            .number_format = style >= DFILE_TIME_STYLE           ? code
                             : style == DFILE_DATE_STYLE         ? "yyyy-mm-dd"
                             : style == DFILE_EMPTY_RECORD_STYLE ? DFILE_EMPTY_RECORD_FORMAT
                                                                 : "@",
            .is_heading = style == DFILE_HEADING_STYLE || style == DFILE_RIGHT_HEADING_STYLE,
            .is_flush_right = style == DFILE_RIGHT_HEADING_STYLE || style == DFILE_DIGITS_STYLE};
        if ((self->styles[style] = dfile_workbook_engine->new_style(self->book, look)) == NULL)
            return -1;
    }
    return 0;
}

typedef struct {
    dfile_style_t style;
    uint8_t width;
    dfile_book_cell_t value;
} cell_t;

static cell_t take_cell(const char **at)
{
    cell_t cell = {.style = (dfile_style_t) * (*at)++};
    if (cell.style == DFILE_BLANK_STYLE)
        return cell;
    cell.width = (uint8_t) * (*at)++;
    if (cell.style >= DFILE_DATE_STYLE) {
        memcpy(&cell.value.number, *at, sizeof cell.value.number);
        *at += sizeof cell.value.number;
    } else {
        cell.value.text = *at;
        *at += strlen(*at) + 1;
    }
    return cell;
}

static int put_cell(writing_t *self, size_t column, cell_t cell)
{
    self->widths[column] = (uint8_t)tbox_max(self->widths[column], cell.width + MARGIN);
    cell.value.style = self->styles[cell.style];
    if (dfile_workbook_engine->put(self->book, self->row, column, &cell.value) < 0)
        return tbox_fail_within("cell %s", dfile_cell_name(self->row, (uint32_t)column).text);
    return 0;
}

/* A name stands to the right if the first record has such a value below it. */
static int put_header(writing_t *self, const char *first_record)
{
    const dfile_layout_t *layout = self->writer->layout;
    tbox_strings_t headings = {0};
    tbox_buffer_t room = {0};
    int status = dfile_layout_headings(layout, &headings);
    for (size_t field = 0; field < layout->count && status == 0; field++) {
        const tbox_slice_t name = tbox_slice_of(headings.items[field]);
        if (tbox_buffer_reserve(&room, dfile_text_cell_size(name.size)) < 0 ||
            dfile_put_text_cell(room.data, name) == NULL) {
            status = tbox_fail_within("the header");
            break;
        }
        const bool is_right =
            (first_record != NULL && take_cell(&first_record).style >= DFILE_DIGITS_STYLE) ||
            layout->types[field].kind >= DFILE_NUMBER;
        cell_t cell = take_cell(&(const char *){room.data});
        cell.style = is_right ? DFILE_RIGHT_HEADING_STYLE : DFILE_HEADING_STYLE;
        cell.width += cell.width / 8; /* it is bold */
        status = put_cell(self, field, cell);
    }
    tbox_buffer_free(&room);
    tbox_strings_free(&headings);
    self->row++;
    return status;
}

static bool awaits_header(const writing_t *self)
{
    return self->writer->entry->header && self->row == self->writer->entry->skip;
}

static int put_record(writing_t *self, const char *at)
{
    if (awaits_header(self) && put_header(self, at) < 0)
        return -1;
    bool is_empty = true;
    for (size_t field = 0; field < self->writer->layout->count; field++) {
        const cell_t cell = take_cell(&at);
        is_empty &= cell.style == DFILE_BLANK_STYLE ||
                    (cell.style == DFILE_TEXT_STYLE && *cell.value.text == '\0');
        if (cell.style != DFILE_BLANK_STYLE && put_cell(self, field, cell) < 0)
            return -1;
    }
    if (is_empty && put_cell(self, 0, (cell_t){DFILE_EMPTY_RECORD_STYLE, .value.text = ""}) < 0)
        return -1;
    self->row++;
    return 0;
}

/* Leaves the start of a record that is not yet whole. */
static int put_whole_records(writing_t *self)
{
    tbox_slice_t rest = tbox_buffer_slice(&self->bytes);
    for (uint32_t size; rest.size >= sizeof size; rest = tbox_slice_from(rest, size)) {
        memcpy(&size, rest.data, sizeof size);
        if (size > rest.size)
            break;
        if (put_record(self, rest.data + sizeof size) < 0)
            return -1;
    }
    memmove(self->bytes.data, rest.data, rest.size);
    self->bytes.size = rest.size;
    return 0;
}

static ssize_t read_more(writing_t *self, int fd)
{
    tbox_buffer_t *bytes = &self->bytes;
    const ssize_t size = tbox_buffer_reserve(bytes, READ_SIZE) < 0
                             ? -1
                             : tbox_read(fd, bytes->data + bytes->size, READ_SIZE);
    bytes->size += size > 0 ? (size_t)size : 0;
    return size;
}

static int fill_sheet(writing_t *self, int spool)
{
    const dfile_entry_t *entry = self->writer->entry;
    if (dfile_workbook_engine->add_sheet(self->book, dfile_sheet_name(entry)) < 0)
        return -1;
    ssize_t size;
    while ((size = read_more(self, spool)) > 0)
        if (put_whole_records(self) < 0)
            return -1;
    if (size < 0 || (awaits_header(self) && put_header(self, NULL) < 0))
        return -1;
    return dfile_workbook_engine->end_sheet(self->book, self->widths, self->writer->layout->count,
                                            entry->header ? (uint32_t)entry->skip + 1 : 0);
}

static int add_sheet(writing_t *self, dfile_part_t *part)
{
    self->writer = part->writer;
    self->row = (uint32_t)part->writer->entry->skip;
    self->widths = tbox_new(part->writer->layout->count, sizeof *self->widths);
    int status = self->widths != NULL ? tbox_tempfile_reopen(part->spool) : -1;
    if (status == 0)
        status = lseek(part->spool->fd, 0, SEEK_SET) < 0
                     ? tbox_fail_errno("cannot read its records back")
                     : fill_sheet(self, part->spool->fd);
    free(self->widths);
    dfile_spool_close(part);
    return status;
}

static int copy_out(writing_t *self, dfile_sink_t *sink)
{
    const int file = dfile_workbook_engine->finish_book(self->book);
    ssize_t size = file;
    while (size >= 0 && (size = read_more(self, file)) > 0) {
        if (sink->write(sink, tbox_buffer_slice(&self->bytes)) < 0)
            return -1;
        self->bytes.size = 0;
    }
    return (int)size;
}

int dfile_sheets_write(dfile_part_t *first)
{
    dfile_sink_t *const sink = first->sink;
    writing_t self = {.book = dfile_workbook_engine->new_book()};
    if (self.book == NULL)
        return -1;
    int status = make_styles(&self);
    for (dfile_part_t *part = first; part != NULL && status == 0; part = part->sheet.next)
        status = add_sheet(&self, part);
    if (status == 0)
        status = copy_out(&self, sink);
    dfile_workbook_engine->free_book(self.book);
    tbox_buffer_free(&self.bytes);
    return status;
}
