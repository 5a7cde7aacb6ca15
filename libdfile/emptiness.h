/* An unload file tells NULL from the empty string, and a batch has only empty values. So the parser
 * marks each empty string in the spare byte after it, and the encoder of another unload file looks
 * that up in the record that its own came from. */
#ifndef DFILE_EMPTINESS_H
#define DFILE_EMPTINESS_H

#include "dfile/batch.h"

typedef enum { DFILE_WAS_NULL, DFILE_WAS_EMPTY_STRING, DFILE_WAS_EITHER } dfile_emptiness_t;

/* Until some reader of this process has met an empty string, every empty value is NULL. */
void dfile_note_empty_strings(void);
bool dfile_any_empty_strings(void);

/* For an empty value: what the field of that name was in the record as it was read. */
dfile_emptiness_t dfile_emptiness_of(const dfile_batch_t *batch, size_t position,
                                     const char *field);

#endif
