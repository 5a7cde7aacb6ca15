/* Where bad records are set aside. Each is written as PLACE, TAB, REASON, TAB, and the record as
 * it stood. Several readers may share one file; each one's rejects come together, in the order in
 * which the readers were opened, whatever the timing of their threads. */
#ifndef DFILE_REJECTS_H
#define DFILE_REJECTS_H

#include <stdint.h>

#include "tbox/outfile.h"

typedef struct dfile_rejects dfile_rejects_t;

/* The reader that meets reject number `most` + 1 fails. */
dfile_rejects_t *dfile_rejects_open(const char *path, uint64_t most);

/* Once the readers are done: the file, written but not sealed, for dfile_publish. */
tbox_outfile_t *dfile_rejects_finish(dfile_rejects_t *rejects);

void dfile_rejects_close(dfile_rejects_t *rejects);

#endif
