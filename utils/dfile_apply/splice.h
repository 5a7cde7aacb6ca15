/* Writing the master with a delta applied. */
#ifndef SPLICE_H
#define SPLICE_H

#include "delta.h"

/* Reads the master, which has keys, and closes it. If it is `sorted`, so is the output. */
void splice_master(job_input_t *master, const delta_t *delta, bool sorted, dfile_writer_t *writer);

#endif
