#include "cell.h"

#include "tbox/calendar.h"

dfile_cell_t dfile_read_cell(tbox_slice_t text, char point)
{
    dfile_cell_t cell = {DFILE_CELL_NUMBER, .text = tbox_slice_trim(text)};
    const char other = tbox_decimal_mark(point) == '.' ? ',' : '.';
    tbox_time_t time;
    if (cell.text.size == 0)
        cell.kind = DFILE_CELL_EMPTY;
    else if (tbox_decimal_parse(text, (char)(point | TBOX_ACCOUNTING), &cell.value) ==
                 TBOX_NUMBER ||
             tbox_decimal_parse(text, (char)(other | TBOX_ACCOUNTING), &cell.value) == TBOX_NUMBER)
        return cell;
    else if (tbox_time_parse(text, &time))
        cell = (dfile_cell_t){DFILE_CELL_TIME, cell.text, {tbox_time_seconds(&time), 0}};
    else
        cell.kind = DFILE_CELL_TEXT;
    return cell;
}
