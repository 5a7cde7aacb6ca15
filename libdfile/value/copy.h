/* Values of no type are copied byte for byte. These calls find those that would then be read back
 * as another number or time. */
#ifndef DFILE_COPY_H
#define DFILE_COPY_H

#include "dfile/value.h"

/* Whether the options of a field and of an output differ so that its values must be checked. */
bool dfile_copy_needs_check(dfile_type_t source, const dfile_entry_t *output);

/* Fails if the output would give the padded text another meaning than the interpreter does. */
int dfile_check_copy(dfile_interpreter_t *source, const dfile_entry_t *output, tbox_slice_t text);

/* What some values of a field show, as bits. Text among them says that they are no amounts or
 * dates, whatever they look like. */
enum {
    DFILE_SHOWS_POINT = 1,
    DFILE_SHOWS_COMMA = 2,
    DFILE_SHOWS_DAY_FIRST = 4,
    DFILE_SHOWS_MONTH_FIRST = 8,
    DFILE_SHOWS_TEXT = 16,
    DFILE_SHOWS_POINT_OR_GROUP = 32, /* 1.200 */
    DFILE_SHOWS_COMMA_OR_GROUP = 64, /* 1,200 */
    DFILE_SHOWS_EITHER_FIRST = 128,  /* 03/04/2026 */
};

/* Adds what a field of the batch shows, until one of the signs in `enough` is there. */
unsigned dfile_gather_signs(const dfile_batch_t *batch, size_t field, unsigned signs,
                            unsigned enough);

/* Adds the signs that values which can be read in two ways take from their field; or returns -1. */
int dfile_settle_signs(dfile_type_t type, unsigned signs);

/* Fails if a field's values, which show only these signs, need others that its input had. */
int dfile_check_strays(dfile_type_t source, unsigned signs);

/* Fails if values with the new signs cannot follow those with the old in one field. */
int dfile_check_signs(unsigned old, unsigned new);

#endif
