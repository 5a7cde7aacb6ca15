/* Which outputs may be sheets, and which are sheets of the same workbook. */
#include <fcntl.h>
#include <unistd.h>

#include "../format/encode.h"
#include "../write/output.h"
#include "read.h"
#include "sheet.h"
#include "tbox/file.h"
#include "tbox/text.h"

enum { LONGEST_SHEET_NAME = 31 };

static int check_name(const char *name)
{
    const tbox_slice_t text = tbox_slice_of(name);
    if (dfile_require_utf8(text, "a sheet's name") < 0)
        return -1;
    size_t units = 0;
    bool is_sound = name[0] != '\'' && name[text.size - 1] != '\'' && !strpbrk(name, "[]:*?/\\") &&
                    !tbox_is_keyword(text, "history");
    for (const char *at = name; *at != '\0';) {
        const uint32_t code = tbox_utf8_take(&at);
        is_sound &= code >= ' ';
        units += 1 + (code > 0xffff);
    }
    if (is_sound && units <= LONGEST_SHEET_NAME)
        return 0;
    return tbox_fail("Excel takes no sheet named %s; a name has up to %d characters, none of "
                     "[]:*?/\\ and no ' at either end, and is not History",
                     tbox_show(text).text, LONGEST_SHEET_NAME);
}

int dfile_sheet_check(const dfile_writer_t *writer)
{
    if (dfile_require_workbooks(true) < 0 || check_name(dfile_sheet_name(writer->entry)) < 0)
        return -1;
    if (writer->layout->count > DFILE_SHEET_COLUMNS)
        return tbox_fail("%zu fields are more than a sheet's limit of %d columns",
                         writer->layout->count, DFILE_SHEET_COLUMNS);
    for (size_t field = 0; field < writer->layout->count; field++)
        if (dfile_require_utf8(tbox_slice_of(writer->layout->names[field]), "a workbook") < 0)
            return tbox_fail_within("a field's name");
    return 0;
}

int dfile_sheet_count_rows(dfile_part_t *part, size_t count)
{
    const dfile_entry_t *entry = part->writer->entry;
    part->sheet.record_count += count;
    if (entry->skip + entry->header + part->sheet.record_count <= DFILE_SHEET_ROWS)
        return 0;
    return tbox_fail("the sheet would have more rows than Excel's limit of 1,048,576; write CSV, "
                     "or partition the output");
}

static const dfile_part_t *find_sheet(const dfile_part_t *part, const char *name)
{
    for (; part != NULL; part = part->sheet.next)
        if (tbox_equal_ignoring_case(tbox_slice_of(dfile_sheet_name(part->writer->entry)),
                                     tbox_slice_of(name)))
            break;
    return part;
}

static int join(dfile_part_t *first, dfile_part_t *part)
{
    const char *name = dfile_sheet_name(part->writer->entry);
    if (find_sheet(first, name) != NULL)
        return tbox_fail("%s: two outputs are its sheet %s; give each its own, with the option "
                         "sheet=NAME",
                         part->path, tbox_show(tbox_slice_of(name)).text);
    while (first->sheet.next != NULL)
        first = first->sheet.next;
    first->sheet.next = part;
    part->sheet.is_later = true;
    return 0;
}

/* The workbooks are known by their paths, with the links and dots of their folders resolved. */
static int add_to_workbook(tbox_table_t *firsts, dfile_part_t *part)
{
    const char *target = tbox_outfile_target(part->file);
    const char *path = target != NULL ? target : part->path, *slash = strrchr(path, '/');
    char *folder = tbox_parent(path), *real = folder != NULL ? realpath(folder, NULL) : NULL;
    char *key = folder != NULL ? tbox_format("%s/%s", real != NULL ? real : folder,
                                             slash != NULL ? slash + 1 : path)
                               : NULL;
    bool is_new;
    void *first;
    int status = key != NULL ? tbox_table_lookup(firsts, tbox_slice_of(key), sizeof(dfile_part_t *),
                                                 &is_new, &first)
                             : -1;
    if (status >= 0 && is_new)
        *(dfile_part_t **)first = part;
    else if (status >= 0)
        status = join(*(dfile_part_t **)first, part);
    free(key);
    free(real);
    free(folder);
    return status < 0 ? -1 : 0;
}

/* Whoever names a sheet may think that the others will stay. A file that cannot be read as a
 * workbook is replaced, as any output is. */
static int check_other_sheets(const dfile_part_t *first)
{
    const char *target = tbox_outfile_target(first->file);
    if (target == NULL || first->archive != NULL ||
        (first->writer->entry->sheet == NULL && first->sheet.next == NULL))
        return 0;
    const int fd = open(target, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    struct stat file;
    tbox_strings_t names = {0};
    if (fstat(fd, &file) == 0)
        dfile_list_filled_sheets((dfile_package_t){fd, (uint64_t)file.st_size}, &names);
    close(fd);
    int status = 0;
    for (size_t i = 0; i < names.count && status == 0; i++)
        if (find_sheet(first, names.items[i]) == NULL)
            status = tbox_fail("%s: its sheet %s would be lost, as a workbook is replaced whole; "
                               "write all its sheets in one flow, or remove the file first",
                               first->path, tbox_show(tbox_slice_of(names.items[i])).text);
    tbox_strings_free(&names);
    return status;
}

int dfile_sheets_gather(dfile_writer_t *const writers[], size_t writer_count)
{
    bool has_sheets = false;
    for (size_t i = 0; i < writer_count; i++)
        has_sheets |= writers[i]->entry->format.dialect.is_sheet;
    if (!has_sheets)
        return 0;

    tbox_table_t firsts;
    int status = tbox_table_init(&firsts);
    for (size_t i = 0; i < writer_count; i++)
        for (size_t j = 0; j < writers[i]->part_count && status == 0; j++)
            if (writers[i]->entry->format.dialect.is_sheet)
                status = add_to_workbook(&firsts, writers[i]->parts[j]);
    tbox_table_free(&firsts);

    for (size_t i = 0; i < writer_count; i++)
        for (size_t j = 0; j < writers[i]->part_count && status == 0; j++)
            if (writers[i]->entry->format.dialect.is_sheet && !writers[i]->parts[j]->sheet.is_later)
                status = check_other_sheets(writers[i]->parts[j]);
    return status;
}
