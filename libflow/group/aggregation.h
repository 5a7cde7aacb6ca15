/* An aggregation: a key, the aggregates to work out for each of its groups, and the formulas that
 * make a record of those. It is read-only once it runs.
 *
 *     new -> add aggregates and formulas -> (evaluate -> add)... -> merge... -> report */
#ifndef FLOW_AGGREGATION_H
#define FLOW_AGGREGATION_H

#include "aggregate.h"
#include "formulas.h"

typedef struct flow_aggregation {
    flow_run_t *run;
    const dfile_key_t *key;
    size_t kept_count; /* of the key's first parts, whose values are had back from its encoding */
    flow_formulas_t *formulas;

    flow_aggregate_t *aggregates;
    size_t count, capacity;
    size_t state_size;
    bool needs_sequence, has_bags;
} flow_aggregation_t;

/* Its first working fields are the key's, which it shows if asked. It lasts as long as the run. The
 * second shows them, under any other names that are given, by field. */
flow_aggregation_t *flow_aggregation_new(flow_run_t *run, const dfile_key_t *key, bool shows_key);
flow_aggregation_t *flow_aggregation_named(flow_run_t *run, const dfile_key_t *key,
                                           const char *const names[]);

/* The names of the aggregates in a flow, ending with NULL; and the function that has one. */
enum { FLOW_AGGREGATE_COUNT = 15 };
void flow_aggregate_names(const char *names[FLOW_AGGREGATE_COUNT + 1]);
const flow_function_t *flow_aggregate_function(size_t name);

/* Adds an aggregate whose function and options are set. Its arguments are a field of the key's
 * layout, and its result is shown under `name`. */
int flow_aggregate_field(flow_aggregation_t *aggregation, flow_aggregate_t aggregate, size_t field,
                         const char *name);

/* Checks a call, and compiles the arguments that `takes` lists. The rest become NULL. */
int flow_compile_arguments(flow_run_t *run, const sexpr_rule_t *rule, const char *takes,
                           const sexpr_t *call, where_scope_t scope,
                           const where_expression_t *arguments[FLOW_MOST_ARGUMENTS]);

/* Adds an aggregate whose arguments have been compiled against the layout, and hides its result.
 * What it returns is good until another is added. */
const flow_aggregate_t *flow_aggregate_call(flow_aggregation_t *aggregation,
                                            const flow_function_t *function, const sexpr_t *call,
                                            const dfile_layout_t *layout,
                                            const where_expression_t *const arguments[]);

/* For a kind's `use`. */
void flow_use_aggregation(flow_stream_t *stream, const flow_aggregation_t *aggregation);

/* Has the calls that the arguments repeat worked out once. It is for a step's `start`. */
int flow_aggregation_share(const flow_aggregation_t *aggregation);

/* The arguments of all the aggregates, on the frame's stack; or NULL. Records may be refused. */
dfile_vector_t *flow_aggregation_evaluate(const flow_aggregation_t *aggregation,
                                          dfile_frame_t *frame);

/* `records` has all the arguments, and the offsets of whole states. */
int flow_aggregation_add(const flow_aggregation_t *aggregation, flow_additions_t records);

/* A group, or a part of one, that is only read. */
typedef struct {
    tbox_slice_t key;
    const char *state, *heap;
    flow_spool_t *spools; /* one for each aggregate, if any bag has spilled; or NULL */
} flow_group_t;

int flow_aggregation_merge(const flow_aggregation_t *aggregation, char *state, tbox_buffer_t *heap,
                           const flow_group_t *other);

/* Makes the frame, whose stack and origin are set, a record for each group. */
int flow_aggregation_report(const flow_aggregation_t *aggregation, const flow_group_t groups[],
                            size_t count, flow_workspace_t *workspace, dfile_frame_t *frame);

#endif
