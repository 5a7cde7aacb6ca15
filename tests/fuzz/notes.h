/* Records as one string of bytes, for comparing. */
#ifndef NOTES_H
#define NOTES_H

#include "dfile/batch.h"

void note_batch(tbox_buffer_t *notes, const dfile_batch_t *batch);

/* Notes each value; or, if the file is refused, nothing but that. `lenient` allows rejects. */
tbox_buffer_t read_file(dfile_entry_t *entry, char *path, unsigned block_size, bool lenient);

/* Frees both. */
void require_same(tbox_buffer_t a, tbox_buffer_t b);

#endif
