/* From a request to a plan: a join step for each join dfile, and then the output's fields. */
#ifndef JOINS_H
#define JOINS_H

#include "cache.h"
#include "request.h"

typedef struct {
    const join_request_t *request;
    flow_input_t *dfile;
    cache_t *cache; /* or NULL */
    flow_join_t plan;
} join_t;

/* Opens each join dfile and finds its keys, and declares the orders that the request promises. */
join_t *joins_open(flow_run_t *run, const request_t *request, flow_input_t *input);

/* Adds the step, once the plan says what it copies. */
flow_stream_t *join_add_step(const join_t *join, flow_stream_t *input);

#endif
