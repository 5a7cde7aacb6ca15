/* A join as all its parts see it: the plan, and what is held of each join record. It is read-only
 * once the run has started. */
#ifndef FLOW_JOIN_BINDING_H
#define FLOW_JOIN_BINDING_H

#include "flow/flat.h"
#include "flow/join.h"
#include "shapes.h"

/* A record's number, where one is held, takes so many bytes. */
enum { NUMBER_SIZE = 6 };

/* The step's inputs, in the order that they arrive. */
typedef enum { SIDE, INPUT } join_side_t;

typedef struct comparison comparison_t; /* see intervals.h */

typedef struct {
    flow_join_t plan;
    flow_step_t *step;
    const dfile_layout_t *input, *side;
    const dfile_layout_t *paired; /* the input's fields, the copies, and the status */
    const where_expression_t *match;

    /* The rest is set once it is known what later steps use. */
    bool *input_used, *paired_used;
    size_t *used_copies; /* as indexes into the plan's copies */
    size_t used_count;

    /* A join record is held flat: the used copies; the encoded bounds; its place, if a second match
     * must be shown; and its number, if the join is full. Those in shared memory are left as they
     * are, if they need none of the last three. */
    bool is_shared;
    size_t bounds_at, place_at, number_at, width;
    dfile_map_t map;   /* of the used copies, from a held record */
    const char *blank; /* a held record of empty values */

    /* Of an input record's matches, those that can matter to the outcome; and those that an index
     * keeps, which is all if they have yet to be screened. */
    flow_join_choice_t needed, listed;
    bool screens;       /* `match` may be tried apart from the records' places, and twice */
    bool marks_all;     /* it is full, and must mark the matches that it does not need */
    bool excludes_ends; /* of its ranges */

    /* If it screens: the fields of a pair that `match` uses, and a list of the input's. */
    bool *match_used;
    size_t *tested;
    size_t tested_count;
    comparison_t *comparison; /* or NULL */
} join_t;

/* Checks the plan, and gives the step its layouts. */
int flow_join_bind(join_t *join, flow_step_t *step, const flow_join_t *plan);

/* For the step's `use`. `side` is NULL if the join side is not a stream. */
int flow_join_use(join_t *join, flow_stream_t *input, flow_stream_t *side);

int flow_join_describe(const join_t *join, tbox_buffer_t *text);

static inline size_t bound_count(const flow_join_t *plan)
{
    return (size_t)(plan->bounds[0] != NULL) + (plan->bounds[1] != NULL);
}

/* Whether only the records with the greatest suitable bound match. */
static inline bool seeks_nearest(const flow_join_t *plan)
{
    return plan->search == FLOW_AS_OF || plan->search == FLOW_LONGEST_PREFIX;
}

/* Whether a key that has no match is a fault if the other side has it in another spelling. */
static inline bool may_nearly_match(const flow_join_t *plan)
{
    for (size_t i = 0; i < plan->side_key->count; i++)
        if (is_unsettled(&plan->side_key->parts[i]))
            return plan->refuses_near_matches;
    return false;
}

static inline bool seeks_ranges(const flow_join_t *plan)
{
    return plan->search >= FLOW_BETWEEN;
}

/* How many values of an input record are sought. */
static inline size_t sought_count(const flow_join_t *plan)
{
    return plan->search == FLOW_OVERLAPS ? 2 : plan->search != FLOW_NO_SEARCH;
}

/* Whether a large group of records is searched as ranges, though the join has no such search. */
static inline bool has_ranged_groups(const join_t *join)
{
    return join->comparison != NULL || (join->screens && join->marks_all);
}

static inline size_t most_matches(flow_join_choice_t choice)
{
    return choice == FLOW_EVERY_MATCH ? SIZE_MAX : choice == FLOW_ONLY_MATCH ? 2 : 1;
}

/* A full join has a bit for each join record, which says that it has matched. */
static inline uint64_t record_number(const join_t *join, const char *record)
{
    return tbox_load_word(flow_flat_value(record, join->number_at).data) &
           tbox_first_bytes(NUMBER_SIZE);
}

static inline bool is_marked(const join_t *join, const uint64_t marks[], const char *record)
{
    const uint64_t number = record_number(join, record);
    return __atomic_load_n(&marks[number / 64], __ATOMIC_RELAXED) >> number % 64 & 1;
}

static inline void mark(const join_t *join, uint64_t marks[], const char *record)
{
    const uint64_t number = record_number(join, record);
    if (!is_marked(join, marks, record))
        __atomic_fetch_or(&marks[number / 64], UINT64_C(1) << number % 64, __ATOMIC_RELAXED);
}

/* For a held record that is as it was spilled. */
static inline tbox_slice_t unaligned_value(const char *record, size_t index)
{
    uint32_t starts[2];
    memcpy(starts, record + index * sizeof *starts, sizeof starts);
    return (tbox_slice_t){record + starts[0], starts[1] - starts[0] - 1};
}

static inline size_t held_size(const join_t *join, const char *record)
{
    return flow_flat_size(record, join->width);
}

#endif
