/* From a sheet's cells to the lines of CSV that sheet.h describes. */
#ifndef DFILE_LINES_H
#define DFILE_LINES_H

#include "cells.h"

/* The caller sets the first four, and zeroes the rest. */
typedef struct {
    uint32_t first_column, end_column; /* every line that has a value has these */
    char point;
    bool trims;

    tbox_buffer_t text; /* the caller may take from it at any time */
    uint32_t row, column;
    bool is_open;         /* the line of that row, at the value of that column */
    tbox_buffer_t remark; /* on its first bad cell */
    uint8_t *marks;       /* for each column, the decimal marks that it has shown */

    /* The columns of a row's empty strings, until it turns out to have something else too. */
    uint32_t waiting_row, *waiting;
    size_t waiting_count, waiting_capacity;
} dfile_lines_t;

/* A dfile_cells_t's `take`. */
int dfile_lines_add(void *context, const dfile_sheet_cell_t *cell);

/* Ends the last line. */
int dfile_lines_finish(dfile_lines_t *self);
void dfile_lines_free(dfile_lines_t *self);

#endif
