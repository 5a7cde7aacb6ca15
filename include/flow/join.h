/* The join step, for building a plan. What it does is in dfile_flow_join(5), and how it does it is
 * at the top of libflow/join/step.c. As in flow/steps.h, a NULL stream passes its failure on. */
#ifndef FLOW_JOIN_H
#define FLOW_JOIN_H

#include "flow/steps.h"

typedef enum { FLOW_INNER, FLOW_OUTER, FLOW_ANTI, FLOW_FULL, FLOW_SEMI } flow_join_mode_t;

/* Which of a record's matches are used. */
typedef enum {
    FLOW_EVERY_MATCH,
    FLOW_FIRST_MATCH,
    FLOW_LAST_MATCH,
    FLOW_ONLY_MATCH, /* a second is a fault */
} flow_join_choice_t;

typedef enum {
    FLOW_NO_SEARCH,
    FLOW_AS_OF,
    FLOW_LONGEST_PREFIX,
    FLOW_BETWEEN,
    FLOW_DURING,
    FLOW_OVERLAPS,
} flow_join_search_t;

/* What becomes of keys that are wholly empty, where both sides have one. */
typedef enum { FLOW_MATCH_EMPTY, FLOW_SKIP_EMPTY, FLOW_REFUSE_EMPTY } flow_join_empty_t;

/* What it points to must last as long as the run. Keys that are compared must agree. */
typedef struct {
    flow_join_mode_t mode;
    flow_join_choice_t choice;
    const dfile_key_t *input_key, *side_key; /* the input may have more fields than its key knows */

    /* A join of records in shared memory may set neither of these. */
    flow_join_empty_t empty_keys;
    bool refuses_near_matches; /* such as 012 and 12, in a part whose method is not stated */

    /* Among the records with the key, those whose bounds suit a value of the input. These are keys
     * of one ascending part; only a range has a second bound, and only an overlap has an `until`.
     */
    flow_join_search_t search;
    const dfile_key_t *sought, *until, *bounds[2];

    const flow_choice_t *copies; /* fields of the join side, under names that the input lacks */
    size_t copy_count;
    bool copies_rest;   /* they were not named one by one */
    const char *status; /* names one more field, for + if there is a match, or else -; or NULL */
    bool adds_nothing;  /* the output has only the input's fields; the others are for `match` */

    const sexpr_t *match; /* or NULL */
    bool required;
    bool is_pinned; /* it keeps its place and its sides, so the planner looks at no data for it */
    bool diverts;   /* input records with no match go along the step's `diverted` */

    /* If not 0, the join side has at most so many records, in the order of the key. They lie flat,
     * with all their fields, in one piece of memory that outlasts the step, and the `state` of each
     * batch lists their addresses by row. They need not be copied. */
    size_t shared_count;
} flow_join_t;

flow_stream_t *flow_join(flow_stream_t *input, flow_stream_t *side, const flow_join_t *plan);

#endif
