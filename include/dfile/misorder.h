/* Whether the order of bytes misplaces a field's numbers or times, as it does 9 and 10.
 *
 *     dfile_misorder_new -> add, on any threads... -> check -> free
 *
 * Every value counts, wherever it stands. A field with a tenth as much other text is taken to be
 * text, and passes. */
#ifndef DFILE_MISORDER_H
#define DFILE_MISORDER_H

#include "dfile/frame.h"

typedef struct dfile_misorder dfile_misorder_t;

/* The strings are borrowed. */
typedef struct {
    const char *dfile, *field;
    dfile_type_t type;    /* by which bounds are read */
    bool only_late_years; /* only dates that do not start with their year matter */
    const char *advice_for_numbers, *advice_for_times;
} dfile_misorder_plan_t;

dfile_misorder_t *dfile_misorder_new(dfile_misorder_plan_t plan);

/* Adds the selected values of a field that has its text. */
int dfile_misorder_add(dfile_misorder_t *misorder, const dfile_frame_t *frame, size_t field);

/* Once there are bounds, it matters only on which side of each of them a value falls. */
int dfile_misorder_add_bound(dfile_misorder_t *misorder, tbox_slice_t bound);

/* Fails with two values that are misplaced, and the advice. */
int dfile_misorder_check(const dfile_misorder_t *misorder);

void dfile_misorder_free(dfile_misorder_t *misorder);

#endif
