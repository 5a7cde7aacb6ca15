/* Turning fixed-length records into a batch's text, many at a time. */
#ifndef DFILE_FIXED_GRID_H
#define DFILE_FIXED_GRID_H

#include "cobol_quick.h"
#include "fixed_decode.h"

/* It serves one block. */
typedef struct {
    size_t most_rows; /* that can be added at once */

    dfile_index_t *index;
    dfile_decoder_t decoder;
    struct dfile_slot *slots; /* by field */
    dfile_stretch_t stretch;
    uint64_t *bitmaps[13];
    tbox_buffer_t fulls; /* the records that had to be completed */
    tbox_buffer_t value;
} dfile_grid_t;

/* Close it even if this fails. */
int dfile_grid_open(dfile_grid_t *self, dfile_index_t *index);
void dfile_grid_close(dfile_grid_t *self);

/* Adds each sound span's values to the index's copy, or gives the span its flaw. */
int dfile_grid_add(dfile_grid_t *self, dfile_span_t spans[], size_t count);

#endif
