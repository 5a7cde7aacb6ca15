/* Telling whether one cell is empty, a number, a time or a name. */
#include "cell.h"

dfile_cell_t dfile_read_cell(tbox_slice_t text)
{
    tbox_numeral_t numeral = {0};
    tbox_time_t time;
    const tbox_class_t kind = tbox_classify(text);
    if (kind == TBOX_IS_NUMBER)
        tbox_read_numeral(text, &numeral);
    else if (kind == TBOX_IS_TIME && tbox_read_time(text, &time) != TBOX_SHORT_YEAR)
        numeral.number.units = tbox_time_seconds(&time);

    dfile_cell_t cell = {kind, tbox_slice_trim(text), {numeral.number, numeral.number}};
    if (numeral.is_ambiguous)
        cell.values[numeral.point == '.' ? DFILE_BY_COMMA : DFILE_BY_POINT].scale = 0;
    return cell;
}
