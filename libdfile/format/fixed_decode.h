/* Turning one column of a fixed-length record into text. */
#ifndef DFILE_FIXED_DECODE_H
#define DFILE_FIXED_DECODE_H

#include "fixed_format.h"

/* It serves one thread. */
typedef struct {
    const dfile_fixed_t *fixed;
    size_t field_count;
    char space;
    dfile_transcoder_t transcoder;
    bool *is_absent; /* by field: it is in an unused entry of a table; or NULL for no tables */
    size_t bad_field, bad_byte;
} dfile_decoder_t;

/* Close it even if this fails. */
int dfile_decoder_open(dfile_decoder_t *self, const dfile_fixed_t *fixed, size_t field_count);
void dfile_decoder_close(dfile_decoder_t *self);

/* Makes a stored record *full*, with all its columns in their places, and sets `is_absent`. */
dfile_flaw_t dfile_decoder_complete(dfile_decoder_t *self, tbox_slice_t record, char *full);

/* The most that a column's text can take. */
size_t dfile_decoder_room(const dfile_fixed_t *fixed, const dfile_column_t *column);

/* Writes a value of a full, padded record. Returns its end, or NULL if it is wrong. */
char *dfile_decoder_read(dfile_decoder_t *self, const dfile_column_t *column, const char *record,
                         char *to);

static inline bool dfile_is_wanted(const dfile_index_t *index, size_t field)
{
    return index->wanted.used == NULL || index->wanted.used[field] ||
           index->format->fixed->columns[field].is_checked;
}

/* A number is checked even if it is not wanted. */
static inline bool dfile_is_decoded(const dfile_index_t *index, size_t field)
{
    return dfile_is_wanted(index, field) ||
           index->format->fixed->columns[field].usage != DFILE_CHARACTERS;
}

/* Leaves the reason why a record has a DFILE_BAD_COLUMN. Returns that field's name, or NULL. */
const char *dfile_fixed_explain_column(const dfile_index_t *index, tbox_slice_t record);

#endif
