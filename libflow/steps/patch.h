/* Upserts that lack some of the master's fields. Each is held as its values, and is encoded when
 * its turn comes, with the other fields of the master record that it replaces. */
#ifndef FLOW_PATCH_H
#define FLOW_PATCH_H

#include "flow/encode.h"

typedef struct flow_patcher flow_patcher_t;

/* Whether the output has a field that the master has and the upserts lack. */
bool flow_needs_patching(const dfile_layout_t *upserts, const dfile_layout_t *master,
                         const dfile_writer_t *writer);

/* It is the run's, and is for one thread at a time. */
flow_patcher_t *flow_patcher_new(flow_run_t *run, const dfile_layout_t *upserts,
                                 const dfile_layout_t *master, dfile_writer_t *writer);

/* Appends all the values of the upsert at this position. */
int flow_patch_hold(dfile_frame_t *upserts, size_t position, tbox_buffer_t *held);

/* Turns those values into an encoded record, which lasts until the next call, and is empty if the
 * output's filter drops it. With no `master` the other fields are empty. */
int flow_patch(flow_patcher_t *self, tbox_slice_t *record, dfile_frame_t *master, size_t position);

#endif
