/* Turning the columns of fixed-length records into text. */
#ifndef DFILE_FIXED_DECODE_H
#define DFILE_FIXED_DECODE_H

#include "fixed_format.h"

/* It serves one thread. */
typedef struct {
    const dfile_fixed_t *fixed;
    size_t field_count;
    char space;
    dfile_transcoder_t transcoder;

    struct dfile_column_plan *plans; /* by field */
    size_t most;                     /* the room that a record's values can need */
    unsigned char last_digits[256];  /* what the last byte of a signed zoned number stands for */

    tbox_buffer_t full; /* a record with all its columns in their places */
    bool *is_absent;    /* by field: it is in an unused entry of a table; or NULL for no tables */

    bool has_fillers, met_filled_filler; /* of a layout; the second is more than spaces or zeros */
    bool explains;                       /* a DFILE_BAD_COLUMN is to leave its reason, and these: */
    size_t bad_field, bad_byte;
} dfile_decoder_t;

/* `used` is by field, or NULL for all. Close it even if this fails. */
int dfile_decoder_open(dfile_decoder_t *self, const dfile_fixed_t *fixed, size_t field_count,
                       const bool used[]);
void dfile_decoder_close(dfile_decoder_t *self);

/* Optional, given all the records that will be added: checks the unused numbers now, a column at a
 * time, which is quicker. */
void dfile_decoder_check_unused(dfile_decoder_t *self, tbox_slice_t records);

/* Adds a padded record's values to the index's copy, or gives the span its flaw. */
int dfile_decoder_add(dfile_decoder_t *self, dfile_index_t *index, dfile_span_t *span);

#endif
