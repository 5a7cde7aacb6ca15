/* The plainer steps, for building a plan. Each constructor returns the stream that the step gives,
 * or NULL; and given a NULL stream it passes the failure on, so that calls can be chained. */
#ifndef FLOW_STEPS_H
#define FLOW_STEPS_H

#include "dfile/misorder.h"
#include "dfile/ranges.h"
#include "flow/step.h"
#include "tbox/sorter.h"

flow_stream_t *flow_read(flow_run_t *run, flow_input_t *input);

/* The input that the stream's records were read from; of several, the last. NULL if none. */
const flow_input_t *flow_input_behind(const flow_stream_t *stream);

/* The records of each stream in turn. It has every field that any has, matched by name. */
flow_stream_t *flow_stack(flow_stream_t *const streams[], size_t count);

/* The same for files, which are expected to agree: a field that one of them lacks may be carried
 * but not used, unless that input has fill-empty. */
flow_stream_t *flow_stack_files(flow_stream_t *const streams[], size_t count);

flow_stream_t *flow_where(flow_stream_t *input, const sexpr_t *condition);

/* The same for a condition that is compiled already, for the input's fields. */
flow_stream_t *flow_filter(flow_stream_t *input, const sexpr_t *text,
                           const where_expression_t *condition);

/* Drops most of the records whose key no record of the other stream has. That has about
 * `key_count`. */
flow_stream_t *flow_sift(flow_stream_t *input, const dfile_key_t *key, flow_stream_t *other,
                         const dfile_key_t *other_key, double key_count);

/* Once a sift has all its keys: whether a record whose field for one part is in the range may pass.
 * Returns 1, 0 or -1. */
int flow_sift_may_pass(const flow_stream_t *sift, size_t part, const dfile_range_t *range);

/* Sets fields, in order. A new one goes last. */
typedef struct {
    const char *name;
    const sexpr_t *expression;
} flow_assignment_t;

flow_stream_t *flow_compute(flow_stream_t *input, const flow_assignment_t assignments[],
                            size_t count);

/* The fields of a new layout, each from a field of the input. */
typedef struct {
    const char *name; /* NULL for the one that it has */
    size_t field;
} flow_choice_t;

flow_stream_t *flow_choose(flow_stream_t *input, const flow_choice_t choices[], size_t count);

flow_stream_t *flow_limit(flow_stream_t *input, uint64_t count);

/* Keeps the first `count` records of each key, in an order. The count is not 0. */
flow_stream_t *flow_top(flow_stream_t *input, uint64_t count, const dfile_key_t *by,
                        const dfile_key_t *order);

/* Keeps the first record of each key, or the last; the others are diverted. To keep the last, the
 * stream must be that of an input whose declared order is the key. */
flow_stream_t *flow_unique(flow_stream_t *input, const dfile_key_t *key, bool keeps_last);

/* Passes the stream on as it is, and fails at its end if bytes misplace the field's values. */
flow_stream_t *flow_check_byte_order(flow_stream_t *input, size_t field,
                                     dfile_misorder_t *misorder);

/* Keeps the records until their reader is ready for them. The run adds this where it must. */
flow_stream_t *flow_wait(flow_stream_t *input);

/* Writes the stream, which goes on. Several steps may write to one writer, in turn. If `allowance`
 * is not NULL, only so many records are written, and it is counted down. */
flow_stream_t *flow_write(flow_stream_t *input, dfile_writer_t *writer, uint64_t *allowance);

/* Opens the output, with the stream's fields unless it has its own, and writes to it. */
flow_stream_t *flow_write_dfile(flow_stream_t *input, const flow_dfile_t *dfile);

/* As flow_write, but as a table with aligned columns, for people to read. */
flow_stream_t *flow_write_table(flow_stream_t *input, dfile_writer_t *writer, uint64_t *allowance);

/* An entry for printing records on standard output, their values as they are. */
dfile_entry_t *flow_display(flow_run_t *run, const dfile_layout_t *layout);

/* Stable. The key is in the input's layout, and lasts as long as the run. */
flow_stream_t *flow_sort(flow_stream_t *input, const dfile_key_t *key);

/* Writes the master with the deletes, and then the upserts, applied; either may have no stream. The
 * keys must agree. If the master's key is its declared order, new keys take their places in that.
 */
typedef struct {
    flow_stream_t *stream;
    const dfile_key_t *key;
} flow_keyed_t;

int flow_apply(flow_keyed_t master, flow_keyed_t upserts, flow_keyed_t deletes,
               dfile_writer_t *writer);

/* Writes the first `limit` records of several streams, each with fields of its own, in order. Ties
 * keep the streams' order. The keys must agree. */
typedef struct {
    flow_stream_t *stream;
    const dfile_key_t *key;
    dfile_misorder_t **misorders; /* for each part of the key, one to check its values, or NULL */
} flow_sort_input_t;

int flow_write_sorted(const flow_sort_input_t inputs[], size_t count, tbox_algorithm_t algorithm,
                      dfile_writer_t *writer, uint64_t limit);

#endif
