/* Workbooks, as the rest of the library meets them.
 *
 * A sheet reaches its reader as CSV, so titles, totals and the options of delimited text apply to
 * it as to any saved file. Each row is one line, and so lines have their rows' numbers. Two bytes
 * that UTF-8 never has make that possible:
 *
 *     row 3   Ann | 12.50 | two lines       Ann,12.50,"two<FE>lines"
 *     row 4   Bob | #N/A  |                 Bob,#N/A,,<FF>cell B4 holds the error #N/A
 *
 * An empty string is two quotes, and a blank cell is nothing.
 *
 * An output's records are encoded as cells and wait in a spool. They become a workbook when the run
 * publishes, together with the other outputs that are sheets of the same file. */
#ifndef DFILE_SHEET_H
#define DFILE_SHEET_H

#include "../read/member.h"
#include "dfile/rejects.h"

/* Excel's limits. A cell's is in UTF-16 units. */
enum { DFILE_SHEET_ROWS = 1 << 20, DFILE_SHEET_COLUMNS = 1 << 14, DFILE_LONGEST_CELL = 32767 };

/* Makes the member's source, which is a workbook, the lines of one sheet, and adds that sheet to
 * the member's name. */
int dfile_sheet_open(dfile_member_t *member, const dfile_entry_t *entry);

/* For parsed values. */
void dfile_sheet_restore_line_breaks(char *text, size_t size);

/* Leaves the reason why a record is DFILE_BAD_CELL. */
void dfile_sheet_explain(tbox_slice_t line);

/* Has a reject name its field's cell, and makes its text plain CSV. It then points into `room`. */
int dfile_sheet_mend_reject(const dfile_member_t *member, dfile_reject_t *reject,
                            tbox_buffer_t *room);

static inline const char *dfile_sheet_name(const dfile_entry_t *output)
{
    return output->sheet != NULL ? output->sheet : "Sheet1";
}

/* Fails if the writer's records could not be a sheet. */
int dfile_sheet_check(const dfile_writer_t *writer);

/* Fails if the part has no room for so many more records. */
int dfile_sheet_count_rows(dfile_part_t *part, size_t count);

/* Links the parts that are sheets of one file. The first of them will write it. */
int dfile_sheets_gather(dfile_writer_t *const writers[], size_t writer_count);

/* Writes the workbook of such a first part to its sink. */
int dfile_sheets_write(dfile_part_t *first);

#endif
