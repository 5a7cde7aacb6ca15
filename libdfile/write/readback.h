/* Checking that the fields which an output does not type will be read back as they are meant. */
#ifndef DFILE_READBACK_H
#define DFILE_READBACK_H

#include "output.h"

/* For the records of one layout. It goes with its writer, and any thread may use it. */
typedef struct dfile_readback dfile_readback_t;

dfile_readback_t *dfile_readback_new(dfile_writer_t *writer, const dfile_layout_t *from);
void dfile_readbacks_free(dfile_readback_t *readbacks);

/* Whether more records could make any difference. */
bool dfile_readback_is_watching(const dfile_readback_t *readback);

/* Given records as they will be written. A failure names the record. */
int dfile_readback_check(dfile_readback_t *readback, const dfile_batch_t *batch);

/* Once all are written: fails if a field has lost the signs that its values are read by. */
int dfile_readback_finish(const dfile_writer_t *writer);

/* Fails if the records written cannot follow these, of the file that they are appended to. */
int dfile_check_appended(const dfile_writer_t *writer, const dfile_batch_t *old);

#endif
