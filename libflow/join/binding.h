/* A join as all its parts see it: the plan, and what is held of each join record. It is read-only
 * once the run has started. */
#ifndef FLOW_JOIN_BINDING_H
#define FLOW_JOIN_BINDING_H

#include "flow/flat.h"
#include "flow/join.h"

/* A record's number, where one is held, takes so many bytes. */
enum { NUMBER_SIZE = 6 };

/* The step's inputs, in the order that they arrive. */
typedef enum { SIDE, INPUT } join_side_t;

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
     * must be shown; and its number, if the join is full. Resident ones are left as they are, if
     * they need none of the last three. */
    bool stays_put;
    size_t bounds_at, place_at, number_at, width;
    dfile_map_t map;   /* of the used copies, from a held record */
    const char *blank; /* a held record of empty values */

    flow_join_choice_t needed; /* of a list of matches, all that can matter to the outcome */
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

static inline size_t held_size(const join_t *join, const char *record)
{
    return flow_flat_size(record, join->width);
}

#endif
