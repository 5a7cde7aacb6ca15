/* An item's command line: COMMAND and its arguments, with the item's data put in. */
#ifndef ARGUMENTS_H
#define ARGUMENTS_H

#include "tbox/memory.h"

bool has_placeholder(const char *word);

/* Fills an empty list from `words`, which end with NULL. What is put in is not looked at again.
 * Returns ARGUMENTS_UNFIT, with a reason, if the data would become code in a shell's script. */
enum { ARGUMENTS_UNFIT = 1 };
int arguments_fill(char *const words[], tbox_slice_t data, tbox_strings_t *argv);

#endif
