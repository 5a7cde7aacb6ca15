/* A checksum of each item's line, which shows when a list has been edited since it was run.
 *
 * The state file has no room for them, so they are in a hidden file beside it: eight hex digits and
 * a newline for each item. Anything else there means that the checksum is not known. Every call but
 * the first needs the state's lock. */
#ifndef CHECKSUMS_H
#define CHECKSUMS_H

#include "input.h"
#include "state.h"

/* To free. */
char *checksums_path(const state_t *state);

int checksums_set(const char *path, const state_t *state, uint64_t number, tbox_slice_t line);

/* Fails if the line of an item that has ended is not the one that was run, and adds the checksums
 * that are not known. With `retrying`, a failed item's line may have been corrected. */
int checksums_verify(const char *path, state_t *state, const input_t *input, bool retrying);

#endif
