/* Writing workbooks through libxlsxwriter, row by row.
 *
 * It keeps each part in a temporary file of its own, and does not notice if the disk fills: the
 * part is then zipped with a piece missing. So the finished workbook is checked. */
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
    uint64_t *rows_sizes; /* of each sheet's XML, within <sheetData> */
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
    free(self->rows_sizes);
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
    if (TBOX_RESERVE(self->rows_sizes, self->capacity, self->sheet_count + 1) < 0)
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
    self->rows_sizes[self->sheet_count++] = (uint64_t)size;
    self->workbook->options.use_zip64 |= size > INT32_MAX;
    return 0;
}

/* Reads a part, but for so many bytes after <sheetData>. */
static int read_around_rows(dfile_zipped_t *part, uint64_t rows_size, tbox_buffer_t *kept)
{
    static const char opening[] = "<sheetData>";
    size_t rows_start = 0;
    ssize_t size;
    do {
        if (tbox_buffer_reserve(kept, READ_SIZE) < 0 ||
            (size = engine_read_zipped(part, kept->data + kept->size, READ_SIZE)) < 0)
            return -1;
        kept->size += (size_t)size;
        const char *found = rows_size > 0 && rows_start == 0
                                ? memmem(kept->data, kept->size, opening, strlen(opening))
                                : NULL;
        if (found != NULL)
            rows_start = (size_t)(found - kept->data) + strlen(opening);
        const size_t passed = rows_start > 0 ? tbox_min(rows_size, kept->size - rows_start) : 0;
        memmove(kept->data + rows_start, kept->data + rows_start + passed,
                kept->size - rows_start - passed);
        kept->size -= passed;
        rows_size -= passed;
    } while (size > 0);
    return rows_size == 0 ? 0 : -1;
}

static int pass_element(void *context, const char *name, const char **attributes)
{
    (void)context, (void)name, (void)attributes;
    return 0;
}

/* A sheet is well formed without its rows only if they have their whole size. */
static int check_part(const book_t *self, uint64_t file_size, const char *name, uint64_t rows_size)
{
    dfile_zipped_t part;
    if (engine_open_zipped(self->file, file_size, name, &part) <= 0)
        return -1;
    tbox_buffer_t kept = {0};
    void *parser = engine_new_parser(&(dfile_xml_handlers_t){.start = pass_element}, NULL);
    const bool is_whole = parser != NULL && read_around_rows(&part, rows_size, &kept) == 0 &&
                          engine_parse(parser, tbox_buffer_slice(&kept)) == 0 &&
                          engine_parse(parser, tbox_slice_of("")) == 0;
    if (parser != NULL)
        engine_free_parser(parser);
    tbox_buffer_free(&kept);
    engine_close_zipped(&part);
    return is_whole ? 0 : -1;
}

static int check_parts(const book_t *self)
{
    static const char *const names[] = {
        "[Content_Types].xml", "_rels/.rels",         "docProps/app.xml",
        "docProps/core.xml",   "xl/workbook.xml",     "xl/_rels/workbook.xml.rels",
        "xl/styles.xml",       "xl/theme/theme1.xml",
    };
    struct stat file;
    if (fstat(self->file, &file) < 0)
        return tbox_fail_errno("cannot examine");
    int status = 0;
    for (size_t i = 0; i < TBOX_COUNT(names) && status == 0; i++)
        status = check_part(self, (uint64_t)file.st_size, names[i], 0);
    for (size_t i = 0; i < self->sheet_count && status == 0; i++) {
        char name[64];
        snprintf(name, sizeof name, "xl/worksheets/sheet%zu.xml", i + 1);
        status = check_part(self, (uint64_t)file.st_size, name, self->rows_sizes[i]);
    }
    return status < 0 ? tbox_fail("they were not written whole; make room, or set TMPDIR") : 0;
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
    return check(error) < 0 || check_parts(self) < 0 ? within_scratch() : self->file;
}

const dfile_workbook_engine_t engine_workbook = {
    load,         engine_open_zipped, engine_read_zipped, engine_close_zipped, engine_new_parser,
    engine_parse, engine_free_parser, new_book,           new_style,           add_sheet,
    put,          end_sheet,          finish_book,        free_book,
};
#endif
