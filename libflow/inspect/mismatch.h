/* How a stream's records differ from those that a test expects. */
#ifndef FLOW_MISMATCH_H
#define FLOW_MISMATCH_H

#include "visit.h"

/* The two have the same fields. It appends comments in TAP, or nothing if the records are equal, as
 * = has it, and in the same order. */
int flow_report_mismatch(const char *name, const flow_collection_t *expected,
                         const flow_collection_t *actual, tbox_buffer_t *text);

#endif
