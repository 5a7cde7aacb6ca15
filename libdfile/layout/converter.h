/* Converting the fields of a whole batch.
 *
 * A zeroed converter is ready, and keeps its memory from one batch to the next. It serves one
 * thread at a time. */
#ifndef DFILE_CONVERTER_H
#define DFILE_CONVERTER_H

#include "conversion.h"
#include "dfile/builder.h"

/* In rising order of field. */
typedef struct {
    dfile_conversion_t *items;
    size_t count, capacity;
    tbox_arena_t arena; /* for notations that are made for them */
} dfile_conversions_t;

/* Adds the conversion, if it is needed. */
int dfile_conversions_add(dfile_conversions_t *conversions, dfile_conversion_t conversion);
void dfile_conversions_free(dfile_conversions_t *conversions);

typedef struct dfile_converter {
    const bool *used; /* the caller may set this: other fields are checked, and left as they are */

    /* The values that change: those of each conversion together, in the order of their rows. */
    struct dfile_edit {
        uint32_t row, start, size; /* the last two are in `values` */
    } * edits;
    size_t edit_count, edits_capacity;
    tbox_buffer_t values;
    bool resizes; /* some edit changes a value's size */

    struct dfile_edit_range {
        size_t field, next, end;
    } * ranges; /* for each field that has edits */
    size_t range_count, ranges_capacity;

    bool *refused; /* for each position, if any record was */
    size_t refused_capacity;

    tbox_buffer_t text;
    uint32_t *starts;
    size_t starts_capacity;
} dfile_converter_t;

/* Gives the batch the converted values, in the converter's memory; its rows keep their numbers, and
 * the old text is not touched. Returns 0, or -1; or 1 if some records are `refused`, in which case
 * their bad values stay as they were. */
int dfile_convert_batch(dfile_converter_t *converter, const dfile_conversions_t *conversions,
                        dfile_batch_t *batch);

/* Given a refused record as it was before, leaves the reason, and returns the conversion at fault
 * as the failure left it. */
dfile_converting_t dfile_explain_refusal(const dfile_conversions_t *conversions,
                                         dfile_record_t record);

void dfile_converter_free(dfile_converter_t *converter);

#endif
