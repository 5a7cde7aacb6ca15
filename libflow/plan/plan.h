/* A whole logical plan, and what passes do with one. optimize.c lists the passes. */
#ifndef FLOW_PLAN_H
#define FLOW_PLAN_H

#include "../join/shapes.h"
#include "dfile/preview.h"
#include "node.h"

/* What a preview shows of one field. */
typedef struct {
    double distinct;  /* in the whole file; 0 until it is estimated */
    bool is_examined; /* for the rest, by sound_keys.c */
    bool has_empty;
    shapes_t shapes;
} flow_column_t;

/* A file's first look; made when an estimate needs it. */
typedef struct {
    flow_input_t *input;
    bool is_made;
    dfile_preview_t preview;
    flow_column_t columns[]; /* by field */
} flow_source_t;

/* What is known of the values that have one id. */
typedef struct {
    const char *name;
    dfile_type_t type;
    flow_source_t *source; /* if they are read, as this field of it; or NULL */
    size_t field;
} flow_field_t;

typedef struct {
    flow_run_t *run;
    flow_field_t *fields; /* by id */
    size_t field_count, field_capacity;
    flow_node_t **roots; /* the ends and the barriers, as written */
    size_t root_count, root_capacity;
    flow_node_t **nodes; /* each after its inputs */
    size_t node_count, node_capacity;
    size_t first_step; /* those of the run before this have been planned already */
    uint64_t visit;
    size_t tried_count; /* of the filters' terms whose copies have been weighed */

    bool takes_rejects; /* so every step that can fail is a barrier */
    bool can_recheck;   /* the flow could be run again, to check its joins' keys */
    bool has_estimates;
    bool is_eager; /* it is rewritten even where that is too small a gain to matter */
    bool is_changed;
} flow_plan_t;

/* Outlines the run's steps that are not planned yet. Free it even after a failure. */
int flow_plan_build(flow_plan_t *plan, flow_run_t *run);
void flow_plan_free(flow_plan_t *plan);

/* Lists the nodes again, and works out their properties. It is called before each pass. */
int flow_plan_derive(flow_plan_t *plan);

/* Whether records that are in the order are in that of the key. */
bool flow_order_starts_with(flow_node_key_t order, flow_node_key_t key);

/* Makes the run's steps those of the plan. */
int flow_plan_lower(flow_plan_t *plan);

/* A new node with these inputs, and the last one's fields. It stands for `like` in the text. */
flow_node_t *flow_node_new(flow_plan_t *plan, flow_operator_t op, flow_node_t *const inputs[],
                           size_t input_count, const flow_node_t *like);

/* Puts a new node in the slot, with the one that was there as its input. */
flow_node_t *flow_node_insert(flow_plan_t *plan, flow_operator_t op, flow_node_t **slot,
                              const flow_node_t *like);

/* Says what was done to a node, and that the plan has changed. */
int flow_node_note(flow_plan_t *plan, flow_node_t *node, const char *format, ...) TBOX_PRINTF(3);

/* Whether some value could make it fail, or be rejected. */
bool flow_key_can_fail(const flow_plan_t *plan, flow_node_key_t key);
bool flow_can_fail(const flow_plan_t *plan, const flow_node_t *node);

/* The lowest slot, from this one down, in which a record may be dropped for the values of these
 * fields, with no change to what comes out of this one. `passed` gets the last node on the way that
 * would have had work to do for the record, or NULL. With `by_value`, spellings make no difference.
 */
flow_node_t **flow_lowest_slot(const flow_plan_t *plan, flow_node_t **slot, flow_fields_t uses,
                               bool by_value, const flow_node_t **passed);

/* Filters; see filter.c. */

/* Gives a node some terms of another filter. */
int flow_filter_take(flow_plan_t *plan, flow_node_t *node, const flow_filter_t *from,
                     flow_term_t term);

/* Fills in a term of the filter from its text. */
int flow_filter_examine(flow_run_t *run, const flow_filter_t *filter, flow_term_t *term);

/* ( KEYWORD TEXT... ), or the text itself if there is one. `texts` must outlive the run. */
const sexpr_t *flow_filter_combine(flow_run_t *run, const char *keyword, const sexpr_t texts[],
                                   size_t count);

/* Compiles a condition of the filter, for records that have these fields. */
const where_expression_t *flow_filter_compile(flow_run_t *run, const flow_filter_t *filter,
                                              const sexpr_t *text, flow_fields_t fields,
                                              bool is_tentative);

/* Makes the filter one on what the compute step is given, and the term one that means there what it
 * did. Returns 1; 0 if it cannot; or -1. */
int flow_inline_term(flow_run_t *run, const flow_node_t *compute, flow_filter_t *filter,
                     flow_term_t *term);

/* The read that a node only filters or adds fields to, if it has ranges to go by; or NULL. */
flow_node_t *flow_ranged_read_below(flow_node_t *node);

/* Estimates; see estimate.c. */

static inline double flow_smaller(double a, double b)
{
    return a < b ? a : b;
}

static inline double flow_larger(double a, double b)
{
    return a > b ? a : b;
}

const dfile_preview_t *flow_preview_of(const flow_plan_t *plan, flow_source_t *source);
int flow_estimate(flow_plan_t *plan, flow_node_t *node);

/* The share of records that pass one term of a filter; or -1. */
double flow_estimate_term(flow_plan_t *plan, const flow_filter_t *filter, flow_term_t term);

/* How many different values there are in fields that are joined with each other; or -1. */
double flow_estimate_domain(flow_plan_t *plan, const flow_id_t ids[], size_t count);

/* How many records the field's file has, or else `otherwise`. */
double flow_source_records(const flow_plan_t *plan, flow_id_t id, double otherwise);

/* One part of a join's key. */
typedef struct {
    flow_id_t ids[2];
    double domain;
    double records; /* of the smaller of their files */
} flow_link_t;

/* How many different keys these parts make. */
double flow_count_keys(const flow_plan_t *plan, const flow_link_t links[], size_t count);

/* How many different values a join's two sides may have in these parts of its keys; or -1. */
double flow_estimate_keys(flow_plan_t *plan, const flow_node_t *join,
                          const flow_node_key_t keys[2]);

/* Sets `can_recheck`, and each join's `has_sound_keys`. */
int flow_judge_keys(flow_plan_t *plan);

/* Gives a stream a read of its own where it relies on a limit to stop that; see read_again.c. */
int flow_part_limited_reads(flow_plan_t *plan);

/* The passes. */
int flow_push_filters(flow_plan_t *plan);
int flow_drop_sorts(flow_plan_t *plan);
int flow_make_tops(flow_plan_t *plan);
int flow_order_joins(flow_plan_t *plan);
int flow_sift_scans(flow_plan_t *plan);
int flow_read_again(flow_plan_t *plan);
int flow_choose_methods(flow_plan_t *plan);
int flow_merge_reads(flow_plan_t *plan);
int flow_skip_ranges(flow_plan_t *plan);

#endif
