/* Likely slips: a look at the first records, for values that are about to be put in the order of
 * their bytes though they seem to have another.
 *
 * Only the first few batches of a stream are looked at, whichever threads take them, so the same
 * input always draws the same warning. Any thread may call these. */
#ifndef DFILE_SLIPS_H
#define DFILE_SLIPS_H

#include <stdatomic.h>

#include "dfile/frame.h"

enum { DFILE_FIRST_BATCHES = 4 };

typedef enum {
    DFILE_NO_SLIP,
    DFILE_NUMBERS_SLIP, /* most are numbers, and bytes order some of those wrongly */
    DFILE_DATES_SLIP,   /* most are dates that do not start with the year */
} dfile_slip_t;

/* For a field that is to be sorted, or whose least or greatest value is wanted. A field that has a
 * type has no slip, nor has any in a later batch. */
dfile_slip_t dfile_slip_in_order(const dfile_frame_t *frame, size_t field);

/* The same for two fields that are compared within each record. They may be one field. */
dfile_slip_t dfile_slip_in_comparison(const dfile_frame_t *frame, size_t field, size_t other);

/* For a field whose values are about to be put among others, which have this `point`: warns, unless
 * `warned` is set, if a number would then be misread. It looks at every batch. */
void dfile_doubt_decimal_mark(const dfile_frame_t *frame, size_t field, char point,
                              atomic_bool *warned);

/* For a field that is to be matched with one of dates or times: warns in the same way if it has no
 * type, and its first value is a date in another spelling. */
void dfile_doubt_date_spelling(const dfile_frame_t *frame, size_t field, atomic_bool *warned);

/* Whether it is like 31/12/2025, 12-31-2025, 31-DEC-25 or Dec 31, 2025. A clock may follow. */
bool dfile_is_date_with_late_year(tbox_slice_t value);

/* Warns "OWNER: field NAME: PROBLEM; REMEDY", unless there is no slip or `warned` is set, and sets
 * it. The remedy says what to type, both to mend the order and to keep it. */
void dfile_warn_of_slip(atomic_bool *warned, dfile_slip_t slip, const dfile_layout_t *layout,
                        size_t field, const char *remedy);

#endif
