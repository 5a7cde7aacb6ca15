/* The cells of one sheet that are not blank, in order, as its XML streams by. */
#ifndef DFILE_CELLS_H
#define DFILE_CELLS_H

#include "cell_text.h"

/* Its row and its column count from 0. */
typedef struct {
    uint32_t row, column;
    enum {
        DFILE_TEXT_CELL,
        DFILE_EMPTY_STRING_CELL, /* it looks blank, so it alone makes no row or column */
        DFILE_NUMBER_CELL,       /* or a date or a time */
        DFILE_ERROR_CELL,
        DFILE_UNCOMPUTED_CELL, /* a formula with no stored result */
    } kind;
    tbox_slice_t value; /* otherwise empty only for the mark of an empty record */
} dfile_sheet_cell_t;

typedef struct {
    char text[sizeof "XFD4294967295"];
} dfile_cell_name_t;

/* Such as B7. */
dfile_cell_name_t dfile_cell_name(uint32_t row, uint32_t column);

/* The caller sets the first five, and zeroes the rest. It must not move once it is open. */
typedef struct {
    const dfile_contents_t *contents;
    dfile_shared_strings_t *strings;
    char point;
    int (*take)(void *context, const dfile_sheet_cell_t *cell);
    void *context;

    dfile_xml_t xml;
    uint32_t rows, columns; /* up to and with the last row, and the last cell in it */
    bool has_table, in_table, in_row, in_cell;

    char type; /* of the cell: its attribute's first letter, but f for a formula's text */
    bool has_formula, has_value;
    dfile_number_format_t format;
    dfile_cell_text_t text;
} dfile_cells_t;

int dfile_cells_open(dfile_cells_t *self, const char *part);

/* Hands some more cells, or none, to `take`. Returns 1, or 0 once all have been given. */
int dfile_cells_advance(dfile_cells_t *self);
void dfile_cells_close(dfile_cells_t *self);

#endif
