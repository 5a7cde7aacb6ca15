/* What the ways of inspecting a flow share: adding steps from text, and looking at records. */
#ifndef FLOW_VISIT_H
#define FLOW_VISIT_H

#include "flow/steps.h"

/* Adds the steps that the text has. None may name a dfile or a stream. */
flow_stream_t *flow_add_steps(flow_stream_t *input, const char *format, ...) TBOX_PRINTF(2);

/* Has the stream's records shown to a function, in order, one batch at a time. */
typedef int flow_visitor_t(void *context, const dfile_batch_t *batch);
int flow_visit(flow_stream_t *input, flow_visitor_t *visit, void *context);

/* A stream's records, in memory, once the run has been executed. */
typedef struct {
    const dfile_layout_t *layout;
    dfile_builder_t builder;
} flow_collection_t;

flow_collection_t *flow_collect(flow_stream_t *input);

static inline size_t flow_collected_count(const flow_collection_t *collection)
{
    return collection->builder.batch.count;
}

tbox_slice_t flow_collected(const flow_collection_t *collection, size_t record, size_t field);

/* Appends NAME=VALUE, after a comma unless it is the first. */
int flow_show_field(tbox_buffer_t *text, bool is_first, const char *name, tbox_slice_t value);

/* Appends a value, with any byte that would break its line made a space. */
int flow_show_value(tbox_buffer_t *text, tbox_slice_t value);

/* Points the entry at a new scratch file, which has these bytes and lasts as long as the run.
 * Returns its descriptor. */
int flow_use_scratch(flow_run_t *run, dfile_entry_t *entry, tbox_slice_t bytes);

#endif
