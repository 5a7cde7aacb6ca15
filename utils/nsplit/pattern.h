/* The names of the pieces. In a pattern, %d is the piece's number, %3d and %03d pad it, and %% is
 * a percent sign. */
#ifndef PATTERN_H
#define PATTERN_H

#include "tbox/memory.h"

/* Replaces the text of `name`. Fails if the pattern has no %d, or any other conversion. */
int pattern_fill(const char *pattern, size_t number, tbox_buffer_t *name);

/* Adds the files that exist and have the name of a piece numbered `least` or more. */
int pattern_find(const char *pattern, size_t least, tbox_strings_t *paths);

#endif
