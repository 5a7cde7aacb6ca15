/* An unload file tells NULL from the empty string, and a batch has only empty values. So the parser
 * marks each empty string in the spare byte after it, and the encoder of another unload file looks
 * that up in the record that its own came from. */
#ifndef DFILE_EMPTINESS_H
#define DFILE_EMPTINESS_H

#include "dfile/batch.h"

/* Whether the block that the batch came from has an empty string. */
bool dfile_has_empty_strings(const dfile_batch_t *batch);

/* Whether that block is still there, and has a field of this name. */
bool dfile_can_trace(const dfile_batch_t *batch, const char *field);

/* For an empty value: whether the field of that name was an empty string as it was read. */
bool dfile_was_empty_string(const dfile_batch_t *batch, size_t position, const char *field);

#endif
