/* Writing workbooks through libxlsxwriter, row by row.
 *
 * It keeps each part in a temporary file, and does not notice if the disk fills: the part is then
 * zipped with a piece missing. Its zipping also takes two fifths of the time. So the rows that it
 * has written are taken from it, and it zips sheets that have none. Those few small parts are
 * checked, and zipped again with the rows in their places. */
#include "engines.h"

#ifdef HAVE_XLSX
#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xlsxwriter.h>

#include "engine_loading.h"
#include "engine_workbook.h"
#include "tbox/tempfile.h"

#define XLSXWRITER(X)                 \
    X(workbook_new_opt)               \
    X(workbook_set_properties)        \
    X(workbook_add_format)            \
    X(workbook_add_worksheet)         \
    X(workbook_close)                 \
    X(lxw_workbook_free)              \
    X(format_set_num_format)          \
    X(format_set_bold)                \
    X(format_set_bottom)              \
    X(format_set_bg_color)            \
    X(format_set_align)               \
    X(worksheet_write_string)         \
    X(worksheet_write_number)         \
    X(worksheet_set_column)           \
    X(worksheet_freeze_panes)         \
    X(worksheet_fit_to_pages)         \
    X(lxw_worksheet_write_single_row) \
    X(lxw_strerror)
ENGINE_LIBRARY(lxw, "libxlsxwriter.so." LXW_SOVERSION, XLSXWRITER);

/* The time that its zip entries have too: 1980 began. The present would change the bytes. */
enum { CREATED = 315532800, HEADING_GREY = 0xf2f2f2, READ_SIZE = 64 << 10 };

typedef struct {
    lxw_workbook *workbook; /* NULL once it is closed */
    lxw_worksheet *sheet;
    int file;
    struct rows {
        FILE *file;
        uint64_t size;
    } * rows; /* each sheet's XML within <sheetData> */
    size_t sheet_count, capacity;
} book_t;

static int load(bool for_writing)
{
    if (engine_load_minizip() < 0 || engine_load_expat() < 0)
        return -1;
    return for_writing ? engine_load(&lxw.library) : 0;
}

static int check(lxw_error error)
{
    return error == LXW_NO_ERROR ? 0 : tbox_fail("libxlsxwriter: %s", lxw.lxw_strerror(error));
}

static int within_scratch(void)
{
    return tbox_fail_within("its parts in %s", tbox_scratch_directory());
}

static void free_book(void *book)
{
    book_t *self = book;
    if (self->workbook != NULL)
        lxw.lxw_workbook_free(self->workbook);
    if (self->file >= 0)
        close(self->file);
    for (size_t i = 0; i < self->sheet_count; i++)
        fclose(self->rows[i].file);
    free(self->rows);
    free(self);
}

static int open_book(book_t *self)
{
    if ((self->file = tbox_scratch_file()) < 0)
        return -1;
    char path[sizeof "/dev/fd/2147483647"];
    snprintf(path, sizeof path, "/dev/fd/%d", self->file);
    lxw_workbook_options options = {.constant_memory = true,
                                    .tmpdir = (char *)tbox_scratch_directory()};
    if ((self->workbook = lxw.workbook_new_opt(path, &options)) == NULL)
        return tbox_fail("out of memory");
    return check(
        lxw.workbook_set_properties(self->workbook, &(lxw_doc_properties){.created = CREATED}));
}

static void *new_book(void)
{
    book_t *self = tbox_new(1, sizeof *self);
    if (self == NULL || open_book(self) == 0)
        return self;
    free_book(self);
    return NULL;
}

static void *new_style(void *book, dfile_cell_style_t style)
{
    lxw_format *format = lxw.workbook_add_format(((book_t *)book)->workbook);
    if (format == NULL) {
        tbox_set_error("out of memory");
        return NULL;
    }
    lxw.format_set_num_format(format, style.number_format);
    if (style.is_heading) {
        lxw.format_set_bold(format);
        lxw.format_set_bottom(format, LXW_BORDER_THIN);
        lxw.format_set_bg_color(format, HEADING_GREY);
    }
    if (style.is_flush_right)
        lxw.format_set_align(format, LXW_ALIGN_RIGHT);
    return format;
}

static int add_sheet(void *book, const char *name)
{
    book_t *self = book;
    if (TBOX_RESERVE(self->rows, self->capacity, self->sheet_count + 1) < 0)
        return -1;
    if ((self->sheet = lxw.workbook_add_worksheet(self->workbook, name)) == NULL)
        return tbox_fail("libxlsxwriter could not add the sheet %s",
                         tbox_show(tbox_slice_of(name)).text);
    return 0;
}

/* libxlsxwriter makes a blank of an empty string, but writes the XML of a rich one as it is. */
static int put_empty_string(lxw_worksheet *sheet, uint32_t row, lxw_col_t column)
{
    if (check(lxw.worksheet_write_string(sheet, row, column, "<t></t>", NULL)) < 0)
        return -1;
    if (sheet->array[column] == NULL)
        return tbox_fail("out of memory");
    sheet->array[column]->type = INLINE_RICH_STRING_CELL;
    return 0;
}

static int put(void *book, uint32_t row, size_t column, const dfile_book_cell_t *cell)
{
    lxw_worksheet *sheet = ((book_t *)book)->sheet;
    if (cell->text != NULL && cell->text[0] == '\0' && cell->style == NULL)
        return put_empty_string(sheet, row, (lxw_col_t)column);
    return check(
        cell->text != NULL
            ? lxw.worksheet_write_string(sheet, row, (lxw_col_t)column, cell->text, cell->style)
            : lxw.worksheet_write_number(sheet, row, (lxw_col_t)column, cell->number, cell->style));
}

static int end_sheet(void *book, const uint8_t widths[], size_t count, uint32_t frozen_rows)
{
    book_t *self = book;
    for (size_t column = 0; column < count; column++)
        if (widths[column] > 0 &&
            check(lxw.worksheet_set_column(self->sheet, (lxw_col_t)column, (lxw_col_t)column,
                                           widths[column], NULL)) < 0)
            return -1;
    if (frozen_rows > 0)
        lxw.worksheet_freeze_panes(self->sheet, frozen_rows, 0);
    lxw.worksheet_fit_to_pages(self->sheet, 1, 0);

    lxw.lxw_worksheet_write_single_row(self->sheet);
    FILE *rows = self->sheet->optimize_tmpfile;
    errno = ENOSPC; /* the likely cause of a failure that flushing does not meet again */
    const off_t size = fflush(rows) == 0 && !ferror(rows) ? ftello(rows) : -1;
    if (size < 0) {
        tbox_set_error_errno("cannot write");
        return within_scratch();
    }
    FILE *none = fopen("/dev/null", "r+e");
    if (none == NULL)
        return tbox_fail_errno("cannot open /dev/null");
    self->sheet->file = self->sheet->optimize_tmpfile = none;
    self->rows[self->sheet_count++] = (struct rows){rows, (uint64_t)size};
    return 0;
}

static int pass_element(void *context, const char *name, const char **attributes)
{
    (void)context, (void)name, (void)attributes;
    return 0;
}

/* Fails unless the part is well formed. */
static int read_part(const book_t *self, uint64_t file_size, const char *name, tbox_buffer_t *text)
{
    dfile_zipped_t part;
    if (engine_open_zipped(self->file, file_size, name, &part) <= 0)
        return -1;
    void *parser = engine_new_parser(&(dfile_xml_handlers_t){.start = pass_element}, NULL);
    ssize_t size = parser != NULL ? 1 : -1;
    while (size > 0) {
        if (tbox_buffer_reserve(text, READ_SIZE) < 0 ||
            (size = engine_read_zipped(&part, text->data + text->size, READ_SIZE)) < 0 ||
            engine_parse(parser, (tbox_slice_t){text->data + text->size, (size_t)size}) < 0)
            size = -1;
        else
            text->size += (size_t)size;
    }
    if (parser != NULL)
        engine_free_parser(parser);
    engine_close_zipped(&part);
    return (int)size;
}

/* If the part is a sheet, its rows go back into it. */
static int splice_rows(const book_t *self, engine_spliced_t *part)
{
    static const char folder[] = "xl/worksheets/sheet", opening[] = "<sheetData>";
    if (!tbox_slice_starts(tbox_slice_of(part->name), folder))
        return 0;
    const size_t number = strtoul(part->name + strlen(folder), NULL, 10) - 1;
    const char *found = memmem(part->head.data, part->head.size, opening, strlen(opening));
    if (number >= self->sheet_count || (found == NULL && self->rows[number].size > 0))
        return tbox_fail("libxlsxwriter has left no place for the rows of %s", part->name);
    if (found != NULL) {
        part->tail =
            tbox_slice_from(part->head, (size_t)(found - part->head.data) + strlen(opening));
        part->head.size -= part->tail.size;
        part->fd = fileno(self->rows[number].file);
        part->size = self->rows[number].size;
    }
    return 0;
}

static int zip_again(const book_t *self, uint64_t file_size, const tbox_strings_t *names)
{
    tbox_buffer_t *texts = tbox_new(names->count, sizeof *texts);
    engine_spliced_t *parts = tbox_new(names->count, sizeof *parts);
    int status = texts != NULL && parts != NULL ? 0 : -1;
    for (size_t i = 0; i < names->count && status == 0; i++) {
        if (read_part(self, file_size, names->items[i], &texts[i]) < 0)
            status = tbox_fail("they were not written whole; make room, or set TMPDIR");
        parts[i] = (engine_spliced_t){names->items[i], .head = tbox_buffer_slice(&texts[i])};
        if (status == 0)
            status = splice_rows(self, &parts[i]);
    }
    if (status == 0)
        status = ftruncate(self->file, 0) < 0 ? tbox_fail_errno("cannot write")
                                              : engine_zip(self->file, parts, names->count);
    for (size_t i = 0; i < names->count && texts != NULL; i++)
        tbox_buffer_free(&texts[i]);
    free(texts);
    free(parts);
    return status;
}

static int complete(const book_t *self)
{
    struct stat file;
    if (fstat(self->file, &file) < 0)
        return tbox_fail_errno("cannot examine");
    tbox_strings_t names = {0};
    const int status = engine_list_zipped(self->file, (uint64_t)file.st_size, &names) < 0
                           ? -1
                           : zip_again(self, (uint64_t)file.st_size, &names);
    tbox_strings_free(&names);
    return status;
}

/* Closing calls gmtime, so only one thread at a time may do it. */
static int finish_book(void *book)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    book_t *self = book;
    pthread_mutex_lock(&lock);
    const lxw_error error = lxw.workbook_close(self->workbook);
    pthread_mutex_unlock(&lock);
    self->workbook = NULL;
    return check(error) < 0 || complete(self) < 0 ? within_scratch() : self->file;
}

const dfile_workbook_engine_t engine_workbook = {
    load,         engine_open_zipped, engine_read_zipped, engine_close_zipped, engine_new_parser,
    engine_parse, engine_free_parser, new_book,           new_style,           add_sheet,
    put,          end_sheet,          finish_book,        free_book,
};
#endif
