/* The places of a block of records, as a short list.
 *
 * A record has one byte there: how far it comes after the one before, in the same file. If that
 * cannot be said, the byte is 0, and the whole place follows. */
#ifndef FLOW_PLACES_H
#define FLOW_PLACES_H

#include "flow/pack.h"

/* Appends the list for the frame's selected records. */
int flow_list_places(flow_run_t *run, const dfile_frame_t *frame, tbox_buffer_t *bytes);

/* Returns the size of the list. */
size_t flow_read_places(const char *list, size_t count, dfile_place_t places[]);

#endif
