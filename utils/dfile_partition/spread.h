/* Spreading an input's records over the partitions. */
#ifndef SPREAD_H
#define SPREAD_H

#include "scheme.h"

/* Reads the input, and closes it. */
void spread(job_input_t *input, size_t field, scheme_t *scheme);

#endif
