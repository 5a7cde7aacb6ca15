/* What one cell holds, judged with no help from the others in its column. */
#ifndef DFILE_CELL_H
#define DFILE_CELL_H

#include "tbox/decimal.h"

typedef struct {
    enum { DFILE_CELL_EMPTY, DFILE_CELL_TEXT, DFILE_CELL_NUMBER, DFILE_CELL_TIME } kind;
    tbox_slice_t text;
    tbox_decimal_t value; /* a time's is its seconds */
} dfile_cell_t;

/* A number that either decimal mark would suit takes `point`. */
dfile_cell_t dfile_read_cell(tbox_slice_t text, char point);

#endif
