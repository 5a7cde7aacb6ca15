/* What one cell holds, judged with no help from the others in its column. */
#ifndef DFILE_CELL_H
#define DFILE_CELL_H

#include "tbox/value.h"

/* 1,200 has two values: one where the decimal mark is a point, and one where it is a comma. */
enum { DFILE_BY_POINT, DFILE_BY_COMMA, DFILE_MARK_COUNT };

typedef struct {
    tbox_class_t kind;
    tbox_slice_t text;
    tbox_decimal_t values[DFILE_MARK_COUNT]; /* a time's are its seconds */
} dfile_cell_t;

dfile_cell_t dfile_read_cell(tbox_slice_t text);

#endif
