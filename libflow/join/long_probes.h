/* Matching the probes that reach past the next slab. */
#ifndef FLOW_JOIN_LONG_PROBES_H
#define FLOW_JOIN_LONG_PROBES_H

#include "sweep.h"

/* For each record that is added to the chunk. */
int flow_touch_bundles(sweep_t *self, tbox_slice_t key, const char *record);

/* For the chunk, once it is indexed. Leaves `is_needed` true if some long probe lacks matches. */
int flow_look_up_bundles(sweep_t *self);

#endif
