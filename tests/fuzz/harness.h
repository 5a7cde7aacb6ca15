/* What the fuzz targets share. A target defines fuzz_one, and runs with an empty environment but
 * for CFGPATH, which is a private directory. Nothing that an input names is run or written. */
#ifndef HARNESS_H
#define HARNESS_H

#include "tbox/memory.h"

/* The input is padded, and a NUL follows it. */
void fuzz_one(tbox_slice_t input);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Checks that the reason just left is one line of text. */
void fuzz_check_reason(void);

/* Writes a file in the private directory. Its path lasts until the next call. */
char *fuzz_file(const char *name, tbox_slice_t bytes);

/* Takes the input's first byte, or 0 if it has none. */
unsigned fuzz_take_byte(tbox_slice_t *input);

/* Takes the input up to a form feed, which lets one input be several files. */
tbox_slice_t fuzz_take_part(tbox_slice_t *input);

/* Calls a part of a utility, which may end in tool_die. Then it returns false, having freed what
 * the call had allocated, as the end of the program would. */
bool fuzz_survives(void (*call)(const char *path), const char *path);

/* Whether the text may hold a regular expression on which the C library could spend for ever. */
bool fuzz_has_costly_pattern(tbox_slice_t text);

#endif
