/* The whole job: the input, the joins, and where each field of the output comes from. */
#ifndef PLAN_H
#define PLAN_H

#include "join.h"

typedef struct {
    job_input_t *input;
    join_t *joins;
    size_t join_count;
    const join_t *leader; /* the merge join with the longest key, or NULL if there is none */

    dfile_writer_t *writer;
    const dfile_encoder_t *encoder;
    dfile_map_t map;
    size_t field_count;
} plan_t;

/* The map's sources: the input record and, for each join, its match and its status. */
enum { INPUT_SOURCE = 0 };

static inline size_t plan_match_source(size_t join)
{
    return 1 + 2 * join;
}

static inline size_t plan_status_source(size_t join)
{
    return 2 + 2 * join;
}

/* Opens everything and checks every name. No record is read yet. */
void plan_make(plan_t *plan, const request_t *request);

/* After job_finish. */
void plan_free(plan_t *plan);

#endif
