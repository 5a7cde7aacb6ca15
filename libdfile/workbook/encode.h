/* Records as they wait to become a sheet's rows.
 *
 * A record is its size, as a uint32_t, and then its cells. A cell is a byte for its style and,
 * unless it is blank, a byte for its width and then a double, or a string with its NUL. */
#ifndef DFILE_WORKBOOK_ENCODE_H
#define DFILE_WORKBOOK_ENCODE_H

#include "number_format.h"
#include "tbox/memory.h"

enum { DFILE_MOST_SECOND_PLACES = 3, DFILE_WIDEST_COLUMN = 60 };

typedef enum {
    DFILE_BLANK_STYLE,
    DFILE_TEXT_STYLE,
    DFILE_CODE_STYLE, /* text that a spreadsheet would take for more, if it were typed again */
    DFILE_HEADING_STYLE,
    DFILE_RIGHT_HEADING_STYLE,
    DFILE_EMPTY_RECORD_STYLE,
    DFILE_DIGITS_STYLE, /* such text of digits alone, which lines up with its column's numbers */
    DFILE_DATE_STYLE,   /* this and the rest are of doubles */
    DFILE_TIME_STYLE,   /* add its places to this, and to the next */
    DFILE_NUMBER_STYLE = DFILE_TIME_STYLE + DFILE_MOST_SECOND_PLACES + 1,
    DFILE_STYLE_COUNT = DFILE_NUMBER_STYLE + DFILE_MOST_CELL_PLACES + 1,
} dfile_style_t;

/* The most that a cell of such a text takes. */
size_t dfile_text_cell_size(size_t text_size);

/* Writes the cell of a text, and returns its end; or NULL. */
char *dfile_put_text_cell(char *to, tbox_slice_t text);

#endif
