/* The logical plan: what a run computes, as plain data that passes may rewrite.
 *
 * A step's constructor binds it as written, and its kind's `outline` then says what it does, in a
 * node. Each value that flows has an id, which it keeps through every rename, join and sort, so a
 * pass never looks up a name.
 *
 * The nodes form trees. Each lies in one *slot*, an element of its consumer's `inputs`, and a pass
 * rewrites by putting another node there, which must have the same fields. A stream that several
 * steps take ends in a FORK, and each of them starts a new tree with a BRANCH. */
#ifndef FLOW_NODE_H
#define FLOW_NODE_H

#include "flow/join.h"
#include "flow/steps.h"

typedef uint32_t flow_id_t; /* from 1 */

typedef struct {
    flow_id_t *ids;
    size_t count;
} flow_fields_t;

/* A key. The parts' own `field` members mean nothing here. */
typedef struct {
    flow_id_t *ids;
    dfile_key_part_t *parts;
    size_t count;
} flow_node_key_t;

typedef enum {
    FLOW_READ,
    FLOW_FILTER,
    FLOW_COMPUTE, /* any step that only adds or sets fields, record by record */
    FLOW_COPIES,  /* makes any number of copies of each record, each with new fields */
    FLOW_WINDOW,  /* a window's step that takes its records once */
    FLOW_PROJECT,
    FLOW_SORT,
    FLOW_TOP,
    FLOW_LIMIT,
    FLOW_UNIQUE,
    FLOW_GROUP,
    FLOW_JOIN,
    FLOW_MERGE_JOIN, /* its side is its `input`, and not a node */
    FLOW_SIFT,
    FLOW_STACK,
    FLOW_OTHER,

    /* These are only the plan's joints, and become no step. */
    FLOW_FORK,
    FLOW_BRANCH,
    FLOW_DIVERTED, /* the second stream of its input's step */
    FLOW_END,
} flow_operator_t;

/* A join's inputs, and its keys. */
enum { FLOW_SIDE, FLOW_INPUT };

/* One of the conditions that a filter's records must all pass. */
typedef struct {
    const sexpr_t *text;
    flow_fields_t uses;
    bool can_fail;  /* for a bad value */
    bool must_stay; /* it asks where records are from, or calls the program */
    bool is_copied; /* a filter below has done what it can of this */
} flow_term_t;

typedef struct {
    flow_term_t *terms;
    size_t count, capacity;
    const dfile_layout_t *layout; /* that its names are from */
    flow_fields_t scope;          /* the ids of that layout's fields */
    bool is_tentative;            /* it passes a record that it cannot judge */
    double selectivity;           /* 0 until it is estimated */
} flow_filter_t;

/* A list of conditions on a read's fields, for dfile/ranges.h. Each is an expression; or else that
 * a field be among those that a sift has as one part of its keys. */
typedef struct flow_condition {
    const where_expression_t *expression;
    const flow_node_t *sift;
    size_t part, field;
    const struct flow_condition *next;
} flow_condition_t;

/* Lets a read step pass over what cannot meet them all. */
void flow_set_conditions(flow_step_t *read, const flow_condition_t *conditions);

struct flow_node {
    flow_operator_t op;
    flow_node_t **inputs; /* the last is the one whose records go on */
    size_t input_count;
    flow_fields_t fields;

    flow_step_t *step;          /* as it was bound; NULL if a pass made the node, or changed it */
    const flow_step_t *written; /* for its place in the text */
    const char *note;           /* what a pass did, for --explain; or NULL */

    bool is_barrier;  /* it must meet the very records that it would have as written */
    bool sees_order;  /* its result depends on their order, or on where they are from */
    bool keeps_order; /* what it passes on is in the order that it came in */

    flow_input_t *input;  /* READ */
    flow_filter_t filter; /* FILTER */
    const flow_assignment_t
        *assignments; /* COMPUTE: with no text where that would mean otherwise */
    size_t assignment_count;
    const dfile_layout_t *layout;       /* PROJECT: the names of its fields */
    flow_node_key_t by;                 /* TOP, UNIQUE, GROUP, WINDOW: it treats each key alone */
    flow_node_key_t key;                /* READ, SORT, TOP, GROUP: the order that it gives */
    uint64_t limit;                     /* TOP, LIMIT */
    flow_join_t join;                   /* JOIN: its manner */
    flow_node_key_t keys[2];            /* JOIN, SIFT */
    bool has_sound_keys;                /* JOIN: see sound_keys.c */
    bool is_sifted;                     /* JOIN */
    bool gives_keys;                    /* it is a sift's source */
    bool hides_totals;                  /* JOIN: as a step's */
    flow_node_t **source;               /* SIFT: the slot whose keys it looks for */
    const flow_condition_t *conditions; /* READ */
    const struct flow_aggregation *aggregation; /* GROUP */
    bool keeps_last;                            /* UNIQUE */
    const size_t *const *places; /* STACK: for each input, where each of its fields goes */
    flow_node_key_t *sort_keys;  /* for each input, if the step sorts them and could merge */
    bool is_merged;              /* READ: the step that would sort its records reads them itself */
    bool streams; /* GROUP, UNIQUE: it relies on its input's order, and holds one key */

    /* Derived, by flow_plan_derive. */
    flow_node_key_t order;
    bool is_narrowed;    /* a pass drops records here or below, which as written go later */
    bool is_order_seen;  /* by some step above */
    bool may_stop_early; /* a limit above may leave the rest unread */
    bool may_fail_late;  /* a step before that limit could fail for one of the rest */
    double records;      /* an estimate, if the plan has any */

    uint64_t visit;
    flow_stream_t *stream; /* once it is lowered */
};

static inline flow_node_t *flow_last_input(const flow_node_t *node)
{
    return node->inputs[node->input_count - 1];
}

/* The position of an id, or -1. */
ssize_t flow_find_id(flow_fields_t fields, flow_id_t id);
bool flow_has_ids(flow_fields_t fields, flow_fields_t wanted);

static inline flow_fields_t flow_key_ids(flow_node_key_t key)
{
    return (flow_fields_t){key.ids, key.count};
}

/* For a kind's `outline`. The node starts as one that is not understood: its op is FLOW_OTHER, it
 * sees order, and each field that is not given an id will get a new one. */

/* Says that the step passes its last input's records on in order, with those fields first. */
void flow_outline_passing(flow_node_t *node);

/* The outline of a step that does only that, and must see them as written. */
int flow_outline_observer(const flow_step_t *step, flow_node_t *node);

/* Translates a key on the layout that has these fields. */
int flow_outline_key(flow_run_t *run, const dfile_key_t *key, flow_fields_t fields,
                     flow_node_key_t *outlined);

/* Says that the step sorts an input by this key, unless it is left to merge it. */
int flow_outline_sorting(flow_run_t *run, const dfile_key_t *key, size_t input, flow_node_t *node);

/* Splits a condition into its terms. */
int flow_outline_filter(flow_run_t *run, const sexpr_t *condition, const dfile_layout_t *layout,
                        flow_node_t *node);

#endif
