/* A screen passes, in a few instructions each, the values that a conversion would surely accept.
 * It need not pass them all: whatever it stops at goes through dfile_convert. */
#ifndef DFILE_SCREEN_H
#define DFILE_SCREEN_H

#include "conversion.h"
#include "dfile/batch.h"

typedef struct dfile_screen dfile_screen_t;

/* It is released with free(). */
dfile_screen_t *dfile_screen_new(const dfile_conversion_t *conversion);

/* The size of every value that it passes, once converted; or 0 if it passes only values that the
 * conversion would leave as they are. */
size_t dfile_screen_converted_size(const dfile_screen_t *screen);

/* Returns the first position, from `position` on, whose value does not pass; or the batch's count.
 * If the screen converts and `to` is not NULL, the values are put there, end to end and padded.
 * Until a value has settled the decimal mark or the clock, those that depend on it do not pass. */
size_t dfile_screen_pass(const dfile_converting_t *converting, const dfile_batch_t *batch,
                         size_t position, char *to);

#endif
